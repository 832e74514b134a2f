//! One piece of code, and what it runs with.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::host::{Contexts, DynamicFunction, Function, HostFunction};
use super::names;
use crate::allowlist::Limits;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::outcome::{Stream, Value, ValueError};
use crate::request::Request;

pub type OnOutput<'a> = Box<dyn FnMut(Stream, &str) + Send + 'a>;

/// Code to run, with the inputs, host functions and callbacks of that one run.
///
/// Its closures run on the thread that calls `run`, so they may borrow from it.
///
/// ```
/// use snipbox::{Sandbox, Snippet};
///
/// let mut printed = String::new();
/// let snippet = Snippet::new("print(greet(name))")
///     .input("name", "Ada")
///     .function("greet", ["name"], |name: String| Ok(format!("Hello, {name}!")))
///     .on_output(|_stream, text| printed.push_str(text));
/// Sandbox::new()?.run(snippet)?;
/// assert_eq!(printed, "Hello, Ada!\n");
/// # Ok::<(), snipbox::Error>(())
/// ```
#[must_use]
pub struct Snippet<'a> {
    pub(super) code: String,
    pub(super) filename: Option<String>,
    inputs: Vec<(String, Result<Value, ValueError>)>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) contexts: Contexts,
    pub(super) on_output: Option<OnOutput<'a>>,
    pub(crate) cancel: Option<CancelHandle>,
    pub(super) limits: Option<Limits>,
}

impl<'a> Snippet<'a> {
    /// A snippet of Python source. To read one from a file, see
    /// [`decode_source`](crate::decode_source).
    pub fn new(code: impl Into<String>) -> Self {
        let mut code = code.into();
        if code.starts_with('\u{feff}') {
            code.remove(0);
        }
        Self {
            code,
            filename: None,
            inputs: Vec::new(),
            functions: Vec::new(),
            contexts: Contexts::default(),
            on_output: None,
            cancel: None,
            limits: None,
        }
    }

    /// What tracebacks call the snippet. The default is `<snippet>`; a session numbers them.
    pub fn filename(mut self, filename: impl Into<String>) -> Self {
        self.filename = Some(filename.into());
        self
    }

    /// Sets a variable before the snippet starts. The value is a [`Value`] or any serde type; it
    /// travels as data and never as source. A bad name or value makes `run` fail.
    pub fn input(mut self, name: impl Into<String>, value: impl Serialize) -> Self {
        self.inputs.push((name.into(), Value::for_snippet(&value)));
        self
    }

    /// Like [`input`](Self::input), but takes the value without a copy.
    pub fn input_value(mut self, name: impl Into<String>, value: Value) -> Self {
        self.inputs.push((name.into(), value.into_snippet()));
        self
    }

    /// Lets this run alone call `function` as `name`, in place of a sandbox's function or a
    /// session's variable of that name. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        mut self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + 'a,
    ) -> Self {
        Function::typed_with_lock(name.into(), parameters, function).add_to(&mut self.functions);
        self
    }

    /// Like [`function`](Self::function), for a [`DynamicFunction`].
    pub fn dynamic_function<Shape>(
        mut self,
        name: impl Into<String>,
        parameters: impl IntoIterator<Item: Into<String>>,
        function: impl DynamicFunction<Shape> + Send + 'a,
    ) -> Self {
        let parameters = parameters.into_iter().map(Into::into).collect();
        Function::dynamic_with_lock(name.into(), parameters, function).add_to(&mut self.functions);
        self
    }

    /// Like [`function`](Self::function), for one whose calls are events of the
    /// [`Run`](crate::Run).
    pub fn declare_function(mut self, name: impl Into<String>) -> Self {
        Function::declared(name.into()).add_to(&mut self.functions);
        self
    }

    /// Tightens the limits for this run: of each, it gets the lower of these and the sandbox's.
    /// Start from [`Sandbox::limits`](crate::Sandbox::limits).
    ///
    /// A lower `max_memory` makes `run` fail where it cannot be kept: in a Docker session, and
    /// in-process without [`Allocator`](crate::Allocator).
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Gives `value` to the host functions that take a [`Context`](crate::Context) of its type.
    /// The snippet cannot see it.
    pub fn context(mut self, value: impl Any + Send + Sync) -> Self {
        self.contexts.push(Arc::new(value));
        self
    }

    /// Calls `callback` with the snippet's output as it is printed, in pieces of any size. The
    /// outcome holds the whole output as well.
    ///
    /// Keep it quick: while it runs, nothing watches the deadline.
    pub fn on_output(mut self, callback: impl FnMut(Stream, &str) + Send + 'a) -> Self {
        self.on_output = Some(Box::new(callback));
        self
    }

    /// Lets `handle` end the run from another thread.
    pub fn cancel_handle(mut self, handle: CancelHandle) -> Self {
        self.cancel = Some(handle);
        self
    }

    /// Checks the names and values, and moves what the interpreter needs into a request.
    pub(super) fn take_request(
        &mut self,
        shared: &[Function],
        limits: Limits,
    ) -> Result<Request, Error> {
        self.functions.iter().try_for_each(Function::check_names)?;
        let own_functions: Vec<_> = self.functions.iter().map(|own| own.name.clone()).collect();
        let mut functions = own_functions.clone();
        for function in shared {
            if !own_functions.contains(&function.name) {
                functions.push(function.name.clone());
            }
        }
        let inputs = self.inputs.drain(..).map(|(name, value)| {
            names::check_global(&name, "an input")?;
            if functions.contains(&name) {
                return Err(names::refusal(
                    &name,
                    "an input",
                    "a host function has that name",
                ));
            }
            match value {
                Ok(value) => Ok((name, value)),
                Err(reason) => Err(Error::Input { name, reason }),
            }
        });
        Ok(Request {
            surroundings: Default::default(),
            inputs: inputs.collect::<Result<_, _>>()?,
            code: std::mem::take(&mut self.code),
            filename: self.filename.take().unwrap_or_else(|| "<snippet>".into()),
            functions,
            own_functions,
            limits,
            is_executor_off: false,
        })
    }
}

impl From<&str> for Snippet<'_> {
    fn from(code: &str) -> Self {
        Self::new(code)
    }
}

impl From<&String> for Snippet<'_> {
    fn from(code: &String) -> Self {
        Self::new(code)
    }
}

impl From<String> for Snippet<'_> {
    fn from(code: String) -> Self {
        Self::new(code)
    }
}

impl fmt::Debug for Snippet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snippet")
            .field("code", &self.code)
            .field("filename", &self.filename)
            .field("inputs", &self.inputs)
            .field("functions", &self.functions)
            .finish_non_exhaustive()
    }
}
