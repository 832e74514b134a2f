//! Why an allowlist cannot be used.

use std::fmt;

use crate::source::{Place, SourceError};

/// Why an allowlist cannot be used. It displays as `file:line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct AllowlistError {
    place: Option<Place>,
    cause: String,
}

impl AllowlistError {
    pub(crate) fn new(place: Option<&Place>, cause: impl Into<String>) -> Self {
        Self {
            place: place.cloned(),
            cause: cause.into(),
        }
    }

    /// Where the fault is, if it is in a file.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    /// What is wrong and how to fix it, without the place.
    pub fn message(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for AllowlistError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl From<SourceError> for AllowlistError {
    fn from(error: SourceError) -> Self {
        Self {
            place: Some(error.place),
            cause: error.cause,
        }
    }
}
