//! The exception that a host function raises.

use std::fmt;

use crate::request::HostReply;

/// An exception that a host function raises in the snippet, which can catch it.
///
/// `?` and `.into()` turn any error or string into a `RuntimeError` with that error's text. The
/// snippet reads the text, so keep secrets out of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostError {
    type_name: String,
    message: String,
}

impl HostError {
    /// A builtin exception such as `ValueError`. Any other name gives a `RuntimeError`.
    pub fn new(type_name: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            type_name: type_name.into(),
            message: message.into(),
        }
    }

    pub(crate) fn into_reply(self) -> HostReply {
        HostReply::Raise {
            kind: self.type_name,
            message: self.message,
        }
    }
}

// `HostError` cannot also be an `Error`: this would overlap with `From<T> for T`.
impl<E: Into<Box<dyn std::error::Error>>> From<E> for HostError {
    fn from(error: E) -> Self {
        Self::new("RuntimeError", error.into().to_string())
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.type_name, self.message)
    }
}
