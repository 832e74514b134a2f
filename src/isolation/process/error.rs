//! Why process isolation is not available.

use std::io;
use std::path::PathBuf;

/// Why process isolation is not available.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {
    /// The operating system is not 64-bit Linux.
    #[error("process isolation needs 64-bit Linux; use in-process or Docker isolation here")]
    Unsupported,
    /// No program was given to run the workers.
    #[error(
        "process isolation needs a worker program: call `snipbox::serve_if_worker()` first in \
         `main`, or name a `snipbox` binary with `ProcessOptions::worker`"
    )]
    NoWorker,
    /// The worker program could not be started.
    #[error("cannot start the worker program {}: {source}", program.display())]
    #[non_exhaustive]
    Spawn {
        /// The program.
        program: PathBuf,
        /// What the operating system said.
        source: io::Error,
    },
    /// The program started, but did not act as a worker.
    #[error(
        "{} is not a snipbox worker ({reason}); name a `snipbox` binary, or a program that calls \
         `snipbox::serve_if_worker()` first in `main`",
        program.display()
    )]
    #[non_exhaustive]
    NotAWorker {
        /// The program.
        program: PathBuf,
        /// What it did instead.
        reason: String,
    },
    /// The worker program has another version of snipbox.
    #[error(
        "the worker {} is snipbox {found:?}, but this program has {expected:?}; install the same \
         version, or let this program be its own worker with `snipbox::serve_if_worker()`",
        program.display()
    )]
    #[non_exhaustive]
    VersionMismatch {
        /// The program.
        program: PathBuf,
        /// The worker's version.
        found: String,
        /// This library's version.
        expected: String,
    },
    /// Workers cannot be given their system call filter.
    #[error(
        "seccomp is not available ({reason}), so workers cannot be confined; use Docker \
         isolation, or accept unconfined workers with `ProcessOptions::without_seccomp` \
         (`--no-seccomp` on the command line)"
    )]
    #[non_exhaustive]
    NoSeccomp {
        /// What the operating system said.
        reason: String,
    },
    /// The program is a worker, but no process for a run came of it.
    #[error("cannot start a worker process: {reason}")]
    #[non_exhaustive]
    Start {
        /// What went wrong.
        reason: String,
    },
}
