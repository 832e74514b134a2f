//! One piece of code, and what it runs with.

use std::any::Any;
use std::fmt;
use std::io::Read;
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::functions::{
    Contexts, DynamicFunction, Function, Handler, HostFunction, function_methods,
};
use super::grading::Grading;
use super::names;
use super::seed_and_clock::SeedAndClock;
use super::stdin::Stdin;
use crate::cancel::CancelHandle;
use crate::config::Limits;
use crate::error::Error;
use crate::harness::Harness;
use crate::outcome::Stream;
use crate::request::{Environment, HarnessRequest, Request, Transfer};
use crate::value::{Value, ValueError};
use crate::workspace::place_files;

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
    pub(crate) code: String,
    pub(super) filename: Option<String>,
    pub(crate) inputs: Vec<(String, Result<Value, ValueError>)>,
    pub(crate) files: Vec<(String, Vec<u8>)>,
    pub(super) stdin: Stdin,
    pub(super) seed_and_clock: SeedAndClock,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) contexts: Contexts,
    pub(super) on_output: Option<OnOutput<'a>>,
    pub(crate) cancel: Option<CancelHandle>,
    /// In Docker, it does not share the sandbox's temporary workspace.
    pub(crate) has_own_workspace: bool,
    is_pausable: bool,
    harness: Option<Box<HarnessRequest>>,
    pub(crate) grading: Grading,
    pub(crate) limits: Option<Limits>,
    pub(super) transfer: Option<Transfer>,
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
            files: Vec::new(),
            stdin: Stdin::default(),
            seed_and_clock: SeedAndClock::default(),
            functions: Vec::new(),
            contexts: Contexts::default(),
            on_output: None,
            grading: Grading::default(),
            cancel: None,
            has_own_workspace: false,
            is_pausable: false,
            limits: None,
            harness: None,
            transfer: None,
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
        self.inputs
            .push((name.into(), Value::input_from_serde(&value)));
        self
    }

    /// Like [`input`](Self::input), but takes the value without a copy.
    pub fn input_value(mut self, name: impl Into<String>, value: Value) -> Self {
        self.inputs.push((name.into(), value.checked_as_input()));
        self
    }

    /// What the snippet reads from stdin. The default is nothing.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Stdin::from_bytes(bytes.into());
        self
    }

    /// Like [`stdin`](Self::stdin), but `reader` is read only when the snippet asks, and after what
    /// it has printed is out. That happens on another thread, so the timeout holds meanwhile. A read
    /// that outlasts the run is left to finish, and its bytes are dropped.
    pub fn stdin_reader(mut self, reader: impl Read + Send + 'static) -> Self {
        self.stdin = Stdin::Reader(Box::new(reader));
        self
    }

    /// Puts a file, and the folders above it, into `/sandbox` before the snippet starts. `path` is
    /// relative to that. In a workspace the file is written, in place of any of its name.
    pub fn file(mut self, path: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), contents.into()));
        self
    }

    /// Like [`SandboxBuilder::seed`](crate::SandboxBuilder::seed), from this run on.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed_and_clock.seed = Some(seed);
        self
    }

    /// Like [`SandboxBuilder::now`](crate::SandboxBuilder::now), from this run on.
    pub fn now(mut self, time: SystemTime) -> Self {
        self.seed_and_clock.now = Some(time);
        self
    }

    /// Lets this run alone call `function` as `name`, in place of a sandbox's function or a
    /// session's variable of that name. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + 'a,
    ) -> Self {
        self.with(Function::new(
            name,
            Handler::typed_with_lock(parameters, function),
        ))
    }

    /// Like [`function`](Self::function), for a [`DynamicFunction`].
    pub fn dynamic_function<Shape>(
        self,
        name: impl Into<String>,
        parameters: impl IntoIterator<Item: Into<String>>,
        function: impl DynamicFunction<Shape> + Send + 'a,
    ) -> Self {
        let handler = Handler::dynamic_with_lock(parameters, function);
        self.with(Function::new(name, handler))
    }

    function_methods!();

    /// Lets the snippet call `name`, with any arguments, and pauses the run at each call. See
    /// [`Paused`](crate::Paused).
    ///
    /// Such a snippet is for `start`, of a sandbox or a durable session, at an embedded level.
    pub fn pause_at(self, name: impl Into<String>) -> Self {
        self.with(Function::new(name, Handler::Pausing))
    }

    /// Like [`pause_at`](Self::pause_at), for a function that the snippet `await`s.
    pub fn pause_at_awaitable(self, name: impl Into<String>) -> Self {
        self.with(Function::new(name, Handler::Pausing).awaitable())
    }

    /// Lets whoever steps the run [pause](crate::Run::pause) it at a call of a declared function.
    pub fn pausable(mut self) -> Self {
        self.is_pausable = true;
        self
    }

    fn with(mut self, function: Function<'a>) -> Self {
        function.add_to(&mut self.functions);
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

    /// Runs the snippet as a graded program. Read its outcome with [`Harness::report`].
    pub(crate) fn harness(mut self, harness: &Harness) -> Self {
        self.harness = Some(Box::new(harness.request(&self.code)));
        self
    }

    pub(super) fn pauses(&self) -> bool {
        self.is_pausable || self.functions.iter().any(Function::pauses)
    }

    /// For a caller who can only be given an outcome.
    pub(super) fn refuse_pauses(&self) -> Result<(), Error> {
        match self.pauses() {
            true => Err(Error::Unsupported {
                what: "pausing",
                reason: "`run` cannot give back a paused run; use Sandbox::start, or `start` in a durable session",
            }),
            false => Ok(()),
        }
    }

    /// Checks the names and values, and moves what the interpreter needs into a request.
    pub(super) fn take_request(
        &mut self,
        shared: &[Function<'a>],
        limits: Limits,
    ) -> Result<Request, Error> {
        self.functions.iter().try_for_each(Function::check_names)?;
        let own_functions: Vec<_> = self.functions.iter().map(|own| own.name.clone()).collect();
        let (mut functions, mut awaitable) = (Vec::new(), Vec::new());
        for function in offered(&self.functions, shared) {
            functions.push(function.name.clone());
            awaitable.extend(function.is_awaitable.then(|| function.name.clone()));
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
            environment: Box::new(Environment {
                files: place_files(std::mem::take(&mut self.files))?,
                awaitable,
                ..Environment::default()
            }),
            inputs: inputs.collect::<Result<_, _>>()?,
            code: std::mem::take(&mut self.code),
            filename: self.filename.take().unwrap_or_else(|| "<snippet>".into()),
            functions,
            own_functions,
            limits,
            is_executor_off: false,
            harness: self.harness.take(),
            transfer: self.transfer.take(),
        })
    }
}

/// A run's own functions, and those of the sandbox that they do not hide.
pub fn offered<'f, 'c>(
    own: &'f [Function<'c>],
    shared: &'f [Function<'c>],
) -> impl Iterator<Item = &'f Function<'c>> {
    let is_seen = |function: &&Function| own.iter().all(|other| other.name != function.name);
    own.iter().chain(shared.iter().filter(is_seen))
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
