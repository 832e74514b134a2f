//! Guards the constructors of functions and code objects.

use std::sync::OnceLock;

use rustpython_vm::builtins::PyTypeRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, PyResult, VirtualMachine};

use super::denial;
use super::policy::Policy;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::wrappers::Original;

pub fn guard_function(class: NativeType) -> bool {
    FUNCTION_NEW
        .get_or_init(|| class.slots().new.swap(Some(new_function)))
        .is_some()
}

pub fn guard_code(class: NativeType) -> bool {
    CODE_NEW
        .get_or_init(|| class.slots().new.swap(Some(new_code)))
        .is_some()
}

pub fn replace_code(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    refuse_new_code(vm).and_then(|()| original(arguments))
}

type New = fn(PyTypeRef, FuncArgs, &VirtualMachine) -> PyResult;
static FUNCTION_NEW: OnceLock<Option<New>> = OnceLock::new();
static CODE_NEW: OnceLock<Option<New>> = OnceLock::new();

fn construct(
    original: &OnceLock<Option<New>>,
    class: PyTypeRef,
    arguments: FuncArgs,
    vm: &VirtualMachine,
) -> PyResult {
    original
        .wait()
        .ok_or_else(|| vm.new_type_error("cannot create such instances"))?(class, arguments, vm)
}

/// Calls the unguarded constructor. The function gets its caller's builtins, unless its globals
/// have `__builtins__`.
pub fn construct_function(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    construct(
        &FUNCTION_NEW,
        vm.ctx.types.function_type.to_owned(),
        arguments,
        vm,
    )
}

/// `FunctionType(code, {})`. As a callback of the library, or with no frame at all, the unguarded
/// constructor would give the function the real builtins.
fn new_function(_: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let Some(policy) = Policy::current() else {
        return construct_function(arguments, vm);
    };
    let construct = vm.new_function("function", construct_function);
    policy.call_as_snippet(construct.as_object(), arguments, vm)
}

fn refuse_new_code(vm: &VirtualMachine) -> PyResult<()> {
    match Policy::current() {
        Some(_) => Err(denial::builtin("compile", vm)),
        None => Ok(()),
    }
}

fn new_code(class: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    refuse_new_code(vm)?;
    construct(&CODE_NEW, class, arguments, vm)
}
