//! A fork that waits for the next run of its [`Series`](crate::isolation::Series).

use std::sync::Arc;

use super::limited_fork::LimitedFork;
use super::template::Template;

/// Dropping it kills the fork.
pub(super) struct KeptFork(pub Option<(Arc<Template>, LimitedFork)>);

impl Drop for KeptFork {
    fn drop(&mut self) {
        if let Some((template, limited)) = self.0.take() {
            template.discard(limited.fork, None);
        }
    }
}
