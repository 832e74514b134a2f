//! Keeps a run's open files alive while a halt unwinds it. Their finalizers would fail then, and
//! so neither flush nor close them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustpython_vm::builtins::PyWeak;
use rustpython_vm::{PyObjectRef, PyRef};

thread_local! {
    /// By descriptor, so that there are only so many.
    static LINKS: RefCell<BTreeMap<u16, PyRef<PyWeak>>> = RefCell::default();
    static HELD: RefCell<Vec<PyObjectRef>> = RefCell::default();
}

pub fn add(descriptor: u16, link: PyRef<PyWeak>) {
    drop(LINKS.with_borrow_mut(|links| links.insert(descriptor, link)));
}

pub(super) fn hold() {
    if HELD.with_borrow(Vec::is_empty) {
        let upgrade = |links: &BTreeMap<_, PyRef<PyWeak>>| {
            links.values().filter_map(|link| link.upgrade()).collect()
        };
        HELD.set(LINKS.with_borrow(upgrade));
    }
}

/// Returns whether any file was held.
pub(super) fn release() -> bool {
    !HELD.take().is_empty()
}

pub fn forget_all() {
    LINKS.take();
}
