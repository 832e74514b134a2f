//! Keeps native recursion inside the thread's stack.
//!
//! An engine's stack has two parts. Recursion that we or RustPython check raises `RecursionError`
//! at the end of the first, the *checked* part. Freeing a chain of objects recurses with no check
//! at all, and takes about as much stack as the chain takes heap: the second part, the *reserve*,
//! is for that.

use std::cell::Cell;
use std::io;

use rustpython_vm::{PyResult, VirtualMachine};

use crate::allocator::stack_position;
use crate::config::Limits;

/// Room for the code that runs after a check has passed or failed.
const MARGIN: usize = 1 << 20;

thread_local! {
    /// Below this address a checkpoint raises `RecursionError`.
    static LIMIT: Cell<usize> = const { Cell::new(0) };
    /// Below this address the stack is about to overflow.
    static BOTTOM: Cell<usize> = const { Cell::new(0) };
}

/// The sizes of the stack that an engine needs under given limits. Nearly all of it is never
/// touched.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    checked: usize,
    reserve: usize,
}

impl Stack {
    pub fn new(limits: &Limits) -> Self {
        // The most stack is taken by a Python call made from native code, above all in a debug
        // build.
        const PER_CALL: usize = if cfg!(debug_assertions) {
            64 << 10
        } else {
            12 << 10
        };
        Self {
            checked: 4 * MARGIN + PER_CALL * limits.max_recursion as usize,
            reserve: limits
                .max_memory
                .saturating_mul(2)
                .clamp(128 << 20, 1 << 30)
                .next_power_of_two() as usize,
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self.checked >= other.checked && self.reserve >= other.reserve
    }

    /// Runs `work` on a new, detached thread that has this stack.
    pub fn spawn(self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        super::thread::spawn(self.checked + MARGIN, self.reserve, move || {
            BOTTOM.set(stack_position().saturating_sub(self.checked + self.reserve));
            work();
        })
    }
}

pub fn bottom() -> usize {
    BOTTOM.get()
}

/// Tests a range of addresses, since the parser moves to a stack of its own when ours runs low, and
/// that may lie anywhere.
pub fn is_about_to_overflow() -> bool {
    (1..MARGIN).contains(&BOTTOM.get().wrapping_sub(stack_position()))
}

pub fn arm(limits: &Limits) {
    LIMIT.set(stack_position().saturating_sub(Stack::new(limits).checked));
}

#[inline(always)]
pub fn check(vm: &VirtualMachine) -> PyResult<()> {
    require_above(LIMIT.get(), vm)
}

/// Like [`check`], but raises only well past the depth at which that would.
#[inline(always)]
pub fn check_with_slack(vm: &VirtualMachine) -> PyResult<()> {
    require_above(LIMIT.get().saturating_sub(2 * MARGIN), vm)
}

#[inline(always)]
fn require_above(limit: usize, vm: &VirtualMachine) -> PyResult<()> {
    match stack_position() < limit {
        true => Err(vm.new_recursion_error("maximum recursion depth exceeded")),
        false => Ok(()),
    }
}
