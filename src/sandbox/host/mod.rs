//! Host functions: the caller's closures, as a snippet calls them.

mod context;
mod error;
mod signature;
mod typed;

use std::fmt;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use context::{Context, Contexts};
pub use error::HostError;
pub use typed::{Finish, HostFunction};

use self::signature::{Arguments, Signature};
use super::clock::Clock;
use super::names;
use crate::error::Error;
use crate::outcome::Value;

/// What a host function that did not fail asks for.
pub enum Answer {
    Return(Value),
    Finish(Value),
}

/// What a host function gets from the run that calls it.
pub struct Scope<'a> {
    contexts: &'a Contexts,
    clock: &'a Clock<'a>,
}

impl<'a> Scope<'a> {
    pub fn new(contexts: &'a Contexts, clock: &'a Clock<'a>) -> Self {
        Self { contexts, clock }
    }
}

/// A host function without its types.
pub trait Body: Fn(Arguments<'_>, &Scope<'_>) -> Result<Answer, HostError> {}

impl<F: Fn(Arguments<'_>, &Scope<'_>) -> Result<Answer, HostError>> Body for F {}

#[derive(Clone)]
pub struct Function<B> {
    pub name: String,
    signature: Signature,
    body: B,
}

/// A function of a sandbox.
pub type SharedFunction = Function<Arc<dyn Body + Send + Sync>>;

/// A function of one run.
pub type RunFunction<'a> = Function<Box<dyn Body + Send + 'a>>;

impl SharedFunction {
    pub fn shared<Shape, const N: usize>(
        name: String,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + Sync + 'static,
    ) -> Self {
        let body =
            move |arguments: Arguments<'_>, scope: &Scope<'_>| function.call(arguments, scope);
        Self::new(name, &parameters, Arc::new(body))
    }
}

impl<'a> RunFunction<'a> {
    pub fn for_run<Shape, const N: usize>(
        name: String,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + 'a,
    ) -> Self {
        let body =
            move |arguments: Arguments<'_>, scope: &Scope<'_>| function.call(arguments, scope);
        Self::new(name, &parameters, Box::new(body))
    }
}

impl<B: Deref<Target: Body>> Function<B> {
    fn new(name: String, parameters: &[&str], body: B) -> Self {
        let signature = Signature::new(parameters);
        Self {
            name,
            signature,
            body,
        }
    }

    pub fn check_names(&self) -> Result<(), Error> {
        names::check_global(&self.name, "a host function")?;
        self.signature.check_names()
    }

    pub fn call(
        &self,
        args: Vec<Value>,
        kwargs: Vec<(String, Value)>,
        scope: &Scope<'_>,
    ) -> Result<Answer, HostError> {
        let arguments = self.signature.bind(&self.name, args, kwargs)?;
        // A panic's text is for the host's log. It may hold what the snippet must not see.
        catch_unwind(AssertUnwindSafe(|| (*self.body)(arguments, scope)))
            .unwrap_or_else(|_| Err(format!("the host function {}() panicked", self.name).into()))
    }
}

impl<B> fmt::Debug for Function<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, self.signature)
    }
}
