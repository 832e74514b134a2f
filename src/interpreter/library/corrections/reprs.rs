//! Corrects `repr` and `str` of native types.

use rustpython_vm::builtins::{PyMappingProxy, PyStr, PyTuple};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::native_base;
use crate::interpreter::vm::native_types::{self, NativeType};
use crate::interpreter::vm::wrappers::slot_wrapper;
use crate::interpreter::vm::{frames, text};

/// Formats the class's name, and then in brackets `start` and the `repr` of `items`.
pub fn with_items(
    object: &PyObject,
    start: &str,
    items: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyStr>> {
    let mut shown = Wtf8Buf::from(format!("{}({start}", object.class().name()));
    shown.push_wtf8(items.repr(vm)?.as_wtf8());
    shown.push_char(')');
    Ok(vm.ctx.new_str(shown))
}

slot_wrapper!(array, one, |array: &PyObject; vm, original| -> PyRef<PyStr> {
    let native = native_base(array).as_object();
    let code = vm.call_if_get_descriptor(&*native.get_attr("typecode", vm)?, array.to_owned())?;
    // Show every array but one of characters through a list, whose `repr` has checkpoints.
    let Some(code) = text::of(&code).filter(|code| code != "u" && code != "w") else {
        return original(array, vm);
    };
    let items = vm.call_method(native, "tolist", (array.to_owned(),))?;
    match items.try_to_bool(vm)? {
        true => with_items(array, &format!("'{code}', "), items, vm),
        false => original(array, vm),
    }
});

// A `mappingproxy` prints as the mapping behind it.
slot_wrapper!(proxy_text, one, |object: &PyObject; vm, original| -> PyRef<PyStr> {
    let shown = original(object, vm)?;
    let inner = object.downcastable::<PyMappingProxy>().then(|| shown.as_wtf8().strip_prefix("mappingproxy(")?.strip_suffix(")"));
    Ok(inner.flatten().map_or_else(|| shown.clone(), |inner| vm.ctx.new_str(inner)))
});

/// Wraps `__init__` of `BaseExceptionGroup` and of its subclasses. `ExceptionGroup` is a heap type,
/// so no row of the overrides reaches it by itself.
pub fn list_group_members(base: NativeType) -> bool {
    let groups = native_types::subclasses(base);
    for class in groups.iter().map(|group| &**group).chain([base]) {
        let init = &class.slots().init;
        init.store(initialise_group::wrap(init.load()));
    }
    true
}

// As in CPython, the group that `except*` makes of what its handlers raised gets its members as a
// list.
slot_wrapper!(initialise_group, one, |group: &PyObject, arguments: FuncArgs; vm, original| -> () {
    let mut arguments = arguments;
    if let [_, members] = &mut arguments.args[..]
        && let Some(tuple) = members.downcast_ref::<PyTuple>()
        && matches!(frames::current_instruction(vm), Some(Instruction::CallIntrinsic2 { .. }))
    {
        *members = vm.new_pyobj(tuple.as_slice().to_vec());
    }
    original(group, arguments, vm)
});
