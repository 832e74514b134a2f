//! Attaches a number to a large object that has no field for it, such as a tuple's cached hash.
//!
//! An entry holds a reference to its object, so that no other object can reuse the address. Before
//! the memory limit is checked, the entries whose objects nothing else holds are dropped.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rustpython_vm::{AsObject, PyObject, PyObjectRef};

thread_local! {
    /// `None` on a thread where no run has begun.
    static TABLE: RefCell<Option<BTreeMap<usize, (PyObjectRef, i64)>>> = const { RefCell::new(None) };
    /// How many more entries may be added before the next [`sweep`].
    static INSERTS_UNTIL_SWEEP: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn open() {
    TABLE.set(Some(TABLE.take().unwrap_or_default()));
}

/// Drops every entry. No VM may be entered.
pub fn close() {
    drop(TABLE.take());
}

pub fn get(object: &PyObject) -> Option<i64> {
    TABLE.with_borrow(|table| Some(table.as_ref()?.get(&object.get_id())?.1))
}

/// Returns whether the number was stored, which it is not on a thread where no run has begun.
pub fn set(object: &PyObject, number: i64) -> bool {
    let entry = (object.to_owned(), number);
    let old = TABLE.with_borrow_mut(|table| Some(table.as_mut()?.insert(object.get_id(), entry)));
    if let Some(None) = old {
        match INSERTS_UNTIL_SWEEP.get() {
            0 => sweep(),
            left => INSERTS_UNTIL_SWEEP.set(left - 1),
        }
    }
    old.is_some()
}

pub fn take(object: &PyObject) -> Option<i64> {
    TABLE.with_borrow_mut(|table| Some(table.as_mut()?.remove(&object.get_id())?.1))
}

pub fn objects() -> Vec<PyObjectRef> {
    TABLE.with_borrow(|table| {
        table
            .iter()
            .flatten()
            .map(|(_, entry)| entry.0.clone())
            .collect()
    })
}

pub(super) fn sweep() {
    // Freeing an object can run Python, so the entries are dropped after the table's borrow ends.
    let unused: Vec<_> = TABLE.with_borrow_mut(|table| {
        let Some(table) = table else {
            return Vec::new();
        };
        let unused = table
            .extract_if(.., |_, entry| entry.0.strong_count() == 1)
            .collect();
        INSERTS_UNTIL_SWEEP.set(table.len() / 4);
        unused
    });
    drop(unused);
}
