//! Why the sandbox could not do its job.

use crate::{AllowlistError, DockerError, ProcessError, SourceError};

/// The sandbox could not do its job. What a snippet does is never an `Error`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The allowlist is invalid, or does not suit the isolation level.
    #[error(transparent)]
    Allowlist(#[from] AllowlistError),
    /// A file is not text.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Docker isolation is not available.
    #[error(transparent)]
    Docker(#[from] DockerError),
    /// Process isolation is not available.
    #[error(transparent)]
    Process(#[from] ProcessError),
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
         are refused until one ends; use process isolation, which can stop any snippet"
    )]
    #[non_exhaustive]
    TooManyStuckThreads {
        /// How many threads are stuck.
        count: usize,
    },
}
