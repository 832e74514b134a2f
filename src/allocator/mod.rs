//! The counting allocator.

#![allow(unsafe_code)]

mod bundled;
mod meter;
mod peak;
mod resident;

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;

use bundled::Bundled;
#[cfg(feature = "cli")]
pub(crate) use bundled::share_one_arena_if_limited;
use meter::Account;
pub(crate) use meter::{
    AlarmCause, collect_refunds, count_coarsely_if_absent, is_installed, open_account,
    recount_coarsely, set_alarm, set_alarm_above, stack_position, uncounted, update_coarse_count,
    used, without_alarm,
};
pub(crate) use peak::PeakGauge;

/// A global allocator that lets in-process runs count their memory.
///
/// It adds four bytes to each block, which name the run that was charged for it. Threads that run
/// no snippet are never charged or limited.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Allocator<A = Bundled>(A);

impl Allocator {
    /// The counter around mimalloc, for a `#[global_allocator]` static.
    pub const fn new() -> Self {
        Self(Bundled)
    }
}

impl Default for Allocator {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: GlobalAlloc> Allocator<A> {
    /// The counter around an allocator of your own.
    ///
    /// ```
    /// use std::alloc::System;
    ///
    /// use snipbox::{Allocator, Limit, Sandbox};
    ///
    /// #[global_allocator]
    /// static ALLOCATOR: Allocator<System> = Allocator::around(System);
    ///
    /// # fn main() -> Result<(), snipbox::Error> {
    /// let sandbox = Sandbox::builder().max_memory(8 << 20).build()?;
    /// let outcome = sandbox.run("[[n] for n in range(10**6)]\nNone")?;
    /// assert_eq!(outcome.limit(), Some(Limit::MaxMemory));
    /// # Ok(())
    /// # }
    /// ```
    pub const fn around(inner: A) -> Self {
        Self(inner)
    }
}

/// The layout of a block of `size` bytes followed by its tag, an [`Account`].
#[inline(always)]
fn padded(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size.wrapping_add(size_of::<Account>()), align).ok()
}

/// Charges for a new block of `size` bytes, gets it from `make`, and tags it with the account.
///
/// # Safety
///
/// `make` must return null, or a block of the layout that it is given.
#[inline(always)]
unsafe fn alloc_tagged(size: usize, align: usize, make: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let Some(layout) = padded(size, align) else {
        return ptr::null_mut();
    };
    let account = meter::charge(size);
    let block = make(layout);
    if block.is_null() {
        meter::credit(account, size);
    } else {
        // SAFETY: the padding lies inside the block.
        unsafe { block.add(size).cast::<Account>().write_unaligned(account) };
        meter::note_peak();
    }
    block
}

/// The account and the padded layout of a block.
///
/// # Safety
///
/// `block` must be live, and have come from [`alloc_tagged`] with this layout.
#[inline(always)]
unsafe fn read_tag(block: *mut u8, layout: Layout) -> (Account, Layout) {
    // SAFETY: `alloc_tagged` wrote the account there, and found the padded layout valid.
    unsafe {
        let account = block.add(layout.size()).cast::<Account>().read_unaligned();
        let size = layout.size() + size_of::<Account>();
        (
            account,
            Layout::from_size_align_unchecked(size, layout.align()),
        )
    }
}

// SAFETY: each block goes back to the inner allocator with the padded layout that it was made
// with, and callers never see the padding. Counting never unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a padded layout is never empty.
        unsafe { alloc_tagged(layout.size(), layout.align(), |padded| self.0.alloc(padded)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a padded layout is never empty.
        unsafe {
            alloc_tagged(layout.size(), layout.align(), |padded| {
                self.0.alloc_zeroed(padded)
            })
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises that the block is ours, with this layout.
        unsafe {
            let (account, padded) = read_tag(block, layout);
            meter::credit(account, layout.size());
            self.0.dealloc(block, padded);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the block is ours, with this layout.
        unsafe {
            let (account, old) = read_tag(block, layout);
            meter::credit(account, layout.size());
            let resize = |new: Layout| self.0.realloc(block, old, new.size());
            let resized = alloc_tagged(new_size, layout.align(), resize);
            if resized.is_null() {
                let account = meter::undo_credit(layout.size());
                block
                    .add(layout.size())
                    .cast::<Account>()
                    .write_unaligned(account);
            }
            resized
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALLOCATOR: Allocator = Allocator::new();
    const KIB: Layout = Layout::new::<[u8; 1024]>();

    #[test]
    fn a_block_is_credited_only_to_whoever_was_charged() {
        // SAFETY: each block is freed once, with the layout that it has then.
        unsafe {
            open_account();
            let earlier = ALLOCATOR.alloc(KIB);
            open_account();
            let free = uncounted(|| ALLOCATOR.alloc(KIB));
            let own = ALLOCATOR.alloc_zeroed(KIB);
            assert_eq!(used(), 1024);
            ALLOCATOR.dealloc(earlier, KIB);
            assert_eq!(used(), 1024);
            let grown = ALLOCATOR.realloc(free, KIB, 8 << 20);
            assert_eq!(used(), 1024 + (8 << 20));
            assert!(ALLOCATOR.realloc(own, KIB, 1 << 62).is_null());
            ALLOCATOR.dealloc(grown, Layout::new::<[u8; 8 << 20]>());
            assert_eq!(used(), 1024);
            uncounted(|| ALLOCATOR.dealloc(own, KIB));
            assert_eq!(used(), 0);

            let sent = ALLOCATOR.alloc(KIB).expose_provenance();
            collect_refunds();
            let free = move || ALLOCATOR.dealloc(ptr::with_exposed_provenance_mut(sent), KIB);
            std::thread::spawn(free).join().unwrap();
            collect_refunds();
            assert_eq!(used(), 0);
        }
    }

    #[test]
    fn the_peak_covers_what_was_held_and_not_what_was_refused() {
        let gauge = PeakGauge::default();
        open_account();
        // SAFETY: each block is freed once, with its layout.
        unsafe {
            let held = ALLOCATOR.alloc(KIB);
            gauge.follow(|| {
                ALLOCATOR.dealloc(ALLOCATOR.alloc(KIB), KIB);
                assert!(ALLOCATOR.realloc(held, KIB, 1 << 62).is_null());
            });
            assert_eq!(gauge.bytes(), 2048);
            gauge.follow(|| ALLOCATOR.dealloc(held, KIB));
            assert_eq!(gauge.bytes(), 1024);
        }
    }
}
