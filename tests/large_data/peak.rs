//! An allocator that records the process's peak memory.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// Both are counted from the last [`start`].
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

pub fn start() {
    HELD.store(0, Relaxed);
    PEAK.store(0, Relaxed);
}

pub fn since_start() -> u64 {
    PEAK.load(Relaxed) as u64
}

fn record(freed: usize, taken: usize) {
    let growth = taken.next_multiple_of(16) as isize - freed.next_multiple_of(16) as isize;
    // What earlier runs left may be freed at any time, and must not hide this one's growth.
    let add = |held: isize| (held + growth).max(0);
    let held = add(HELD.update(Relaxed, Relaxed, add));
    if held > PEAK.load(Relaxed) {
        PEAK.store(held, Relaxed);
    }
}

pub struct PeakAllocator;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for PeakAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also `System`'s.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also `System`'s.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(layout.size(), 0);
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also `System`'s.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        record(layout.size(), new_size);
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also `System`'s.
        unsafe { System.realloc(block, layout, new_size) }
    }
}
