//! Wraps what a graded program assigns to a class that it shares with its tests. The program may use
//! that freely, and fails once the tests do.

use rustpython_vm::{PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::Tests;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::vm::engine_local::EngineLocal;

#[derive(Debug)]
struct ReplacedMember {
    /// The class's name and the member's.
    what: String,
    value: PyObjectRef,
}

native_class!(
    ReplacedMember,
    ClassBuilder::new("replaced_member", define),
    holds | it | [&it.value]
);

pub(super) fn wrap(what: String, value: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
    ReplacedMember { what, value }.into_pyobject(vm)
}

fn value_in_use(wrapper: &PyObject, vm: &VirtualMachine) -> PyResult {
    let ReplacedMember { what, value } = &**wrapper.try_downcast_ref::<ReplacedMember>(vm)?;
    if let Some(tests) = Tests::current().filter(|tests| tests.are_comparing(vm)) {
        tests.note_change(what);
    }
    Ok(value.clone())
}

fn define(class: Members) {
    let slots = class.slots();
    slots.descr_get.store(Some(|it, owner, class, vm| {
        let value = value_in_use(it, vm)?;
        let bound = vm.call_get_descriptor_specific(&value, owner, class);
        bound.unwrap_or(Ok(value))
    }));
    // For code that looks in a class's dict.
    (slots.call).store(Some(|it, arguments, vm| {
        value_in_use(it, vm)?.call(arguments, vm)
    }));
    (slots.getattro).store(Some(|it, name, vm| {
        value_in_use(it, vm)?.get_attr(name, vm)
    }));
}
