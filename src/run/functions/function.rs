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
    pub handler: Handler<'a>,
}

/// What answers a function's calls.
#[derive(Clone)]
pub enum Handler<'a> {
    Closure(Closure<'a>),
    /// A closure whose calls go on side by side, on other threads.
    AwaitableClosure(Closure<'static>),
    /// Each call is an event, for whoever steps the run.
    Declared,
    /// The run pauses at each call.
    Pausing,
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

/// `Shape`, the marker that picks a closure's `HostFunction` impl, has no lifetime bound. The function
/// pointer keeps it out of this type.
impl<F> Body for (F, Caller<F>) {
    fn call<'c>(&'c self, arguments: Arguments<'c>, contexts: &'c Contexts) -> Answering<'c> {
        (self.1)(&self.0, arguments, contexts)
    }
}

impl<'a> Handler<'a> {
    pub fn typed<Shape, const N: usize, F: HostFunction<Shape, N> + Send + Sync + 'a>(
        parameters: [&str; N],
        function: F,
    ) -> Self {
        let call: Caller<F> = |it, arguments, contexts| F::call(it, arguments, contexts);
        Self::closure(Signature::typed(&parameters), F::IS_ASYNC, (function, call))
    }

    /// For a closure that is not `Sync`. The lock is held until it returns, not for its future.
    pub fn typed_with_lock<Shape, const N: usize, F: HostFunction<Shape, N> + Send + 'a>(
        parameters: [&str; N],
        function: F,
    ) -> Self {
        let call: Caller<_> = |it, arguments, contexts| F::call(lock(it), arguments, contexts);
        let body = (Mutex::new(function), call);
        Self::closure(Signature::typed(&parameters), F::IS_ASYNC, body)
    }

    pub fn dynamic<Shape, F: DynamicFunction<Shape> + Send + Sync + 'a>(
        parameters: impl IntoIterator<Item: Into<String>>,
        function: F,
    ) -> Self {
        let call: Caller<F> = |it, arguments, contexts| F::call(it, arguments, contexts);
        Self::closure(
            Signature::dynamic(parameters),
            F::IS_ASYNC,
            (function, call),
        )
    }

    pub fn dynamic_with_lock<Shape, F: DynamicFunction<Shape> + Send + 'a>(
        parameters: impl IntoIterator<Item: Into<String>>,
        function: F,
    ) -> Self {
        let call: Caller<_> = |it, arguments, contexts| F::call(lock(it), arguments, contexts);
        let body = (Mutex::new(function), call);
        Self::closure(Signature::dynamic(parameters), F::IS_ASYNC, body)
    }

    fn closure(signature: Signature, is_async: bool, body: impl Body + Send + Sync + 'a) -> Self {
        Self::Closure(Closure {
            is_async,
            signature,
            body: Arc::new(body),
        })
    }
}

impl<'a> Function<'a> {
    pub fn new(name: impl Into<String>, handler: Handler<'a>) -> Self {
        Self {
            name: name.into(),
            is_awaitable: false,
            handler,
        }
    }

    pub fn closure(&self) -> Option<&Closure<'a>> {
        match &self.handler {
            Handler::Closure(closure) => Some(closure),
            Handler::AwaitableClosure(closure) => Some(closure),
            Handler::Declared | Handler::Pausing => None,
        }
    }

    /// A copy that borrows nothing. A plain closure is left out, so that its calls are events.
    pub fn without_plain_closure(&self) -> Function<'static> {
        Function {
            name: self.name.clone(),
            is_awaitable: self.is_awaitable,
            handler: match &self.handler {
                Handler::AwaitableClosure(closure) => Handler::AwaitableClosure(closure.clone()),
                Handler::Closure(_) | Handler::Declared => Handler::Declared,
                Handler::Pausing => Handler::Pausing,
            },
        }
    }

    pub fn pauses(&self) -> bool {
        matches!(self.handler, Handler::Pausing)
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
            handler: match self.handler {
                Handler::Closure(closure) => Handler::AwaitableClosure(closure),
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
