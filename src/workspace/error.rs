//! Why an operation on a folder of the host failed.

use std::io;
use std::path::{Path, PathBuf};

use crate::file_ops::Errno;

/// A [`Workspace`](crate::Workspace), or a file in it, could not be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {path:?}: {cause}")]
pub struct WorkspaceError {
    /// What was to be done, such as `write`.
    pub action: &'static str,
    /// The file or folder.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
    pub(crate) subject: Subject,
}

/// What a [`WorkspaceError`]'s path is. It decides which variant of `Error` reports it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    /// A folder that the caller gave as the workspace or a mount.
    HostFolder,
    /// Where the caller wants a mount or an input file to appear.
    SandboxPath,
    /// An open workspace, or something in it.
    Workspace,
}

impl Subject {
    pub(super) fn failed(
        self,
        action: &'static str,
        path: impl AsRef<Path>,
    ) -> impl FnOnce(io::Error) -> WorkspaceError {
        move |cause| WorkspaceError {
            action,
            path: path.as_ref().to_owned(),
            cause,
            subject: self,
        }
    }
}

/// Why a snippet's file operation ends its run.
pub enum Refusal {
    TooManyBytes,
    TooManyFiles,
    /// The list of changed files has passed `max_memory`.
    TooManyChanges,
    /// The listing of a folder would pass `max_memory`.
    FolderTooLarge,
    OutOfTime,
    /// This file was open at a pause, and could not be opened again.
    Lost(String),
}

/// Why a snippet's file operation failed.
pub(super) enum Failure {
    /// The snippet gets an `OSError`.
    System(Errno),
    Refused(Refusal),
}

impl<E: Into<Errno>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::System(error.into())
    }
}
