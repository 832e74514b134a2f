//! Reads, writes and replaces the descriptors of native types.

use rustpython_vm::builtins::PyGetSet;
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::native_types::NativeType;

pub fn read(descriptor: &PyObject, owner: &PyObject, vm: &VirtualMachine) -> PyResult {
    vm.call_if_get_descriptor(descriptor, owner.to_owned())
}

pub fn write(
    descriptor: &PyObject,
    owner: PyObjectRef,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let set = descriptor.class().slots().descr_set.load();
    set.ok_or_else(|| vm.new_attribute_error("readonly attribute"))?(descriptor, owner, value, vm)
}

/// Replaces a descriptor of `class`, and returns whether it had one. `get` and `set` receive the
/// real descriptor, which Python code can no longer reach.
pub fn replace(
    class: NativeType,
    name: &'static str,
    get: impl Fn(&PyObject, &PyObject, &VirtualMachine) -> PyResult + Send + Sync + 'static,
    set: impl Fn(&PyObject, PyObjectRef, PySetterValue, &VirtualMachine) -> PyResult<()>
    + Send
    + Sync
    + 'static,
    vm: &VirtualMachine,
) -> bool {
    let key = vm.ctx.intern_str(name);
    let Some(real) = class.attributes().get(key) else {
        return false;
    };
    let real: &'static PyObject = Box::leak(Box::new(real));
    let accessor = PyGetSet::new(name, class, &vm.ctx)
        .with_get(move |owner: PyObjectRef, vm: &VirtualMachine| get(real, &owner, vm))
        .with_set(
            move |owner: PyObjectRef, value: PySetterValue, vm: &VirtualMachine| {
                set(real, owner, value, vm)
            },
        );
    class.set_attr(key, accessor.into_pyobject(vm));
    true
}
