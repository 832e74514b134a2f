//! What the library has to do when a run ends, such as flushing its files.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

thread_local! {
    static HOOKS: RefCell<BTreeMap<u8, PyObjectRef>> = RefCell::default();
}

/// Registers `hook` for the end of this run and of the session's later ones. Hooks run in the order
/// of `rank`, and one replaces any other of its rank.
pub(super) fn at_end(rank: u8, hook: PyObjectRef) {
    drop(HOOKS.with_borrow_mut(|hooks| hooks.insert(rank, hook)));
}

/// Calls every hook, even one that an earlier one has added, and returns the first error.
pub fn call_all(vm: &VirtualMachine) -> PyResult<()> {
    let (mut result, mut lowest) = (Ok(()), 0);
    let next = |lowest: u8| {
        HOOKS.with_borrow(|hooks| {
            hooks
                .range(lowest..u8::MAX)
                .next()
                .map(|(rank, hook)| (*rank, hook.clone()))
        })
    };
    while let Some((rank, hook)) = next(lowest) {
        result = result.and(hook.call((), vm).map(drop));
        lowest = rank + 1;
    }
    result
}

pub fn forget_all() {
    HOOKS.take();
}
