//! Stopping a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Cancels, from any thread, the runs that it was given to.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<Flag>);

#[derive(Debug, Default)]
struct Flag {
    cancelled: AtomicBool,
    parent: Option<CancelHandle>,
}

impl CancelHandle {
    /// A handle that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every run that holds this handle, now or later.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Release);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Acquire)
            || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// A handle that `parent` cancels too, but that leaves `parent` alone.
    pub(crate) fn under(parent: Option<Self>) -> CancelOnDrop {
        CancelOnDrop(Self(Arc::new(Flag {
            cancelled: AtomicBool::new(false),
            parent,
        })))
    }
}

/// Ends work on another thread once nobody waits for it.
pub(crate) struct CancelOnDrop(CancelHandle);

impl CancelOnDrop {
    pub fn handle(&self) -> CancelHandle {
        self.0.clone()
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
