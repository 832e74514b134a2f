//! Why the sandbox could not do its job.

use std::io;
use std::path::PathBuf;

use crate::config::{EntryPoint, Fault, Isolation, SettingError};
use crate::workspace::{Subject, WorkspaceError};
use crate::{AllowlistError, DockerError, ProcessError, SourceError, ValueError};

/// The sandbox could not do its job. What a snippet does is never an `Error`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The allowlist or a limit is invalid, or the allowlist does not suit the isolation level.
    #[error(transparent)]
    Allowlist(#[from] AllowlistError),
    /// An option is invalid, or the isolation level cannot enforce a setting that was given.
    #[error(transparent)]
    Setting(SettingError),
    /// A file is not text.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Docker isolation is not available.
    #[error(transparent)]
    Docker(#[from] DockerError),
    /// The workspace is gone, or a path in it cannot be used.
    #[error(transparent)]
    Workspace(WorkspaceError),
    /// Process isolation is not available.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// `max_memory` was set for in-process runs, in a program that cannot count their memory.
    #[error("{}", SettingError::MEMORY_NOT_COUNTED)]
    MemoryNotCounted,
    /// An input, a host function or one of its parameters has a name that cannot be used.
    #[error("{name:?} cannot name {what}: {reason}")]
    #[non_exhaustive]
    Name {
        /// The name as it was given.
        name: String,
        /// What it was to name.
        what: &'static str,
        /// Why it cannot.
        reason: &'static str,
    },
    /// An input's value cannot enter the sandbox.
    #[error("the input {name} cannot be used: {reason}")]
    #[non_exhaustive]
    Input {
        /// The input's name.
        name: String,
        /// What is wrong with its value.
        reason: ValueError,
    },
    /// A value does not convert to or from a Rust type.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// A task cannot be graded.
    #[error(transparent)]
    Task(#[from] crate::grade::TaskError),
    /// The embedded interpreter did not start.
    #[error("the embedded interpreter did not start: {reason}")]
    #[non_exhaustive]
    Interpreter {
        /// What went wrong.
        reason: String,
    },
    /// Earlier snippets left too many threads in native calls that cannot be stopped.
    #[error(
        "{count} threads are still stuck in native calls of earlier snippets, so in-process runs \
         are refused until one ends; use {}, which can stop any snippet",
        EntryPoint::spell_levels(&[Isolation::Process])
    )]
    #[non_exhaustive]
    TooManyStuckThreads {
        /// How many threads are stuck.
        count: usize,
    },
    /// A session was given a snippet before its last [`Run`](crate::Run) had ended.
    #[error(
        "the session is still running a snippet; {}",
        EntryPoint::choose(
            "take that run to its end, or drop it, first",
            "wait for it",
            "wait for it, resume or abandon it if it is paused, or use another"
        )
    )]
    SessionBusy,
    /// A [`Run`](crate::Run) was asked for an event after its last one.
    #[error("the run has ended, and has no more events; start another")]
    RunEnded,
    /// The program forked during a run, and this is the child.
    #[error(
        "the run began before this process was forked, and goes on in its parent; start another"
    )]
    Forked,
    /// A run cannot do this here, such as pausing in Docker.
    #[error("{what} cannot be used: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What was asked for.
        what: &'static str,
        /// Why it cannot, and what would work.
        reason: &'static str,
    },
    /// A workspace, or a folder to mount, cannot be opened.
    #[error("cannot use the folder {path:?}: {cause}")]
    #[non_exhaustive]
    Folder {
        /// The folder as it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The host could not do what it should: its disk is full, say, or it has no descriptor left.
    /// The same request may work later.
    #[error(
        "cannot {action} {path:?}: {cause}; check the folder and its disk, and the limit on open \
         files, and try again"
    )]
    #[non_exhaustive]
    Io {
        /// What was to be done, such as `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A mount or a file cannot have this path in the sandbox.
    #[error("cannot use the path {path:?} in the sandbox: {reason}")]
    #[non_exhaustive]
    Path {
        /// The path as it was given.
        path: String,
        /// Why it cannot.
        reason: String,
    },
    /// [`Session::write`](crate::Session::write) or [`read`](crate::Session::read) failed.
    #[error("cannot {action} {path:?}: {cause}")]
    #[non_exhaustive]
    SessionFile {
        /// `write` or `read`.
        action: &'static str,
        /// The path as it was given.
        path: String,
        /// Why, with a kind such as `NotFound` or `FileTooLarge`.
        cause: io::Error,
    },
    /// The reader of a snippet's stdin failed, which ended the run.
    #[error("cannot read the snippet's stdin: {0}")]
    Stdin(io::Error),
    /// The bytes are no saved run that this sandbox can resume.
    #[error("cannot load the saved run: {reason}")]
    #[non_exhaustive]
    Saved {
        /// What is wrong with them.
        reason: String,
    },
    /// A resumed run did not do again what it had done before its pause.
    #[error(
        "the saved run diverged on its way to {call}: {reason}; resume it under the allowlist that \
         it began with, or run the snippet anew"
    )]
    #[non_exhaustive]
    Diverged {
        /// The saved call that was next, such as `approve(120)`.
        call: String,
        /// What happened instead.
        reason: String,
    },
    /// A durable session's replay did not do again what its snippets had done. The session is empty,
    /// and its next outcome has `state_lost`.
    #[error(
        "the session diverged from its journal, so its variables and files are lost and nothing new \
         was run: {reason}; load it under the allowlist that it began with, or go on afresh"
    )]
    #[non_exhaustive]
    StateLost {
        /// What the replay did.
        reason: String,
    },
}

impl Error {
    pub(crate) fn no_thread() -> Self {
        let reason = "no thread could be made to wait for it".to_owned();
        Self::Interpreter { reason }
    }
}

impl From<SettingError> for Error {
    fn from(error: SettingError) -> Self {
        match error.fault {
            Fault::LimitOutOfRange => AllowlistError::new(None, error.to_string()).into(),
            Fault::MemoryNotCounted => Self::MemoryNotCounted,
            Fault::Other => Self::Setting(error),
        }
    }
}

impl From<WorkspaceError> for Error {
    fn from(error: WorkspaceError) -> Self {
        match (error.subject, is_path_at_fault(&error.cause)) {
            (_, false) => Self::Io {
                action: error.action,
                path: error.path,
                cause: error.cause,
            },
            (Subject::HostFolder, _) => Self::Folder {
                path: error.path,
                cause: error.cause,
            },
            (Subject::SandboxPath, _) => Self::Path {
                path: error.path.display().to_string(),
                reason: error.cause.to_string(),
            },
            (Subject::Workspace, _) => Self::Workspace(error),
        }
    }
}

/// Whether the fix is another path, and not a later try.
fn is_path_at_fault(cause: &io::Error) -> bool {
    use io::ErrorKind::*;
    #[cfg(unix)]
    if cause.raw_os_error() == Some(libc::ELOOP) {
        return true;
    }
    matches!(
        cause.kind(),
        NotFound
            | PermissionDenied
            | AlreadyExists
            | NotADirectory
            | IsADirectory
            | DirectoryNotEmpty
            | InvalidFilename
            | InvalidInput
            | InvalidData
            | Unsupported
    )
}
