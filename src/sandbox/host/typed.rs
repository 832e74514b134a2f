//! Which closures are host functions, and how their types meet Python's.

use std::any::Any;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::signature::Arguments;
use super::{Answer, Context, HostError, Scope, context};
use crate::outcome::{Value, ValueError};

/// A closure that a snippet can call. It always runs in the caller's process.
///
/// - It takes up to eight arguments of any owned serde type (`String`, not `&str`), after an
///   optional [`Context`]. The snippet passes them by position or by the names given at
///   registration. An `Option` may be left out, and the names `*args` and `**kwargs` collect the
///   rest. A wrong argument is a `TypeError`.
/// - It returns `Result<T, HostError>`, or a future of that. `T` is any serde type, or a
///   [`Finish`]. A panic becomes a `RuntimeError`.
/// - Its time counts toward the timeout. A future is dropped at the deadline; a blocking closure
///   cannot be, so the run ends when it returns.
///
/// `Shape` is inferred, and `N` is the number of named parameters.
///
/// ```
/// use snipbox::{Finish, HostError, Sandbox, Value};
///
/// let sandbox = Sandbox::builder()
///     .function("price", ["item", "count"], |item: String, count: Option<u32>| {
///         match item.as_str() {
///             "tea" => Ok(3 * count.unwrap_or(1)),
///             _ => Err(HostError::new("KeyError", item)),
///         }
///     })
///     .function("final_answer", ["answer"], |answer: Value| Ok(Finish(answer)))
///     .build()?;
///
/// let outcome = sandbox.run("final_answer(price('tea', count=2))\nprint('not reached')")?;
/// assert_eq!(outcome.finished_by(), Some("final_answer"));
/// assert_eq!(outcome.value(), &Value::from(6));
/// # Ok::<(), snipbox::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not a host function with {N} named parameter(s)",
    note = "give the closure one typed argument for each name; each type must be `DeserializeOwned`",
    note = "return `Result<impl Serialize, HostError>`, or a future of that"
)]
pub trait HostFunction<Shape, const N: usize> {
    // The types in this signature cannot be named outside the crate, which seals the trait.
    #[doc(hidden)]
    fn call(&self, arguments: Arguments<'_>, scope: &Scope<'_>) -> Result<Answer, HostError>;
}

/// Returned by a host function, it ends the run with this value, as an agent's `final_answer` does.
///
/// The snippet cannot catch that. The status is `Ok`, and
/// [`Outcome::finished_by`](crate::Outcome::finished_by) names the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finish<T>(pub T);

/// The `T` of a host function's `Result`.
pub trait IntoAnswer {
    fn into_answer(self) -> Result<Answer, ValueError>;
}

impl<T: Serialize> IntoAnswer for T {
    fn into_answer(self) -> Result<Answer, ValueError> {
        Value::for_snippet(&self).map(Answer::Return)
    }
}

impl<T: Serialize> IntoAnswer for Finish<T> {
    fn into_answer(self) -> Result<Answer, ValueError> {
        Value::from_serde(&self.0).map(Answer::Finish)
    }
}

/// What a host function returns, at once or later.
pub trait Returned<When> {
    fn resolve(self, scope: &Scope<'_>) -> Result<Answer, HostError>;
}

pub enum Now {}
pub enum Later {}

impl<T: IntoAnswer> Returned<Now> for Result<T, HostError> {
    fn resolve(self, _: &Scope<'_>) -> Result<Answer, HostError> {
        self?.into_answer().map_err(|error| {
            let message = format!("the host function's result cannot be used: {error}");
            HostError::new("TypeError", message)
        })
    }
}

impl<T: IntoAnswer, F: Future<Output = Result<T, HostError>>> Returned<Later> for F {
    fn resolve(self, scope: &Scope<'_>) -> Result<Answer, HostError> {
        let result = scope.clock.block_on(self).ok_or("the run was stopped")?;
        Returned::<Now>::resolve(result, scope)
    }
}

macro_rules! host_functions {
    ($($count:literal: $($index:literal $argument:ident)*;)+) => {$(
        impl<F, R, When, $($argument),*> HostFunction<(When, fn($($argument),*)), $count> for F
        where
            F: Fn($($argument),*) -> R,
            R: Returned<When>,
            $($argument: DeserializeOwned,)*
        {
            fn call(&self, _arguments: Arguments<'_>, scope: &Scope<'_>) -> Result<Answer, HostError> {
                self($(_arguments.get($index)?),*).resolve(scope)
            }
        }

        impl<F, R, When, T, $($argument),*> HostFunction<(When, T, fn($($argument),*)), $count> for F
        where
            F: Fn(Context<T>, $($argument),*) -> R,
            R: Returned<When>,
            T: Any + Send + Sync,
            $($argument: DeserializeOwned,)*
        {
            fn call(&self, _arguments: Arguments<'_>, scope: &Scope<'_>) -> Result<Answer, HostError> {
                self(context::find(scope.contexts)?, $(_arguments.get($index)?),*).resolve(scope)
            }
        }
    )+};
}

host_functions! {
    0: ;
    1: 0 A0;
    2: 0 A0 1 A1;
    3: 0 A0 1 A1 2 A2;
    4: 0 A0 1 A1 2 A2 3 A3;
    5: 0 A0 1 A1 2 A2 3 A3 4 A4;
    6: 0 A0 1 A1 2 A2 3 A3 4 A4 5 A5;
    7: 0 A0 1 A1 2 A2 3 A3 4 A4 5 A5 6 A6;
    8: 0 A0 1 A1 2 A2 3 A3 4 A4 5 A5 6 A6 7 A7;
}
