//! What a sandbox's handles, sessions and runs share.

use std::sync::Arc;

use super::functions::Function;
use super::pool::WorkerPool;
use super::start::Start;
use crate::allowlist::{Allowlist, Limits};
use crate::isolation::Isolation;
use crate::outcome::Limit;
use crate::workspace::Folders;
use crate::workspace::Workspace;

pub struct Shared {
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
    pub start: Start,
    pub functions: Vec<Function<'static>>,
    pub unenforced: Vec<Limit>,
}
