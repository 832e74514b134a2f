//! Fills the gaps in the template's heap.
//!
//! A fork copies each page that it writes to. With no gaps to fill, its new objects lie side by
//! side, on fewer pages.

use std::{hint, iter};

use crate::allocator;

const LARGEST_BLOCK: usize = 8 << 10;
/// Blocks that follow one another for this long come from unused memory.
const STRETCH: usize = 8 << 10;
/// The most that is taken in blocks of one size.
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
    let (mut end, mut stretch) = (0, 0);
    for _ in 0..BUDGET / size {
        let block = hint::black_box(Vec::<u8>::with_capacity(size)).leak();
        let start = block.as_ptr().addr();
        stretch = if start == end { stretch + size } else { 0 };
        if stretch >= STRETCH {
            return;
        }
        end = start + size;
    }
}
