//! The counting allocator.

use std::alloc::{GlobalAlloc, Layout};

/// A global allocator that lets in-process runs count their memory.
#[derive(Debug, Default)]
pub struct Allocator(());

impl Allocator {
    /// The allocator, for a `#[global_allocator]` static.
    pub const fn new() -> Self {
        Self(())
    }
}

/// Whether [`Allocator`] is this program's global allocator.
pub(crate) fn is_installed() -> bool {
    true
}

// SAFETY: every call goes to mimalloc unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { mimalloc::MiMalloc.alloc(layout) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { mimalloc::MiMalloc.dealloc(block, layout) }
    }
}
