//! Makes the library's own functions check who calls them, in case a snippet ever comes by one.
//!
//! `compile`, `eval`, `exec`, `__import__` and `sys._getframe` do so where they are defined.

use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyResult, VirtualMachine};

use super::denial;
use super::policy::Policy;
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_names};
use crate::interpreter::vm::own_types::{bound_function, define};
use crate::interpreter::vm::text;

/// Goes after every part of the interpreter has added its natives to `_snipbox`.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let (builtins, natives) = (vm.builtins.dict(), library.own_natives(vm)?);
    define! { vm, builtins:
        "globals" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("globals", arguments, vm),
        "locals" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("locals", arguments, vm),
        "vars" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("vars", arguments, vm),
    }
    for (key, native) in natives.items_vec() {
        if let Some(name) = text::of(&key).filter(|name| !name.starts_with("__")) {
            let name = vm.ctx.intern_str(name);
            library.unchecked_natives.set_item(name, native, vm)?;
            let checked = bound_function(name.as_str(), call_native, name.to_object(), vm);
            natives.set_item(name, checked, vm)?;
        }
    }
    Ok(())
}

/// Raises unless the caller is library code that names `function`, and so did not just call
/// whatever a snippet handed it.
pub(super) fn require_named(function: &str, vm: &VirtualMachine) -> PyResult<()> {
    match caller_names(vm.ctx.intern_str(function), vm) {
        true => Ok(()),
        false => Err(denial::builtin(function, vm)),
    }
}

fn read_scope(name: &'static str, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    if arguments.args.is_empty() {
        require_named(name, vm)?;
    }
    let native = Library::of(vm)?.native_builtins.get_item(name, vm)?;
    native.call(arguments, vm)
}

/// The first argument is the native's name. Some are members of `os` as they stand.
fn call_native(mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let key = arguments.args.remove(0);
    if !caller_is_library(vm) {
        let name = text::of(&key).unwrap_or_default();
        if !Policy::of(vm)?.grants.gives_member("os", &name) {
            return Err(denial::builtin(&name, vm));
        }
    }
    let native = Library::of(vm)?.unchecked_natives.get_item(&*key, vm)?;
    native.call(arguments, vm)
}
