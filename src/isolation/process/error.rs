//! Why process isolation is not available.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::{EntryPoint, Setting};

/// Why process isolation is not available.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {
    /// The operating system is not 64-bit Linux.
    #[error("process isolation needs 64-bit Linux; use in-process or Docker isolation here")]
    Unsupported,
    /// No program was given to run the workers.
    #[error("process isolation needs a worker program: {}", how_to_get_a_worker())]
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
        "{} is not a snipbox worker ({reason}); {}",
        program.display(),
        how_to_get_a_worker()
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
        "the worker {} is snipbox {found:?}, but this program has {expected:?}; {}",
        program.display(),
        how_to_get_a_worker()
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
    /// The worker program has this version of snipbox, but from a build with other messages.
    #[error(
        "the worker {} speaks protocol {found}, but this program speaks {expected}; build both from \
         the same source, or {}",
        program.display(),
        how_to_get_a_worker()
    )]
    #[non_exhaustive]
    ProtocolMismatch {
        /// The program.
        program: PathBuf,
        /// The number of the worker's protocol.
        found: u32,
        /// The number of this library's.
        expected: u32,
    },
    /// Every worker stayed in use for as long as the caller may wait.
    #[error(
        "no worker came free in {waited:.1?}: all {max_workers} are held by runs and open sessions; \
         {} or reset the idle sessions, make them durable, or raise {} or {}",
        EntryPoint::choose("drop", "end", "close"),
        Setting::MaxWorkers.spell_change(),
        Setting::MaxWait.spell_change()
    )]
    #[non_exhaustive]
    Busy {
        /// How many workers there may be.
        max_workers: usize,
        /// How long the caller waited.
        waited: Duration,
    },
    /// Workers cannot be given their system call filter.
    #[error(
        "seccomp is not available ({reason}), so workers cannot be confined; use Docker \
         isolation, or accept unconfined workers with {}",
        Setting::Seccomp.spell_change()
    )]
    #[non_exhaustive]
    NoSeccomp {
        /// What the operating system said.
        reason: String,
    },
    /// The program is a worker, but could not fork a process for a run.
    #[error("cannot start a worker process: {reason}")]
    #[non_exhaustive]
    Start {
        /// What went wrong.
        reason: String,
    },
}

fn how_to_get_a_worker() -> String {
    let or_itself = ", or let this program be its own worker by calling \
                     `snipbox::serve_if_worker()` first in `main`";
    format!(
        "name a `snipbox` binary of this version with {}{}",
        Setting::Worker.spell_change(),
        EntryPoint::choose(or_itself, "", "")
    )
}
