//! Attaches a number to a large object that has no field for it, such as a tuple's cached hash.
//!
//! An entry holds a reference to its object, so that no other object can reuse the address. Before
//! the memory limit is checked, the entries whose objects nothing else holds are dropped.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rustpython_vm::{AsObject, PyObject, PyObjectRef};

thread_local! {
    /// `None` on a thread where no run has begun.
    static NOTES: RefCell<Option<BTreeMap<usize, (PyObjectRef, i64)>>> = const { RefCell::new(None) };
    /// How many more entries may be added before the next [`sweep`].
    static CREDIT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn open() {
    NOTES.set(Some(NOTES.take().unwrap_or_default()));
}

/// Drops every entry. No VM may be entered.
pub fn close() {
    drop(NOTES.take());
}

pub fn get(object: &PyObject) -> Option<i64> {
    NOTES.with_borrow(|notes| Some(notes.as_ref()?.get(&object.get_id())?.1))
}

/// Returns whether the number was stored, which it is not on a thread where no run has begun.
pub fn set(object: &PyObject, number: i64) -> bool {
    let note = (object.to_owned(), number);
    let old = NOTES.with_borrow_mut(|notes| Some(notes.as_mut()?.insert(object.get_id(), note)));
    if let Some(None) = old {
        match CREDIT.get() {
            0 => sweep(),
            credit => CREDIT.set(credit - 1),
        }
    }
    old.is_some()
}

pub fn take(object: &PyObject) -> Option<i64> {
    NOTES.with_borrow_mut(|notes| Some(notes.as_mut()?.remove(&object.get_id())?.1))
}

pub fn objects() -> Vec<PyObjectRef> {
    NOTES.with_borrow(|notes| {
        notes
            .iter()
            .flatten()
            .map(|(_, note)| note.0.clone())
            .collect()
    })
}

pub(super) fn sweep() {
    // Freeing an object can run Python, so the entries are dropped after the table's borrow ends.
    let unused: Vec<_> = NOTES.with_borrow_mut(|notes| {
        let Some(notes) = notes else {
            return Vec::new();
        };
        let unused = notes
            .extract_if(.., |_, note| note.0.strong_count() == 1)
            .collect();
        CREDIT.set(notes.len() / 4);
        unused
    });
    drop(unused);
}
