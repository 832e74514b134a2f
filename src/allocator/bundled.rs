//! The allocator that [`Allocator`](super::Allocator) wraps, unless the program brings its own.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// From this size on a block goes to the system, which grows it without a copy and takes it back
/// at once. That keeps the resident size close to the count.
const LARGE_BLOCK: usize = 4 << 20;

/// mimalloc for small blocks, and the system for large ones.
#[derive(Debug)]
pub struct Bundled;

macro_rules! by_size {
    ($size:expr, $method:ident($($argument:expr),*)) => {
        match $size < LARGE_BLOCK {
            true => MiMalloc.$method($($argument),*),
            false => System.$method($($argument),*),
        }
    };
}

// SAFETY: each block is freed or resized by the allocator that made it, since that is chosen by the
// block's size, which callers must pass back unchanged.
unsafe impl GlobalAlloc for Bundled {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about `layout` are passed on.
        unsafe { by_size!(layout.size(), alloc(layout)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about `layout` are passed on.
        unsafe { by_size!(layout.size(), alloc_zeroed(layout)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the size picks the allocator that `alloc` picked.
        unsafe { by_size!(layout.size(), dealloc(block, layout)) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if (layout.size() < LARGE_BLOCK) == (new_size < LARGE_BLOCK) {
            // SAFETY: both sizes belong to the allocator that made the block.
            return unsafe { by_size!(new_size, realloc(block, layout, new_size)) };
        }
        // SAFETY: the caller promises that `new_size` suits the alignment. The copy stays inside
        // both blocks, and the old one is freed only once it has been moved.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// mimalloc's first reservation is a gigabyte. Under `ulimit -v` that can leave no room for an
/// engine's stack, so there it takes its address space in small steps.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the function needs nothing that `main` sets up.
#[unsafe(link_section = ".init_array")]
static SPARE_ADDRESS_SPACE: extern "C" fn() = {
    extern "C" fn before_main() {
        const STEP_IN_KIB: std::ffi::c_long = 32 << 10;
        if is_address_space_limited() {
            // SAFETY: it stores a number, and no thread of ours has started yet.
            unsafe {
                libmimalloc_sys::mi_option_set(
                    libmimalloc_sys::mi_option_arena_reserve,
                    STEP_IN_KIB,
                )
            };
        }
    }
    before_main
};

/// Limits glibc to one malloc arena under `ulimit -v`. It reserves 64 MiB for each thread that
/// calls `malloc`, which can leave no room for an engine's stack. The setting is process-wide, so
/// only the command makes it.
#[cfg(feature = "cli")]
pub fn share_one_arena_if_limited() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if is_address_space_limited() {
        // SAFETY: it stores a number, under glibc's own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

#[cfg(target_os = "linux")]
fn is_address_space_limited() -> bool {
    use rustix::process::{Resource, getrlimit};
    getrlimit(Resource::As).current.is_some()
}
