//! The counting allocator, and the per-thread meter that it feeds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use mimalloc::MiMalloc;

/// A global allocator that lets in-process runs count their memory.
///
/// It is mimalloc with a counter for each thread. Threads that run no snippet are never limited.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();
/// ```
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Allocator;

impl Allocator {
    /// The allocator, for a `#[global_allocator]` static.
    pub const fn new() -> Self {
        Self
    }
}

/// From this size on a block goes to the system, which grows it without a copy and takes it back
/// at once. That keeps the resident size close to the count.
const LARGE_BLOCK: usize = 4 << 20;

/// Called before an allocation that passes the alarm or comes from too deep a stack. It runs with
/// the meter silenced, must not unwind, and need not return.
pub(crate) type Alarm = fn(Trip);

/// Why an [`Alarm`] was called.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trip {
    Memory,
    Stack,
}

/// What one thread has allocated, less what it has freed.
struct Meter {
    used: Cell<isize>,
    alarm_above: Cell<isize>,
    stack_floor: Cell<usize>,
    alarm: Cell<Option<Alarm>>,
}

thread_local! {
    // No destructor and no lazy start, so the allocator can use it at any time.
    static METER: Meter = const {
        Meter {
            used: Cell::new(0),
            alarm_above: Cell::new(isize::MAX),
            stack_floor: Cell::new(0),
            alarm: Cell::new(None),
        }
    };
}

/// Whether [`Allocator`] is this program's global allocator.
pub(crate) fn is_installed() -> bool {
    let before = used();
    let probe = std::hint::black_box(Box::new(0_u64));
    let counted = used() != before;
    drop(probe);
    counted
}

/// This thread's count, in bytes.
pub(crate) fn used() -> isize {
    METER.with(|meter| meter.used.get())
}

pub(crate) fn set_used(bytes: isize) {
    METER.with(|meter| meter.used.set(bytes));
}

pub(crate) fn set_alarm_above(bytes: isize) {
    METER.with(|meter| meter.alarm_above.set(bytes));
}

pub(crate) fn set_alarm(alarm: Option<Alarm>, stack_floor: usize) {
    METER.with(|meter| {
        meter.alarm.set(alarm);
        meter.stack_floor.set(stack_floor);
    });
}

/// Runs `work` without an alarm. What it allocates and frees still counts.
pub(crate) fn silenced<T>(work: impl FnOnce() -> T) -> T {
    let alarm = METER.with(|meter| meter.alarm.take());
    let result = work();
    METER.with(|meter| meter.alarm.set(alarm));
    result
}

/// Runs `work` off the meter, for memory that another thread frees or has allocated.
pub(crate) fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let before = used();
    let result = silenced(work);
    set_used(before);
    result
}

/// An address in the caller's stack frame. Stacks grow downwards on every platform we build for.
#[inline(always)]
pub(crate) fn stack_position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

#[inline(always)]
fn count_growth(bytes: isize) {
    METER.with(|meter| {
        let used = meter.used.get().saturating_add(bytes);
        meter.used.set(used);
        if used > meter.alarm_above.get() {
            sound_alarm(Trip::Memory);
        } else if stack_position() < meter.stack_floor.get() {
            sound_alarm(Trip::Stack);
        }
    });
}

#[cold]
fn sound_alarm(trip: Trip) {
    if let Some(alarm) = METER.with(|meter| meter.alarm.get()) {
        silenced(|| alarm(trip));
    }
}

/// Blocks come in steps of 16 bytes, so a million tiny ones cost more than they ask for.
#[inline(always)]
fn cost(size: usize) -> isize {
    (size.wrapping_add(15) & !15).min(isize::MAX as usize) as isize
}

// SAFETY: each block is freed or resized by the allocator that made it, since that is chosen by the
// block's size, which callers must pass back unchanged. Counting never unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_growth(cost(layout.size()));
        // SAFETY: the caller's promises about `layout` are passed on.
        unsafe {
            if layout.size() < LARGE_BLOCK {
                MiMalloc.alloc(layout)
            } else {
                System.alloc(layout)
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count_growth(cost(layout.size()));
        // SAFETY: the caller's promises about `layout` are passed on.
        unsafe {
            if layout.size() < LARGE_BLOCK {
                MiMalloc.alloc_zeroed(layout)
            } else {
                System.alloc_zeroed(layout)
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        set_used(used().wrapping_sub(cost(layout.size())));
        // SAFETY: the size picks the allocator that `alloc` picked.
        unsafe {
            if layout.size() < LARGE_BLOCK {
                MiMalloc.dealloc(block, layout);
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let is_large = layout.size() >= LARGE_BLOCK;
        if is_large != (new_size >= LARGE_BLOCK) {
            // SAFETY: the caller promises that `new_size` suits the alignment. The copy stays
            // inside both blocks, and the old one is freed only once it has been moved.
            return unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                    self.dealloc(block, layout);
                }
                moved
            };
        }
        count_growth(cost(new_size) - cost(layout.size()));
        // SAFETY: both sizes belong to the allocator that made the block.
        unsafe {
            if is_large {
                System.realloc(block, layout, new_size)
            } else {
                MiMalloc.realloc(block, layout, new_size)
            }
        }
    }
}
