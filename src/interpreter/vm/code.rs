//! Compiles text, and runs code.

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::compiler::{self, CodeObject, CompileError, Mode};
use rustpython_vm::function::{ArgMapping, OptionalArg};
use rustpython_vm::scope::Scope;
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use crate::allowlist::Limits;
use crate::nesting;

/// Runs a module's code with the builtins of the frame that calls this.
pub fn run(
    code: PyRef<PyCode>,
    globals: PyDictRef,
    locals: OptionalArg<ArgMapping>,
    vm: &VirtualMachine,
) -> PyResult {
    if !code.freevars.is_empty() {
        return Err(vm.new_type_error("code with free variables cannot be evaluated"));
    }
    vm.run_code_obj(code, Scope::new(locals.into_option(), globals))
}

/// Compiles text without the warnings that RustPython's own entry point looks for.
pub fn compile(text: &str, mode: Mode, path: &str, vm: &VirtualMachine) -> PyResult<PyRef<PyCode>> {
    compile_with(text, mode, path, false, vm)
}

pub fn compile_with(
    text: &str,
    mode: Mode,
    path: &str,
    may_await: bool,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyCode>> {
    require_safe_to_parse(text, vm)?;
    match bytecode(text, mode, path, may_await, vm) {
        Ok(code) => Ok(PyCode::new_ref_from_bytecode(vm, code)),
        Err(error) => Err(vm.new_syntax_error(&error, Some(text))),
    }
}

pub fn require_safe_to_parse(text: &str, vm: &VirtualMachine) -> PyResult<()> {
    let fault = if text.contains('\0') {
        "source code string cannot contain null bytes"
    } else if text.len() > nesting::MAX_CHAIN && nesting::could_nest_too_deeply(text) {
        "the code is nested too deeply"
    } else {
        return Ok(());
    };
    Err(vm.new_exception_msg(vm.ctx.exceptions.syntax_error.to_owned(), fault.into()))
}

/// The text must be safe to parse. With `may_await`, code that awaits at its top level gives a
/// coroutine when it is run.
pub fn bytecode(
    text: &str,
    mode: Mode,
    path: &str,
    may_await: bool,
    vm: &VirtualMachine,
) -> Result<CodeObject, CompileError> {
    let mut options = vm.compile_opts();
    // A low `max_recursion` is about calls, and must not refuse ordinary source.
    options.recursion_limit = Limits::default().max_recursion as usize;
    options.allow_top_level_await = may_await;
    compiler::compile(text, mode, path, options)
}
