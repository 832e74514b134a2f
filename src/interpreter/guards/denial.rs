//! Makes the exceptions for what the allowlist denies.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyTypeRef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, PyObject, VirtualMachine};

use crate::allocator;
use crate::allowlist::Denial;
use crate::interpreter::environment::host::report_denial;
use crate::interpreter::vm::frames::caller_is_library;
use crate::interpreter::vm::native_types::NativeType;

/// The attribute of an exception that holds the dotted path which was denied. A snippet can forge
/// it, like any other sign of a denial, but that changes only the run's status.
pub const DENIED_PATH: &str = "__denied__";
pub const CLASS: &str = "class";

/// The class of a denied import: a subclass of `ModuleNotFoundError` that is named `ImportError`.
pub fn denied_import(vm: &VirtualMachine) -> NativeType {
    static CLASS: OnceLock<PyTypeRef> = OnceLock::new();
    CLASS.get_or_init(|| {
        allocator::uncounted(|| {
            let bases = vec![vm.ctx.exceptions.module_not_found_error.to_owned()];
            let class = vm
                .ctx
                .new_exception_type("builtins", "ImportError", Some(bases));
            class.slots().flags.insert(PyTypeFlags::IMMUTABLETYPE);
            class
        })
    })
}

pub fn import(
    path: &str,
    message: String,
    module: &str,
    vm: &VirtualMachine,
) -> PyBaseExceptionRef {
    report_denial(Denial::Module(path.to_owned()));
    let error = match vm.invoke_exception(denied_import(vm), vec![vm.new_pyobj(message)]) {
        Ok(error) => error,
        Err(other) => return other,
    };
    for (field, text) in [("name", module), (DENIED_PATH, path)] {
        // This can fail only if a snippet has tampered with the exception's dict.
        let _ = error.as_object().set_attr(field, vm.ctx.new_str(text), vm);
    }
    error
}

pub fn attribute(object: &PyObject, name: &'static str, vm: &VirtualMachine) -> PyBaseExceptionRef {
    // The library probes for such attributes and handles the error, which is no denial of the
    // snippet.
    if !caller_is_library(vm) {
        report_denial(Denial::Attribute(name.to_owned()));
    }
    let message = format!(
        "attribute '{name}' of this '{}' object is not allowed",
        object.class().name()
    );
    let error = vm.new_attribute_error(message);
    let _ = error.as_object().set_attr("name", vm.ctx.new_str(name), vm);
    error
}

pub fn builtin(name: &str, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let message = match name {
        CLASS => "the class statement is not allowed".to_owned(),
        _ => format!("name '{name}' is not defined"),
    };
    vm.new_name_error(message, vm.ctx.new_str(name))
}
