//! The parts of functions, properties and cells, which RustPython shows only through descriptors.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyFunction, PyTupleRef, PyType};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::descriptors;
use crate::interpreter::vm::ownership::{Part, part_of};

pub fn tuple_of(function: &Py<PyFunction>, part: Part, vm: &VirtualMachine) -> Option<PyTupleRef> {
    part_of(function.as_object(), part, vm)?.downcast().ok()
}

pub fn getter_of(property: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    static GETTER: OnceLock<PyObjectRef> = OnceLock::new();
    read(
        GETTER.get_or_init(|| descriptor(vm.ctx.types.property_type, "fget", vm)),
        property,
        vm,
    )
}

#[inline]
fn contents(vm: &VirtualMachine) -> &'static PyObject {
    static CONTENTS: OnceLock<PyObjectRef> = OnceLock::new();
    CONTENTS.get_or_init(|| descriptor(vm.ctx.types.cell_type, "cell_contents", vm))
}

fn descriptor(class: &Py<PyType>, name: &str, vm: &VirtualMachine) -> PyObjectRef {
    class
        .get_attr(vm.ctx.intern_str(name))
        .expect("RustPython's version is exact")
}

#[inline]
fn read(descriptor: &PyObject, owner: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    descriptor.class().slots().descr_get.load()?(descriptor, Some(owner), None, vm).ok()
}

pub fn new_cell(value: Option<PyObjectRef>, vm: &VirtualMachine) -> PyResult {
    let class = vm.ctx.types.cell_type;
    let new = class.slots().new.load().expect("cells can be made");
    new(class.to_owned(), FuncArgs::from(Vec::from_iter(value)), vm)
}

/// `None` if it is empty.
#[inline]
pub fn read_cell(cell: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    read(contents(vm), cell, vm)
}

pub fn write_cell(
    cell: PyObjectRef,
    value: Option<PyObjectRef>,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let value = value.map_or(PySetterValue::Delete, PySetterValue::Assign);
    descriptors::write(contents(vm), cell, value, vm)
}
