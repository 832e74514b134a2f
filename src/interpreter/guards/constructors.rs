//! Guards the making of functions and code objects.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyCode, PyDictRef, PyFunction, PyTypeRef};
use rustpython_vm::function::{ArgMapping, FuncArgs, OptionalArg};
use rustpython_vm::{AsObject, PyRef, PyResult, VirtualMachine};

use super::policy::Policy;
use super::{denial, given_builtins};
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

/// Makes a function that has its caller's builtins, unless its globals name others.
pub fn construct_function(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    construct(
        &FUNCTION_NEW,
        vm.ctx.types.function_type.to_owned(),
        arguments,
        vm,
    )
}

fn construct_with_safe_builtins(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    given_builtins::wrapping(|| construct_function(arguments.clone(), vm), vm)
}

/// Called back by the library, or with no frame at all, `FunctionType(code, {})` would get the real
/// builtins.
fn new_function(_: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let Some(policy) = Policy::current() else {
        return construct_function(arguments, vm);
    };
    let construct = vm.new_function("function", construct_with_safe_builtins);
    policy.call_as_snippet(construct.as_object(), arguments, vm)
}

/// Runs a module's code with the builtins of the frame that calls this, or those in `globals`.
pub fn run_code(
    code: PyRef<PyCode>,
    globals: PyDictRef,
    locals: OptionalArg<ArgMapping>,
    vm: &VirtualMachine,
) -> PyResult {
    if !code.freevars.is_empty() {
        return Err(vm.new_type_error("code with free variables cannot be evaluated"));
    }
    let function = construct_with_safe_builtins(vec![code.into(), globals.into()].into(), vm)?;
    let function = function.try_downcast_ref::<PyFunction>(vm)?;
    function.invoke_with_locals(FuncArgs::default(), locals.into_option(), vm)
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
