//! One piece of code, and what it runs with.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::capture::OnOutput;
use super::host::{Contexts, Function, HostFunction, RunFunction, SharedFunction};
use super::names;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::outcome::{Stream, Value, ValueError};
use crate::request::Request;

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
    pub(super) functions: Vec<RunFunction<'a>>,
    pub(super) contexts: Contexts,
    pub(super) on_output: Option<OnOutput<'a>>,
    pub(super) cancel: Option<CancelHandle>,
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

    /// Lets this run alone call `function` as `name`, in place of a sandbox's function of that
    /// name. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        mut self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + 'a,
    ) -> Self {
        let function = Function::for_run(name.into(), parameters, function);
        self.functions.retain(|other| other.name != function.name);
        self.functions.push(function);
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
    pub(super) fn take_request(&mut self, shared: &[SharedFunction]) -> Result<Request, Error> {
        self.functions.iter().try_for_each(Function::check_names)?;
        let mut functions: Vec<_> = self.functions.iter().map(|own| own.name.clone()).collect();
        for function in shared {
            if !self.functions.iter().any(|own| own.name == function.name) {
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
            inputs: inputs.collect::<Result<_, _>>()?,
            code: std::mem::take(&mut self.code),
            filename: self.filename.take().unwrap_or_else(|| "<snippet>".into()),
            functions,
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
