//! The count of threads that were given up in a native call, and its cap.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Error;

const MAX_STUCK: usize = 16;

static STUCK: AtomicUsize = AtomicUsize::new(0);

pub(super) fn require_room() -> Result<(), Error> {
    match STUCK.load(Ordering::Acquire) {
        count @ MAX_STUCK.. => Err(Error::TooManyStuckThreads { count }),
        _ => Ok(()),
    }
}

pub(super) fn add() {
    STUCK.fetch_add(1, Ordering::AcqRel);
}

pub(super) fn remove() {
    STUCK.fetch_sub(1, Ordering::AcqRel);
}
