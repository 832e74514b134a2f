//! Host functions whose parameters are known only at run time.

use std::any::Any;
use std::ops::Deref;

use super::answer::{Answering, Moved, Returned};
use super::context::{self, Context, Contexts};
use super::signature::Arguments;
use crate::value::Value;

/// A [`HostFunction`](crate::HostFunction) whose parameters are known only at run time, such as a
/// tool from a schema.
///
/// - It takes a `Vec<Value>` with one value for each parameter, after an optional [`Context`]. A
///   parameter is `name`, or `name=None` if it may be left out. `*args` gives a tuple, and
///   `**kwargs` a dict.
/// - It returns `Result<Value, HostError>` or `Result<Finish<Value>, HostError>`, or a future of
///   either.
///
/// The values are moved both ways, never copied. `Shape` is inferred.
///
/// ```
/// use snipbox::{Sandbox, Value};
///
/// let parameters = "city days=None".split(' ');
/// let sandbox = Sandbox::builder()
///     .dynamic_function("forecast", parameters, |values: Vec<Value>| Ok(Value::List(values)))
///     .build()?;
/// assert_eq!(sandbox.run("forecast('Oslo')")?.value().to_string(), "['Oslo', None]");
/// # Ok::<(), snipbox::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not a dynamic host function",
    note = "give the closure one argument, typed `Vec<Value>`",
    note = "return `Result<Value, HostError>`, or a future of that"
)]
pub trait DynamicFunction<Shape> {
    #[doc(hidden)]
    const IS_ASYNC: bool;

    // The types in this signature cannot be named outside the crate, which seals the trait.
    #[doc(hidden)]
    fn call<'a>(
        function: impl Deref<Target = Self> + 'a,
        arguments: Arguments<'a>,
        contexts: &'a Contexts,
    ) -> Answering<'a>;
}

macro_rules! dynamic_function {
    ($shape:ty, [$($context:ident)?]) => {
        impl<F, R, When, $($context)?> DynamicFunction<$shape> for F
        where
            F: Fn($(Context<$context>,)? Vec<Value>) -> R,
            R: Returned<When, Moved>,
            $($context: Any + Send + Sync,)?
        {
            const IS_ASYNC: bool = R::IS_ASYNC;

            fn call<'a>(
                function: impl Deref<Target = Self> + 'a,
                arguments: Arguments<'a>,
                _contexts: &'a Contexts,
            ) -> Answering<'a> {
                Box::pin(async move {
                    let returned = (*function)(
                        $(context::find::<$context>(_contexts)?,)?
                        arguments.into_values()?,
                    );
                    drop(function);
                    returned.resolve().await
                })
            }
        }
    };
}

dynamic_function!((When,), []);
dynamic_function!((When, T), [T]);
