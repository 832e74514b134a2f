//! What a sandbox's handles, sessions and runs share.

use std::sync::Arc;

use super::functions::Function;
use super::pool::WorkerPool;
use super::seed_and_clock::SeedAndClock;
use crate::allowlist::Allowlist;
use crate::config::{Isolation, Limit, Limits};
use crate::workspace::{Folders, Workspace};

pub struct SandboxState {
    pub allowlist: Allowlist,
    pub limits: Limits,
    pub isolation: Isolation,
    pub is_executor_off: bool,
    pub pool: Arc<WorkerPool>,
    pub workspace: Option<Arc<Workspace>>,
    /// Those that the caller serves. Docker mounts its own.
    pub folders: Folders,
    /// Where snippets see the read-only folders.
    pub mount_points: Vec<String>,
    pub seed_and_clock: SeedAndClock,
    pub functions: Vec<Function<'static>>,
    pub unenforced: Vec<Limit>,
}

impl SandboxState {
    /// Whether snippets have files that go with their worker.
    pub fn has_files_in_memory(&self) -> bool {
        self.workspace.is_none() && self.allowlist.grants().has_builtin("open")
    }
}
