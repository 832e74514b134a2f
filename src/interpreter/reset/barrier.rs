//! A write barrier on native setters, which can store a value where the snapshot does not look.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::wrappers::slot_wrapper;

thread_local! {
    /// The ids of the objects that outlive a run.
    static WATCHED: RefCell<HashSet<usize>> = RefCell::default();
    static WAS_WRITTEN: Cell<bool> = const { Cell::new(false) };
}

slot_wrapper!(set, few, |descriptor: &PyObject, owner: PyObjectRef, value: PySetterValue; vm| -> () {
    record_write(&owner)
});

pub(super) fn watch(objects: HashSet<usize>) {
    WATCHED.set(objects);
    WAS_WRITTEN.set(false);
}

/// Whether a watched object was written to since the last call. The engine then cannot be reset.
pub(super) fn take_was_written() -> bool {
    WAS_WRITTEN.take()
}

fn record_write(owner: &PyObject) {
    if Library::current().is_some()
        && WATCHED.with_borrow(|watched| watched.contains(&owner.get_id()))
    {
        WAS_WRITTEN.set(true);
    }
}
