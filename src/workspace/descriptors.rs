//! Bounds the descriptors that all the snippets of this process hold, so that it has some left.

use std::sync::atomic::{AtomicU64, Ordering};

use super::disk;
use crate::file_ops::Errno;

/// A run or session that has fewer files open than this can draw on a reserve, so that those which
/// hoard files do not stop the others.
const FEW_FILES: usize = 4;

static HELD: AtomicU64 = AtomicU64::new(0);

/// The right to hold one descriptor, until it is dropped.
pub struct DescriptorPermit(());

impl DescriptorPermit {
    /// For a run or session that has `open_files` already.
    pub fn take(open_files: usize) -> Result<Self, Errno> {
        let share = if open_files < FEW_FILES { 2 } else { 4 };
        let most = disk::descriptor_limit() / share;
        // If there is no room, dropping it gives the count back.
        let (held, permit) = (HELD.fetch_add(1, Ordering::Relaxed), Self(()));
        (held < most).then_some(permit).ok_or(Errno::TooManyOpen)
    }
}

impl Drop for DescriptorPermit {
    fn drop(&mut self) {
        HELD.fetch_sub(1, Ordering::Relaxed);
    }
}
