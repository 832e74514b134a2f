//! Raises denials.

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{AsObject, PyObject, VirtualMachine};

/// Holds the dotted path of what an `ImportError` refused. A snippet can forge it, like any other
/// sign of a denial, but gains only another status.
pub const DENIED_IMPORT: &str = "__denied__";
pub const CLASS: &str = "class";

pub fn import(
    path: &str,
    message: String,
    module: &str,
    vm: &VirtualMachine,
) -> PyBaseExceptionRef {
    let error = vm.new_import_error(message, vm.ctx.new_str(module));
    // Only a dict that a snippet has tampered with could refuse.
    let _ = error
        .as_object()
        .set_attr(DENIED_IMPORT, vm.ctx.new_str(path), vm);
    error
}

pub fn attribute(object: &PyObject, name: &'static str, vm: &VirtualMachine) -> PyBaseExceptionRef {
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
