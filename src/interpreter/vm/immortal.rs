//! Turns off reference counting for the library's objects, in a process that will only ever fork.
//!
//! A count that changes dirties its page, and each dirty page costs a fork a fault and a copy.

use std::collections::HashSet;

use rustpython_vm::builtins::PyCode;
use rustpython_vm::{AsObject, PyObjectRef, VirtualMachine};

use super::ownership::code_of;

pub fn make_immortal(root: PyObjectRef, vm: &VirtualMachine) {
    let mut seen = HashSet::new();
    let mut pending = vec![root];
    while let Some(object) = pending.pop() {
        if !seen.insert(object.get_id()) {
            continue;
        }
        object.make_immortal();
        pending.extend(object.gc_get_referents());
        if let Some(code) = object.downcast_ref::<PyCode>() {
            pending.extend(
                code.constants
                    .iter()
                    .map(|constant| constant.as_object().to_owned()),
            );
        } else if let Some(code) = code_of(&object, vm) {
            pending.push(code);
        }
    }
}
