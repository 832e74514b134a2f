//! Making and copying exceptions.

use rustpython_vm::builtins::PyDict;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Context, PyObject, PyResult, VirtualMachine};

use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

/// Whether `class` is an exception class whose RustPython `__init__` ignores keywords.
pub fn drops_keywords(class: NativeType, context: &Context) -> bool {
    let all = &context.exceptions;
    let careful = [
        all.attribute_error,
        all.import_error,
        all.name_error,
        all.os_error,
        all.base_exception_group,
    ];
    class.is_subtype(all.base_exception_type) && !careful.iter().any(|it| class.is_subtype(it))
}

slot_wrapper!(initialise, few, |error: &PyObject, arguments: FuncArgs; vm| -> () {
    if !arguments.kwargs.is_empty() {
        return Err(vm.new_type_error(format!("{}() takes no keyword arguments", error.class().name())));
    }
});

pub fn set_state(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if let [error, state] = &arguments.args[..]
        && let Some(state) = state.downcast_ref::<PyDict>()
        && let Some(notes) = state.inner_getitem_opt("__notes__", vm)?
    {
        error.set_attr("__notes__", notes, vm)?;
    }
    original(arguments)
}
