//! Host functions: the caller's closures, as a snippet calls them.

mod answer;
mod context;
mod dynamic;
mod error;
mod function;
mod methods;
mod signature;
mod typed;

pub use answer::{Answer, Answering, Finish, Moved};
pub use context::{Context, Contexts};
pub use dynamic::DynamicFunction;
pub use error::HostError;
pub use function::{Closure, Function, Handler};
pub(crate) use methods::function_methods;
pub use typed::HostFunction;
