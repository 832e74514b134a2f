//! Makes the library's privileged functions check who calls them, in case a snippet ever obtains
//! one.
//!
//! `compile`, `eval`, `exec`, `__import__` and `sys._getframe` do so where they are defined.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rustpython_vm::builtins::PyStrInterned;
use rustpython_vm::function::{FuncArgs, ItemDoc, PyMethodDef, PyMethodFlags};
use rustpython_vm::{PyResult, VirtualMachine};

use super::denial;
use super::policy::Policy;
use crate::interpreter::library::Library;
use crate::interpreter::vm::custom_types::define;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_mentions};
use crate::interpreter::vm::text;

/// Call this after every part of the interpreter has added its native functions to `_snipbox`.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let (builtins, natives) = (vm.builtins.dict(), library.snipbox_natives(vm)?);
    define! { vm, builtins:
        "globals" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("globals", arguments, vm),
        "locals" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("locals", arguments, vm),
        "vars" => |arguments: FuncArgs, vm: &VirtualMachine| read_scope("vars", arguments, vm),
    }
    for (key, native) in natives.items_vec() {
        if let Some(name) = text::of(&key).filter(|name| !name.starts_with("__")) {
            let name = vm.ctx.intern_str(name);
            library.unchecked_natives.set_item(name, native, vm)?;
            natives.set_item(name, checked(name).build_function(&vm.ctx).into(), vm)?;
        }
    }
    Ok(())
}

/// Raises unless the caller is library code that names `function`, and so did not just call
/// whatever a snippet handed it.
pub(super) fn require_named(function: &str, vm: &VirtualMachine) -> PyResult<()> {
    match caller_mentions(vm.ctx.intern_str(function), vm) {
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

/// The definition of a function that checks its caller and then calls the native function `name`. A
/// definition is never freed, so all interpreters share it.
fn checked(name: &'static PyStrInterned) -> &'static PyMethodDef {
    static MADE: Mutex<BTreeMap<&str, &PyMethodDef>> = Mutex::new(BTreeMap::new());
    let make = || {
        let flags = PyMethodFlags::empty();
        let mut definition = PyMethodDef::new_const(name.as_str(), || (), flags, ItemDoc::NONE);
        let call = move |vm: &VirtualMachine, arguments, _| call_native(name, arguments, vm);
        definition.func = Box::leak(Box::new(call));
        &*Box::leak(Box::new(definition))
    };
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry(name.as_str()).or_insert_with(make)
}

/// Some native functions are also members of `os`, which a snippet may call if they are granted.
fn call_native(name: &'static PyStrInterned, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    if !caller_is_library(vm) && !Policy::of(vm)?.grants.gives_member("os", name.as_str()) {
        return Err(denial::builtin(name.as_str(), vm));
    }
    let native = Library::of(vm)?.unchecked_natives.get_item(name, vm)?;
    native.call(arguments, vm)
}
