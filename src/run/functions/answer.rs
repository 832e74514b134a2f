//! What a host function gives back, at once or later.

use std::ops::ControlFlow;

use futures::future::LocalBoxFuture;
use serde::Serialize;

use super::HostError;
use crate::value::{Value, ValueError};

/// What a host function that did not fail asks for.
pub enum Answer {
    Return(Value),
    Finish(Value),
}

/// A call of a closure. It starts at the first poll, and one that is not async ends there too.
pub type Answering<'a> = LocalBoxFuture<'a, Result<Answer, HostError>>;

/// Returned by a host function, it ends the run with this value, as an agent's `final_answer` does.
///
/// The snippet cannot catch that. The status is `Ok`, and
/// [`Outcome::finished_by`](crate::Outcome::finished_by) names the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finish<T>(pub T);

impl Answer {
    pub fn new<How>(result: Result<impl IntoAnswer<How>, HostError>) -> Result<Self, HostError> {
        result?.into_answer().map_err(|error| {
            let message = format!("the host function's result cannot be used: {error}");
            HostError::new("TypeError", message)
        })
    }
}

/// The `T` of a host function's `Result`.
pub trait IntoAnswer<How> {
    fn into_answer(self) -> Result<Answer, ValueError>;
}

// `How` is one of these markers. They keep the impls for serde types and for `Value` apart.
pub enum Serialized {}
pub enum Moved {}

impl<T: Serialize> IntoAnswer<Serialized> for T {
    fn into_answer(self) -> Result<Answer, ValueError> {
        Value::input_from_serde(&self).map(Answer::Return)
    }
}

impl<T: Serialize> IntoAnswer<Serialized> for Finish<T> {
    fn into_answer(self) -> Result<Answer, ValueError> {
        Value::from_serde(&self.0).map(Answer::Finish)
    }
}

impl IntoAnswer<Moved> for Value {
    fn into_answer(self) -> Result<Answer, ValueError> {
        self.checked_as_input().map(Answer::Return)
    }
}

impl IntoAnswer<Moved> for Finish<Value> {
    fn into_answer(self) -> Result<Answer, ValueError> {
        self.0.within_depth().map(Answer::Finish)
    }
}

/// For the Python package, whose functions decide at each call whether they end the run.
impl IntoAnswer<Moved> for ControlFlow<Value, Value> {
    fn into_answer(self) -> Result<Answer, ValueError> {
        match self {
            Self::Continue(value) => IntoAnswer::<Moved>::into_answer(value),
            Self::Break(value) => IntoAnswer::<Moved>::into_answer(Finish(value)),
        }
    }
}

/// What a host function returns.
pub trait Returned<When, How> {
    const IS_ASYNC: bool;

    fn resolve(self) -> impl Future<Output = Result<Answer, HostError>>;
}

// `When` is one of these markers, for a result and for a future of one.
pub enum Now {}
pub enum Later {}

impl<How, T: IntoAnswer<How>> Returned<Now, How> for Result<T, HostError> {
    const IS_ASYNC: bool = false;

    async fn resolve(self) -> Result<Answer, HostError> {
        Answer::new(self)
    }
}

impl<How, T: IntoAnswer<How>, F: Future<Output = Result<T, HostError>>> Returned<Later, How> for F {
    const IS_ASYNC: bool = true;

    async fn resolve(self) -> Result<Answer, HostError> {
        Answer::new(self.await)
    }
}
