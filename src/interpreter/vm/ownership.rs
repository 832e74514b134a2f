//! Tells a snippet's own functions and classes from the library's.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyFunction, PyType};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use super::descriptors::read;

/// Keeps the real descriptors of the function types, before they are guarded.
pub fn keep_descriptors(vm: &VirtualMachine) {
    let function = vm.ctx.types.function_type;
    FUNCTION_BUILTINS.get_or_init(|| function.get_attr(vm.ctx.intern_str("__builtins__")));
    FUNCTION_CODE.get_or_init(|| function.get_attr(vm.ctx.intern_str("__code__")));
    let method = vm.ctx.types.builtin_function_or_method_type;
    METHOD_SELF.get_or_init(|| method.get_attr(vm.ctx.intern_str("__self__")));
}

static FUNCTION_BUILTINS: OnceLock<Option<PyObjectRef>> = OnceLock::new();

static FUNCTION_CODE: OnceLock<Option<PyObjectRef>> = OnceLock::new();

static METHOD_SELF: OnceLock<Option<PyObjectRef>> = OnceLock::new();

/// The object that a native method is bound to, past the guard.
pub fn bound_object(method: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    read(METHOD_SELF.get()?.as_ref()?, method, vm).ok()
}

/// A function's code, past the guard.
pub fn code_of(function: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    function.downcastable::<PyFunction>().then_some(())?;
    read(FUNCTION_CODE.get()?.as_ref()?, function, vm).ok()
}

/// Whether a function was made by snippet code or from a template, not by library code.
pub fn is_own_function(function: &PyObject, vm: &VirtualMachine) -> bool {
    let builtins = || read(FUNCTION_BUILTINS.get()?.as_ref()?, function, vm).ok();
    function.downcastable::<PyFunction>()
        && builtins().is_some_and(|builtins| !builtins.is(&vm.builtins.dict()))
}

struct LibraryClass;

pub fn mark_library_class(class: &Py<PyType>) {
    // An error means that it is marked already.
    let _ = class.init_type_data(LibraryClass);
}

pub fn is_mutable_class(class: &PyObject) -> bool {
    class
        .downcast_ref::<PyType>()
        .is_none_or(|class| !class.slots().flags.has_feature(PyTypeFlags::IMMUTABLETYPE))
}

pub fn is_own_class(class: &Py<PyType>) -> bool {
    is_mutable_class(class.as_object()) && !class.has_type_data::<LibraryClass>()
}
