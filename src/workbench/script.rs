//! A snippet as the workbench reads it.

use crate::source::normalize;

/// A snippet to be read, and the name that reports give it.
#[derive(Clone, Debug)]
pub struct Script {
    name: String,
    code: String,
}

impl Script {
    /// A snippet called `name`, usually its path.
    pub fn new(name: impl Into<String>, code: &str) -> Self {
        Self {
            name: name.into(),
            code: normalize(code),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, with every line ending as `\n`.
    pub fn code(&self) -> &str {
        &self.code
    }
}
