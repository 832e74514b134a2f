//! Python strings as Rust text.

use rustpython_vm::builtins::{PyDict, PyStr};
use rustpython_vm::{Py, PyObject, VirtualMachine};

/// A string's text, with U+FFFD for each lone surrogate.
pub fn lossy(string: &Py<PyStr>) -> String {
    string.as_wtf8().to_string_lossy().into_owned()
}

pub fn of(object: &PyObject) -> Option<String> {
    object.downcast_ref::<PyStr>().map(lossy)
}

pub fn item(dict: &Py<PyDict>, key: &str, vm: &VirtualMachine) -> Option<String> {
    of(&*dict.get_item_opt(key, vm).ok()??)
}
