//! A host function without its types.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;

use super::answer::Answering;
use super::context::Contexts;
use super::dynamic::DynamicFunction;
use super::signature::{Arguments, Signature};
use super::typed::HostFunction;
use crate::error::Error;
use crate::request::HostCall;
use crate::run::names;

#[derive(Clone)]
pub struct Function<'a> {
    pub name: String,
    /// A snippet awaits its calls.
    pub is_awaitable: bool,
    pub answerer: Answerer<'a>,
}

#[derive(Clone)]
pub enum Answerer<'a> {
    Closure(Closure<'a>),
    /// A closure whose calls go on side by side, on other threads.
    Overlapping(Closure<'static>),
    /// Whoever drives the run.
    Driver,
    /// Whoever resumes the run, which pauses at each call.
    Resumer,
}

#[derive(Clone)]
pub struct Closure<'a> {
    pub is_async: bool,
    signature: Signature,
    body: Arc<dyn Body + Send + Sync + 'a>,
}

trait Body {
    fn call<'c>(&'c self, arguments: Arguments<'c>, contexts: &'c Contexts) -> Answering<'c>;
}

type Caller<F> = for<'c> fn(&'c F, Arguments<'c>, &'c Contexts) -> Answering<'c>;

/// The pointer keeps the closure's `Shape` out of the type, since nothing says how long that lives.
impl<F> Body for (F, Caller<F>) {
    fn call<'c>(&'c self, arguments: Arguments<'c>, contexts: &'c Contexts) -> Answering<'c> {
        (self.1)(&self.0, arguments, contexts)
    }
}

impl<'a> Function<'a> {
    pub fn typed<Shape, const N: usize, F: HostFunction<Shape, N> + Send + Sync + 'a>(
        name: String,
        parameters: [&str; N],
        function: F,
    ) -> Self {
        let (signature, is_async) = (Signature::typed(&parameters), function.is_async());
        Self::new(
            name,
            signature,
            is_async,
            function,
            |function, arguments, contexts| F::call(function, arguments, contexts),
        )
    }

    /// For a closure that is not `Sync`. The lock is held until it returns, not for its future.
    pub fn typed_with_lock<Shape, const N: usize, F: HostFunction<Shape, N> + Send + 'a>(
        name: String,
        parameters: [&str; N],
        function: F,
    ) -> Self {
        let (signature, is_async) = (Signature::typed(&parameters), function.is_async());
        Self::new(
            name,
            signature,
            is_async,
            Mutex::new(function),
            |function, arguments, contexts| F::call(lock(function), arguments, contexts),
        )
    }

    pub fn dynamic<Shape, F: DynamicFunction<Shape> + Send + Sync + 'a>(
        name: String,
        parameters: Vec<String>,
        function: F,
    ) -> Self {
        let signature = Signature::dynamic(parameters);
        Self::new(
            name,
            signature,
            F::IS_ASYNC,
            function,
            |function, arguments, contexts| F::call(function, arguments, contexts),
        )
    }

    pub fn dynamic_with_lock<Shape, F: DynamicFunction<Shape> + Send + 'a>(
        name: String,
        parameters: Vec<String>,
        function: F,
    ) -> Self {
        let signature = Signature::dynamic(parameters);
        Self::new(
            name,
            signature,
            F::IS_ASYNC,
            Mutex::new(function),
            |function, arguments, contexts| F::call(lock(function), arguments, contexts),
        )
    }

    pub fn plain(name: String, answerer: Answerer<'a>) -> Self {
        Self {
            name,
            is_awaitable: false,
            answerer,
        }
    }

    fn new<F: Send + Sync + 'a>(
        name: String,
        signature: Signature,
        is_async: bool,
        function: F,
        caller: Caller<F>,
    ) -> Self {
        let body = Arc::new((function, caller));
        let closure = Closure {
            is_async,
            signature,
            body,
        };
        Self::plain(name, Answerer::Closure(closure))
    }

    pub fn closure(&self) -> Option<&Closure<'a>> {
        match &self.answerer {
            Answerer::Closure(closure) => Some(closure),
            Answerer::Overlapping(closure) => Some(closure),
            Answerer::Driver | Answerer::Resumer => None,
        }
    }

    /// A copy that borrows nothing. A plain closure is left out, so that its calls are events.
    pub fn without_plain_closure(&self) -> Function<'static> {
        Function {
            name: self.name.clone(),
            is_awaitable: self.is_awaitable,
            answerer: match &self.answerer {
                Answerer::Overlapping(closure) => Answerer::Overlapping(closure.clone()),
                Answerer::Closure(_) | Answerer::Driver => Answerer::Driver,
                Answerer::Resumer => Answerer::Resumer,
            },
        }
    }

    pub fn pauses(&self) -> bool {
        matches!(self.answerer, Answerer::Resumer)
    }

    /// Adds this to `functions`, in place of any of its name.
    pub fn add_to(self, functions: &mut Vec<Self>) {
        functions.retain(|other| other.name != self.name);
        functions.push(self);
    }

    pub fn check_names(&self) -> Result<(), Error> {
        names::check_global(&self.name, "a host function")?;
        self.closure()
            .map_or(Ok(()), |closure| closure.signature.check_names())
    }
}

impl Function<'static> {
    pub fn awaitable(self) -> Self {
        Self {
            name: self.name,
            is_awaitable: true,
            answerer: match self.answerer {
                Answerer::Closure(closure) => Answerer::Overlapping(closure),
                other => other,
            },
        }
    }
}

impl Closure<'_> {
    pub fn call<'c>(&'c self, call: HostCall, contexts: &'c Contexts) -> Answering<'c> {
        let HostCall { name, args, kwargs } = call;
        Box::pin(async move {
            let arguments = self.signature.bind(&name, args, kwargs)?;
            let answering = AssertUnwindSafe(self.body.call(arguments, contexts));
            // A panic's text is for the host's log. It may hold what the snippet must not see.
            let panicked = |_| Err(format!("the host function {name}() panicked").into());
            answering.catch_unwind().await.unwrap_or_else(panicked)
        })
    }
}

/// A closure that has panicked may be called again.
fn lock<F>(function: &Mutex<F>) -> MutexGuard<'_, F> {
    function.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.closure() {
            Some(closure) => write!(f, "{}({})", self.name, closure.signature),
            None => write!(f, "{}(...)", self.name),
        }
    }
}
