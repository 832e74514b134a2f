//! Which closures are host functions, and how their types meet Python's.

use std::any::Any;
use std::ops::Deref;

use serde::de::DeserializeOwned;

use super::answer::{Answering, Returned, Serialized};
use super::context::{self, Context, Contexts};
use super::signature::Arguments;

/// A closure that a snippet can call. It always runs in the caller's process.
///
/// - It takes up to eight arguments of any owned serde type (`String`, not `&str`), after an
///   optional [`Context`]. The snippet passes them by position or by the names given at
///   registration. An `Option` may be left out, and the names `*args` and `**kwargs` collect the
///   rest. A wrong argument is a `TypeError`.
/// - It returns `Result<T, HostError>`, or a future of that. `T` is any serde type, or a
///   [`Finish`](crate::Finish). A panic becomes a `RuntimeError`.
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
    #[doc(hidden)]
    const IS_ASYNC: bool;

    // The types in this signature cannot be named outside the crate, which seals the trait.
    #[doc(hidden)]
    fn call<'a>(
        function: impl Deref<Target = Self> + 'a,
        arguments: Arguments<'a>,
        contexts: &'a Contexts,
    ) -> Answering<'a>
    where
        Self: Sized;
}

macro_rules! host_function {
    ($count:literal, $shape:ty, [$($context:ident)?], $($index:literal $argument:ident)*) => {
        impl<F, R, When, $($context,)? $($argument),*> HostFunction<$shape, $count> for F
        where
            F: Fn($(Context<$context>,)? $($argument),*) -> R,
            R: Returned<When, Serialized>,
            $($context: Any + Send + Sync,)?
            $($argument: DeserializeOwned,)*
        {
            const IS_ASYNC: bool = R::IS_ASYNC;

            fn call<'a>(
                function: impl Deref<Target = Self> + 'a,
                mut _arguments: Arguments<'a>,
                _contexts: &'a Contexts,
            ) -> Answering<'a> {
                Box::pin(async move {
                    let returned = (*function)(
                        $(context::find::<$context>(_contexts)?,)?
                        $(_arguments.take($index)?),*
                    );
                    drop(function);
                    returned.resolve().await
                })
            }
        }
    };
}

macro_rules! host_functions {
    ($($count:literal: $($index:literal $argument:ident)*;)+) => {$(
        host_function!($count, (When, fn($($argument),*)), [], $($index $argument)*);
        host_function!($count, (When, T, fn($($argument),*)), [T], $($index $argument)*);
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
