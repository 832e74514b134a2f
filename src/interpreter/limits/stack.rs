//! Keeps native recursion inside the thread's stack.

use std::cell::Cell;

use rustpython_vm::{PyResult, VirtualMachine};

use crate::allocator::stack_position;
use crate::allowlist::Limits;

/// What is left when the allocator gives a thread up: enough to report it.
const LAST_RESERVE: usize = 1 << 20;

thread_local! {
    /// Below this address a checkpoint raises `RecursionError`.
    static FLOOR: Cell<usize> = const { Cell::new(0) };
    /// Below this one the stack is about to overflow.
    static BOTTOM: Cell<usize> = const { Cell::new(0) };
}

/// The stack that checked recursion may use. A Python call made from native code takes the most.
fn budget(limits: &Limits) -> usize {
    (2 << 20) + (12 << 10) * limits.max_recursion as usize
}

/// Freeing a chain of objects recurses with no check, and takes about as much stack as the chain
/// takes heap. So the stack has room for all that a run can allocate.
pub(in crate::interpreter) fn size(limits: &Limits) -> usize {
    const MAX_CHAIN: u64 = 1 << 30;
    let chain = limits
        .max_memory
        .saturating_mul(2)
        .clamp(128 << 20, MAX_CHAIN);
    budget(limits) + chain as usize + LAST_RESERVE
}

/// Records where the stack ends. The thread has [`size`], and has used little of it.
pub(in crate::interpreter) fn note_thread(limits: &Limits) {
    BOTTOM.set(stack_position().saturating_sub(size(limits) - LAST_RESERVE));
}

pub(super) fn bottom() -> usize {
    BOTTOM.get()
}

pub(super) fn arm(limits: &Limits) {
    FLOOR.set(stack_position().saturating_sub(budget(limits)));
}

#[inline(always)]
pub(super) fn check(vm: &VirtualMachine) -> PyResult<()> {
    match stack_position() < FLOOR.get() {
        true => Err(vm.new_recursion_error("maximum recursion depth exceeded")),
        false => Ok(()),
    }
}
