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
    let open =
        LINKS.with_borrow(|links| Vec::from_iter(links.values().filter_map(|it| it.upgrade())));
    HELD.with_borrow_mut(|held| held.extend(open));
}

pub(super) fn release() {
    HELD.take();
}

pub fn forget_all() {
    LINKS.take();
}
