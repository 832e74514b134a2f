//! The files that come out of a run.

use std::fmt;

use serde::Serialize;

/// A file that a run made or changed under `/sandbox`.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct OutputFile {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(skip)]
    pub(crate) contents: Option<Vec<u8>>,
}

impl OutputFile {
    /// Its path from `/sandbox`, with `/` between names and no `..`. The snippet chose the names.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its bytes. `None` if it is in a folder that you gave as the workspace, or if Docker's
    /// workspace got more than `max_memory`: [`Sandbox::workspace`](crate::Sandbox::workspace) then
    /// reads it.
    pub fn contents(&self) -> Option<&[u8]> {
        self.contents.as_deref()
    }
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutputFile")
            .field("path", &self.path)
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}
