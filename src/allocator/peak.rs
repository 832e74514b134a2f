//! The highest count of a thread's memory, which other threads can read.

use std::ptr;
use std::sync::atomic::{AtomicIsize, Ordering};

use super::meter;

/// Atomic, since a thread that is stuck in a native call cannot be asked.
#[derive(Default)]
pub struct PeakGauge(AtomicIsize);

impl PeakGauge {
    /// Follows the calling thread's count through `work`, from what the thread holds now.
    pub fn follow<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Detach;
        impl Drop for Detach {
            fn drop(&mut self) {
                // SAFETY: null is always allowed.
                unsafe { meter::set_peak_gauge(ptr::null()) };
            }
        }
        meter::collect_refunds();
        self.0.store(meter::used(), Ordering::Relaxed);
        let _detach = Detach;
        // SAFETY: `self` is borrowed until `_detach` is dropped.
        unsafe { meter::set_peak_gauge(&self.0) };
        let result = work();
        meter::update_coarse_count();
        result
    }

    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed).try_into().unwrap_or(0)
    }
}
