//! The builtins that read their caller's variables.
//!
//! Passed to the library as a callback, `globals` would return the library's.

use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::graded;
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::caller_is_library;

pub fn guarded_builtin(name: &str, vm: &VirtualMachine) -> Option<PyObjectRef> {
    // A closure that captures nothing is the only kind that RustPython does not leak.
    macro_rules! guard {
        ($name:literal) => {
            vm.new_function($name, |arguments: FuncArgs, vm: &VirtualMachine| {
                call($name, arguments, vm)
            })
        };
    }
    let function = match name {
        "globals" => guard!("globals"),
        "locals" => guard!("locals"),
        "vars" => guard!("vars"),
        "dir" => guard!("dir"),
        _ => return None,
    };
    Some(function.into())
}

fn call(name: &'static str, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    if arguments.args.is_empty() {
        require_snippet_caller(name, vm)?;
    }
    Library::of(vm)?
        .native_builtins
        .get_item(name, vm)?
        .call(arguments, vm)
}

pub fn require_snippet_caller(name: &str, vm: &VirtualMachine) -> PyResult<()> {
    match caller_is_library(vm) || graded::is_foisted(name) {
        true => Err(vm.new_runtime_error(format!("{name}() must be called by the snippet itself"))),
        false => Ok(()),
    }
}
