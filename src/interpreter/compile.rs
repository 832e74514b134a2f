//! Compiles a snippet so that it gives its last expression's value, and runs it.

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::compiler::{self, CompileError, Mode};
use rustpython_vm::function::ArgMapping;
use rustpython_vm::scope::Scope;
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use super::limits::stop;
use super::namespace::Namespace;
use super::outline::{Outline, RESULT};
use super::state::State;
use crate::allowlist::Limits;
use crate::nesting;
use crate::request::Request;

/// A snippet's text, kept for tracebacks.
pub(super) struct Source {
    /// The file name of its code objects. No two snippets of a session share one.
    pub path: String,
    pub text: String,
    /// The byte where `__result__=` went in.
    insertion: Option<usize>,
}

impl Source {
    /// Line `number`, counted from 1, and the byte where it starts.
    pub fn line(&self, number: usize) -> Option<(usize, &str)> {
        let mut start = 0;
        for (index, line) in self.text.split('\n').enumerate() {
            if index + 1 == number {
                return Some((start, line));
            }
            start += line.len() + 1;
        }
        None
    }

    /// The column in characters, from 1, of a byte offset into a line of the compiled text.
    pub fn column(&self, number: usize, offset: usize) -> Option<u32> {
        let (start, line) = self.line(number)?;
        let is_shifted = self
            .insertion
            .is_some_and(|at| (start..start + offset).contains(&at) && at <= start + line.len());
        let offset = offset.saturating_sub(if is_shifted { RESULT.len() + 1 } else { 0 });
        let characters = line
            .char_indices()
            .take_while(|(at, _)| *at < offset)
            .count();
        u32::try_from(characters + 1).ok()
    }
}

pub(super) fn run_snippet(
    request: &Request,
    namespace: &Namespace,
    vm: &VirtualMachine,
) -> PyResult {
    namespace.printed.set(0);
    let runner = State::of(vm)?.library.code_runner.clone();
    for code in compile_snippet(request, namespace, vm)? {
        let arguments = vec![code.into(), namespace.globals.clone().into()];
        namespace.call_as_snippet(&runner, arguments.into(), vm)?;
    }
    Ok(vm.unwrap_or_none(namespace.globals.pop_item(RESULT, vm)?))
}

/// Runs a module's code with the builtins of the frame that calls this.
pub(super) fn run_code(
    code: PyRef<PyCode>,
    globals: PyDictRef,
    locals: Option<ArgMapping>,
    vm: &VirtualMachine,
) -> PyResult {
    if !code.freevars.is_empty() {
        return Err(vm.new_type_error("code with free variables cannot be evaluated"));
    }
    vm.run_code_obj(code, Scope::new(locals, globals))
}

/// Compiles text without the warnings that RustPython's own entry point looks for.
pub(super) fn compile_text(
    text: &str,
    mode: Mode,
    path: &str,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyCode>> {
    require_safe_to_parse(text, vm)?;
    try_compile(text, mode, path, vm).map_err(|error| vm.new_syntax_error(&error, Some(text)))
}

pub(super) fn require_safe_to_parse(text: &str, vm: &VirtualMachine) -> PyResult<()> {
    let fault = if text.contains('\0') {
        "source code string cannot contain null bytes"
    } else if text.len() > nesting::MAX_CHAIN && nesting::could_nest_too_deeply(text) {
        "the code is nested too deeply"
    } else {
        return Ok(());
    };
    Err(vm.new_exception_msg(vm.ctx.exceptions.syntax_error.to_owned(), fault.into()))
}

fn try_compile(
    text: &str,
    mode: Mode,
    path: &str,
    vm: &VirtualMachine,
) -> Result<PyRef<PyCode>, CompileError> {
    let mut options = vm.compile_opts();
    // A low `max_recursion` is about calls, and must not refuse ordinary source.
    options.recursion_limit = Limits::default().max_recursion as usize;
    let code = compiler::compile(text, mode, path, options)?;
    Ok(PyCode::new_ref_from_bytecode(vm, code))
}

/// Compiles all of a snippet, as pieces to run in order.
fn compile_snippet(
    request: &Request,
    namespace: &Namespace,
    vm: &VirtualMachine,
) -> PyResult<Vec<PyRef<PyCode>>> {
    let text = match request.code.contains('\r') {
        true => request.code.replace("\r\n", "\n").replace('\r', "\n"),
        false => request.code.clone(),
    };
    let mut sources = namespace.sources.borrow_mut();
    let path = match sources.iter().any(|source| source.path == request.filename) {
        true => format!("{}[{}]", request.filename, sources.len() + 1),
        false => request.filename.clone(),
    };
    let outline = require_safe_to_parse(&text, vm)
        .ok()
        .and_then(|()| Outline::of(&text));
    let compile = |piece: String| {
        stop::checkpoint(vm).ok()?;
        try_compile(&piece, Mode::Exec, &path, vm).ok()
    };
    let pieces = match outline
        .as_ref()
        .and_then(|outline| outline.pieces(&text).map(compile).collect())
    {
        Some(pieces) => Ok(pieces),
        // A syntax error is reported on the text as it was written.
        None => {
            stop::check(vm).and_then(|()| Ok(vec![compile_text(&text, Mode::Exec, &path, vm)?]))
        }
    };
    sources.push(Source {
        path,
        text,
        insertion: outline.and_then(|outline| outline.last_expression),
    });
    pieces
}
