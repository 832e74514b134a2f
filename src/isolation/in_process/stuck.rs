//! The threads that are still in a native call after their run has ended, and the cap on them.
//!
//! Such a thread is *late* at first, since any call over much data can outlast a deadline. Only one
//! that goes on far longer is *stuck*. Late threads make new runs wait, and stuck ones refuse them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::PerProcess;

const MAX_THREADS: usize = 16;
/// After this much wall-clock time a late thread is stuck, whatever its processor time.
pub(super) const MAX_LATENESS: Duration = Duration::from_secs(30);

static STUCK: PerProcess<AtomicUsize> = PerProcess::new();
static LATE: PerProcess<AtomicUsize> = PerProcess::new();

/// The processor time in which an ordinary call gets through all the data that a run can hold.
pub(super) fn time_to_finish(max_memory: u64) -> Duration {
    const BYTES_PER_SECOND: f64 = (32 << 20) as f64;
    Duration::from_secs_f64(max_memory as f64 / BYTES_PER_SECOND).max(Duration::from_millis(250))
}

/// Whether a run may start now.
pub(super) fn has_room() -> Result<bool, Error> {
    let late = LATE.get().load(Ordering::Acquire);
    match STUCK.get().load(Ordering::Acquire) {
        count @ MAX_THREADS.. => Err(Error::TooManyStuckThreads { count }),
        count => Ok(count + late < MAX_THREADS),
    }
}

/// `false` if `cancel` fired first.
pub(super) fn wait_for_room(cancel: &CancelHandle) -> Result<bool, Error> {
    while !has_room()? {
        if cancel.is_cancelled() {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// Counts one thread until it is dropped.
pub(super) struct CountGuard(&'static AtomicUsize);

impl CountGuard {
    pub fn late() -> Self {
        Self::increment(LATE.get())
    }

    pub fn stuck() -> Self {
        Self::increment(STUCK.get())
    }

    fn increment(count: &'static AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::AcqRel);
        Self(count)
    }
}

impl Drop for CountGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}

/// Counts a thread as stuck for the rest of the process.
pub(super) fn add_permanently() {
    std::mem::forget(CountGuard::stuck());
}
