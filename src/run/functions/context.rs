//! What a run tells its host functions, but not its snippet.

use std::any::{Any, type_name};
use std::ops::Deref;
use std::sync::Arc;

use super::HostError;

/// As a host function's first parameter: the value that the run was given with
/// [`Snippet::context`](crate::Snippet::context), such as the current user.
///
/// It has no name among the function's parameters, so no snippet can set it. In a run that has no
/// value of this type, the call raises `RuntimeError`.
#[derive(Debug)]
pub struct Context<T>(Arc<T>);

impl<T> Clone for Context<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Context<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub type Contexts = Vec<Arc<dyn Any + Send + Sync>>;

/// The last value of this type.
pub fn find<T: Any + Send + Sync>(contexts: &Contexts) -> Result<Context<T>, HostError> {
    let mut newest_first = contexts.iter().rev();
    let found = newest_first.find_map(|value| Arc::clone(value).downcast().ok());
    found.map(Context).ok_or_else(|| {
        let wanted = type_name::<T>();
        format!(
            "this run has no context of type {wanted}; the host gives one with Snippet::context"
        )
        .into()
    })
}
