//! The recursion limit. The executor's calls have no RustPython frame, so RustPython's limit is
//! lowered by their number.

use std::cell::Cell;

use rustpython_vm::VirtualMachine;

thread_local! {
    /// The number of those calls: the true limit less RustPython's.
    static HIDDEN: Cell<isize> = const { Cell::new(0) };
}

#[inline(always)]
pub fn limit(vm: &VirtualMachine) -> usize {
    vm.recursion_limit.get().saturating_add_signed(HIDDEN.get())
}

pub fn set_limit(limit: usize, vm: &VirtualMachine) {
    apply(limit, HIDDEN.get(), vm);
}

#[inline]
pub fn set_hidden(calls: isize, vm: &VirtualMachine) {
    if calls != HIDDEN.get() {
        apply(limit(vm), calls, vm);
    }
}

fn apply(limit: usize, calls: isize, vm: &VirtualMachine) {
    let left = limit.saturating_sub_signed(calls);
    vm.recursion_limit.set(left);
    HIDDEN.set(limit.wrapping_sub(left) as isize);
}
