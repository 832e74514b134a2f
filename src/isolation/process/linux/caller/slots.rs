//! The bound on how many workers are in use.

use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::{CANCEL_POLL, lock};
use crate::cancel::CancelHandle;

pub(super) struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

/// The right to one worker, until it is dropped.
pub(super) struct Slot(Arc<Slots>);

impl Slots {
    pub fn new(count: NonZeroUsize) -> Arc<Self> {
        Arc::new(Self {
            free: Mutex::new(count.get()),
            freed: Condvar::new(),
        })
    }

    /// Waits for a slot, unless `cancel` fires first.
    pub fn acquire(self: &Arc<Self>, cancel: &CancelHandle) -> Option<Slot> {
        let mut free = lock(&self.free);
        while *free == 0 {
            if cancel.is_cancelled() {
                return None;
            }
            let woken = self.freed.wait_timeout(free, CANCEL_POLL);
            free = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        *free -= 1;
        Some(Slot(Arc::clone(self)))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
