//! Runs of one author, which may share a worker with each other and with nothing else.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Where a worker waits between the runs of a series, such as the tests of one program. It is reset
/// after each. Only process isolation keeps one, and that goes with the last clone of this.
#[derive(Clone, Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Series {
    kept: Arc<Mutex<Option<Box<dyn Any + Send>>>>,
    /// How many runs may follow this one.
    pub runs_left: u32,
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
impl Series {
    /// The same series, for a run that at most `runs` follow.
    pub fn followed_by(&self, runs: usize) -> Self {
        Self {
            kept: self.kept.clone(),
            runs_left: runs.try_into().unwrap_or(u32::MAX),
        }
    }

    pub(super) fn keep(&self, worker: impl Any + Send) {
        *self.lock() = Some(Box::new(worker));
    }

    pub(super) fn take<T: Any>(&self) -> Option<T> {
        Some(*self.lock().take()?.downcast().ok()?)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Box<dyn Any + Send>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
