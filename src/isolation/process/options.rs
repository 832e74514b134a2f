//! The settings of process isolation.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

/// Settings of [`Isolation::Process`](crate::Isolation::Process).
#[derive(Clone, Debug)]
pub struct ProcessOptions {
    pub(super) worker: Option<PathBuf>,
    pub(crate) max_workers: NonZeroUsize,
    pub(crate) max_wait: Option<Duration>,
    pub(super) runs_per_worker: NonZeroU32,
    pub(super) seccomp: bool,
    pub(super) warm: bool,
}

impl ProcessOptions {
    /// The defaults: this program is its own worker, through
    /// [`serve_if_worker`](crate::serve_if_worker).
    pub fn new() -> Self {
        Self {
            worker: None,
            max_workers: const { NonZeroUsize::new(64).unwrap() },
            max_wait: None,
            runs_per_worker: NonZeroU32::MIN,
            seccomp: true,
            warm: true,
        }
    }

    /// Starts workers from this program: a `snipbox` binary, or any other that calls
    /// [`serve_if_worker`](crate::serve_if_worker), of this same version. A bare name is looked up
    /// in `PATH`.
    #[must_use]
    pub fn worker(mut self, program: impl Into<PathBuf>) -> Self {
        self.worker = Some(program.into());
        self
    }

    /// How many runs and open sessions may hold a worker at once. Further callers wait, outside
    /// their snippet's time. The default is 64.
    #[must_use]
    pub fn max_workers(mut self, count: NonZeroUsize) -> Self {
        self.max_workers = count;
        self
    }

    /// How long a caller waits for one of [`max_workers`](Self::max_workers), before it gets
    /// [`ProcessError::Busy`](crate::ProcessError::Busy).
    ///
    /// By default it waits for as long as the queue moves, and gives up once no worker has come
    /// free for 5 s more than the sandbox's timeout. No run holds a worker that long, but an idle
    /// session does.
    #[must_use]
    pub fn max_wait(mut self, time: Duration) -> Self {
        self.max_wait = Some(time);
        self
    }

    /// How many runs a worker serves, with a reset after each. The default is 1.
    ///
    /// More saves a fork for each run, and suits snippets that have one author: one that exploits
    /// a bug in the interpreter can read and change its worker's later runs. A run that is stopped
    /// or crashes is its worker's last, and a session's worker serves nothing else.
    #[must_use]
    pub fn runs_per_worker(mut self, count: NonZeroU32) -> Self {
        self.runs_per_worker = count;
        self
    }

    /// Runs workers without their system call filter, for a machine that has no seccomp.
    ///
    /// Limits stay hard and crashes stay contained, but a snippet that exploits a bug in the
    /// interpreter can then do whatever this program's user can.
    #[must_use]
    pub fn without_seccomp(mut self) -> Self {
        self.seccomp = false;
        self
    }

    /// Whether to spend time and memory up front on making each run fast: importing every granted
    /// module, and forking ahead. The default is `true`; a program that makes one run or one
    /// session starts sooner with `false`.
    #[must_use]
    pub fn warm(mut self, warm: bool) -> Self {
        self.warm = warm;
        self
    }
}

impl Default for ProcessOptions {
    fn default() -> Self {
        Self::new()
    }
}
