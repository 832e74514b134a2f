//! Refuses an operation whose result would not fit, before it starts.
//!
//! One native call can fill gigabytes with no instruction in between. The allocator would catch
//! that, but only by abandoning the thread, and it may not be installed. `tests/large_data` finds
//! the calls that need a check.

pub mod calls;
pub mod chunked;
pub mod json;
pub mod operators;
pub mod source;
pub mod splitting;

use rustpython_vm::{PyResult, VirtualMachine};

use super::memory::reserve;

/// Reserves capacity for `more` items, if the limit allows. A long buffer grows by an eighth, where
/// `Vec` would double it.
#[inline]
pub fn make_room<T>(buffer: &mut Vec<T>, more: usize, vm: &VirtualMachine) -> PyResult<()> {
    const SHORT: usize = 1 << 16;
    let length = buffer.len();
    if more > buffer.capacity() - length {
        let more = more.max(length.clamp(16, SHORT)).max(length / 8);
        reserve(more.saturating_mul(size_of::<T>()) as u64, vm)?;
        buffer
            .try_reserve_exact(more)
            .map_err(|_| vm.no_memory_error())?;
    }
    Ok(())
}

pub fn append<T: Copy>(buffer: &mut Vec<T>, items: &[T], vm: &VirtualMachine) -> PyResult<()> {
    make_room(buffer, items.len(), vm)?;
    buffer.extend_from_slice(items);
    Ok(())
}
