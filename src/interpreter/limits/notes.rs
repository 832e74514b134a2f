//! A number noted beside a long object that has no room for it, such as a tuple's hash.
//!
//! A note holds on to its object, so that no other can come to have its address. The memory limit
//! lets go of those that nothing else holds before it judges a run.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rustpython_vm::{AsObject, PyObject, PyObjectRef};

thread_local! {
    /// `None` on a thread where no run has begun.
    static NOTES: RefCell<Option<BTreeMap<usize, (PyObjectRef, i64)>>> = const { RefCell::new(None) };
    /// Notes to take until the next sweep.
    static CREDIT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn open() {
    NOTES.set(Some(NOTES.take().unwrap_or_default()));
}

/// Drops every note. No VM may be entered.
pub fn close() {
    drop(NOTES.take());
}

pub fn get(object: &PyObject) -> Option<i64> {
    NOTES.with_borrow(|notes| Some(notes.as_ref()?.get(&object.get_id())?.1))
}

/// Says whether the note was taken.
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
    // Freeing an object can run Python, so that waits until the notes are let go of.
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
