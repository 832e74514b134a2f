//! The settings of process isolation.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use crate::config::{Config, Setting, process_methods};

/// Settings of [`Isolation::Process`](crate::Isolation::Process). At another level, each is an
/// error on building.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProcessOptions {
    pub(crate) config: Config,
}

impl ProcessOptions {
    /// The defaults: this program is its own worker, through
    /// [`serve_if_worker`](crate::serve_if_worker).
    pub fn new() -> Self {
        Self::default()
    }

    process_methods!();

    /// Runs workers without their system call filter, for a machine that has no seccomp.
    ///
    /// Limits stay hard and crashes stay contained, but a snippet that exploits a bug in the
    /// interpreter can then do whatever this program's user can.
    pub fn without_seccomp(mut self) -> Self {
        self.config.set(Setting::Seccomp, false);
        self
    }
}
