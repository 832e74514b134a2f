//! Gives common errors CPython's messages.

pub mod calls;
pub mod spelling;
pub mod wording;

use rustpython_vm::builtins::{PyBaseException, PyStr};
use rustpython_vm::{AsObject, Py, VirtualMachine};

use crate::interpreter::vm::text;

/// An exception's only argument, if that is a string of at most 1 MiB.
pub fn of(error: &Py<PyBaseException>) -> Option<String> {
    const LONGEST: usize = 1 << 20;
    let arguments = error.args();
    let [message] = arguments.as_slice() else {
        return None;
    };
    let message = message.downcast_ref::<PyStr>()?;
    (message.as_bytes().len() <= LONGEST).then(|| text::lossy(message))
}

/// The message of an exception that native code has just raised, and no Python code has seen.
pub fn of_fresh(error: &Py<PyBaseException>) -> Option<String> {
    error.traceback().is_none().then(|| of(error))?
}

pub fn replace(error: &Py<PyBaseException>, message: String, vm: &VirtualMachine) {
    // This can fail only for a snippet's own subclass.
    let _ = error
        .as_object()
        .set_attr("args", vm.new_tuple((message,)), vm);
}

/// What stands for each `{}` of `pattern`, if `message` has its form.
pub fn parts<'a>(pattern: &str, message: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, pattern)) = pattern.split_once("{}") else {
        return (pattern == message).then(Vec::new);
    };
    let (pattern, end) = pattern.rsplit_once("{}").unwrap_or(("", pattern));
    let mut rest = message.strip_prefix(start)?.strip_suffix(end)?;
    let mut found = Vec::new();
    for separator in pattern.split("{}").filter(|it| !it.is_empty()) {
        let (part, after) = rest.split_once(separator)?;
        found.push(part);
        rest = after;
    }
    found.push(rest);
    Some(found)
}
