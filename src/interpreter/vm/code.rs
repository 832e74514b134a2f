//! Compiles Python source.

mod rewrite;
mod syntax_errors;

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::compiler::ast::Mod;
use rustpython_vm::compiler::codegen::compile::compile_top;
use rustpython_vm::compiler::core::{SourceFile, SourceFileBuilder};
use rustpython_vm::compiler::{self, CodeObject, CompileError, CompileOpts, Mode};
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use crate::nesting;
pub use rewrite::UNPACK;

/// Compiles source without the `SyntaxWarning`s that RustPython's own entry point emits.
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
    match bytecode(text, mode, path, may_await, CodeFlags::empty(), vm) {
        Ok(code) => Ok(PyCode::new_ref_from_bytecode(vm, code)),
        Err(error) => Err(syntax_errors::exception(&error, text, vm)),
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

/// `text` must have passed [`require_safe_to_parse`]. With `may_await`, code that awaits at its top
/// level returns a coroutine when it is run.
pub fn bytecode(
    text: &str,
    mode: Mode,
    path: &str,
    may_await: bool,
    future_features: CodeFlags,
    vm: &VirtualMachine,
) -> Result<CodeObject, CompileError> {
    let mut options = vm.compile_opts();
    options.recursion_limit = nesting::max_depth(text);
    options.allow_top_level_await = may_await;
    options.future_features = future_features;
    if rewrite::might_be_needed(text.as_bytes()) {
        let source = SourceFileBuilder::new(path, text).finish();
        if let Some(tree) = rewrite::rewritten_tree(&source, mode, options.recursion_limit, vm) {
            return compile_tree(tree, source, mode, options);
        }
    }
    compiler::compile(text, mode, path, options)
}

fn compile_tree(
    tree: Mod,
    source: SourceFile,
    mode: Mode,
    options: CompileOpts,
) -> Result<CodeObject, CompileError> {
    // RustPython's checks of the source text are private. With a recursion limit of 0, its compiler
    // runs them and then stops with a `Codegen` error.
    let mut only_checks = options.clone();
    only_checks.recursion_limit = 0;
    match compiler::compile(source.source_text(), mode, source.name(), only_checks) {
        Err(CompileError::Codegen(_)) => {}
        other => return other,
    }
    match compiler::unsupported_grammar_error(&tree, &source) {
        Some(error) => Err(error),
        None => Ok(compile_top(tree, source, mode, options)?),
    }
}
