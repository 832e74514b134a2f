//! The count of threads that were given up in a native call, and its cap.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Error;
use crate::forks::PerProcess;

const MAX_STUCK: usize = 16;

static STUCK: PerProcess<AtomicUsize> = PerProcess::new();

pub(super) fn require_room() -> Result<(), Error> {
    match STUCK.get().load(Ordering::Acquire) {
        count @ MAX_STUCK.. => Err(Error::TooManyStuckThreads { count }),
        _ => Ok(()),
    }
}

pub(super) fn add() {
    STUCK.get().fetch_add(1, Ordering::AcqRel);
}

pub(super) fn remove() {
    STUCK.get().fetch_sub(1, Ordering::AcqRel);
}
