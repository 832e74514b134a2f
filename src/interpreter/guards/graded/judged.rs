//! Wraps a method of the program's that could decide a comparison. The program gets the method
//! itself, and the tests get `harness/python/_harness/comparisons.py`'s judge.

use rustpython_vm::builtins::{PyBoundMethod, PyStr, PyStrInterned};
use rustpython_vm::{Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::Tests;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::vm::engine_local::EngineLocal;

#[derive(Debug)]
struct JudgedMethod {
    name: &'static PyStrInterned,
    method: PyObjectRef,
}

native_class!(
    JudgedMethod,
    ClassBuilder::new("judged_method", define),
    holds | it | [&it.method]
);

impl Tests {
    pub(super) fn judges(&self, name: &Py<PyStr>) -> bool {
        self.judged
            .iter()
            .any(|it| it.as_bytes() == name.as_bytes())
    }
}

/// `None` stays, since that is how a class says that it lacks a method.
pub fn wrap(name: &Py<PyStr>, method: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
    if vm.is_none(&method) {
        return method;
    }
    let inner = method
        .downcast_ref::<JudgedMethod>()
        .map(|it| it.method.clone());
    let wrapper = JudgedMethod {
        name: vm.ctx.intern_str(name.as_wtf8()),
        method: inner.unwrap_or(method),
    };
    wrapper.into_pyobject(vm)
}

fn method_of(wrapper: &PyObject, vm: &VirtualMachine) -> PyResult {
    Ok(wrapper.try_downcast_ref::<JudgedMethod>(vm)?.method.clone())
}

fn define(class: Members) {
    let slots = class.slots();
    slots.descr_get.store(Some(bind));
    // For code that looks in a class's dict, as `abc` and `dataclasses` do.
    (slots.call).store(Some(|it, arguments, vm| {
        method_of(it, vm)?.call(arguments, vm)
    }));
    slots
        .getattro
        .store(Some(|it, name, vm| match name.as_bytes() {
            b"__wrapped__" => method_of(it, vm),
            _ => method_of(it, vm)?.get_attr(name, vm),
        }));
}

fn bind(
    wrapper: &PyObject,
    owner: Option<&PyObject>,
    class: Option<&PyObject>,
    vm: &VirtualMachine,
) -> PyResult {
    let JudgedMethod { name, method } = &**wrapper.try_downcast_ref::<JudgedMethod>(vm)?;
    let bound = vm.call_get_descriptor_specific(method, owner, class);
    let bound = bound.unwrap_or_else(|| Ok(method.clone()))?;
    let tests = Tests::current().filter(|tests| tests.are_comparing(vm));
    let (Some(tests), Some(owner)) = (tests, owner) else {
        return Ok(bound);
    };
    let arguments = [name.to_object(), bound, owner.to_owned()];
    let with = |function, argument| PyBoundMethod::new(argument, function).into_pyobject(vm);
    Ok(arguments.into_iter().fold(tests.judge.clone(), with))
}
