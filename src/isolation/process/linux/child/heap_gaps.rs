//! Fills the gaps in the template's heap.
//!
//! A fork copies each page that it writes to. With no gaps to fill, its new objects lie side by
//! side, on fewer pages.

use std::{hint, iter};

use crate::allocator;

const LARGEST_BLOCK: usize = 8 << 10;
/// This many bytes of contiguous blocks come from fresh memory, so the gaps are full.
const CONTIGUOUS: usize = 8 << 10;
/// The most bytes to leak for one size of block.
const BUDGET: usize = 512 << 10;

pub(super) fn fill() {
    // The sizes are those of mimalloc's blocks: four to each doubling.
    if allocator::is_installed() {
        let next = |size: &usize| Some(size + ((1 << size.ilog2()) / 4).max(16));
        let sizes = iter::successors(Some(16), next).take_while(|size| *size <= LARGEST_BLOCK);
        allocator::uncounted(|| sizes.for_each(fill_with));
    }
}

fn fill_with(size: usize) {
    let (mut end, mut contiguous) = (0, 0);
    for _ in 0..BUDGET / size {
        let block = hint::black_box(Vec::<u8>::with_capacity(size)).leak();
        let start = block.as_ptr().addr();
        contiguous = if start == end { contiguous + size } else { 0 };
        if contiguous >= CONTIGUOUS {
            return;
        }
        end = start + size;
    }
}
