//! Reads the parts of functions, properties and cells, which RustPython exposes only through
//! descriptors.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyFunction, PyTupleRef, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult};

use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::vm::ownership::Part;

pub fn tuple_of(function: &Py<PyFunction>, part: Part, vm: RestrictedVm<'_>) -> Option<PyTupleRef> {
    vm.part_of(function.as_object(), part)?.downcast().ok()
}

pub fn getter_of(property: &PyObject, vm: RestrictedVm<'_>) -> Option<PyObjectRef> {
    static GETTER: OnceLock<PyObjectRef> = OnceLock::new();
    read(
        GETTER.get_or_init(|| descriptor(vm.ctx().types.property_type, "fget", vm)),
        property,
        vm,
    )
}

#[inline]
fn contents(vm: RestrictedVm<'_>) -> &'static PyObject {
    static CONTENTS: OnceLock<PyObjectRef> = OnceLock::new();
    CONTENTS.get_or_init(|| descriptor(vm.ctx().types.cell_type, "cell_contents", vm))
}

fn descriptor(class: &Py<PyType>, name: &str, vm: RestrictedVm<'_>) -> PyObjectRef {
    class
        .get_attr(vm.ctx().intern_str(name))
        .expect("RustPython's version is exact")
}

#[inline]
fn read(descriptor: &PyObject, owner: &PyObject, vm: RestrictedVm<'_>) -> Option<PyObjectRef> {
    vm.native_get(descriptor, Some(owner), None)?.ok()
}

/// `None` if the cell is empty.
#[inline]
pub fn read_cell(cell: &PyObject, vm: RestrictedVm<'_>) -> Option<PyObjectRef> {
    read(contents(vm), cell, vm)
}

/// `None` empties the cell.
pub fn write_cell(
    cell: PyObjectRef,
    value: Option<PyObjectRef>,
    vm: RestrictedVm<'_>,
) -> PyResult<()> {
    let value = value.map_or(PySetterValue::Delete, PySetterValue::Assign);
    vm.native_set(contents(vm), cell, value)
}
