//! What a sandbox's handles, sessions and runs share.

use std::sync::Arc;

use super::host::Function;
use super::supply::Supply;
use crate::allowlist::{Allowlist, Limits};
use crate::isolation::Isolation;
use crate::isolation::docker::DockerBackend;
use crate::outcome::Limit;

pub struct Shared {
    pub allowlist: Allowlist,
    pub limits: Limits,
    pub isolation: Isolation,
    pub is_executor_off: bool,
    pub supply: Arc<Supply>,
    /// The supply's backend, where it has a workspace.
    pub docker: Option<Arc<DockerBackend>>,
    pub functions: Vec<Function<'static>>,
    pub unenforced: &'static [Limit],
}
