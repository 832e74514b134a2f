//! `eval` and `exec`, for snippets and for the library alike.
//!
//! Whoever calls them, the text runs under the snippet's allowlist. So a library function that
//! evaluates text for its caller gives the caller nothing new.

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::{ArgMapping, ArgStrOrBytesLike, Either, FuncArgs};
use rustpython_vm::{AsObject, FromArgs, PyRef, PyResult, VirtualMachine};

use super::denial;
use super::policy::Policy;
use super::scopes::require_snippet_caller;
use super::views::Views;
use crate::interpreter::library::Library;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::code;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::caller_is_one_of;
use crate::outcome::Limit;

pub const EVALUATED_TEXT: &str = "<string>";

#[derive(FromArgs)]
pub struct Evaluation {
    #[pyarg(positional)]
    source: Either<PyRef<PyCode>, ArgStrOrBytesLike>,
    #[pyarg(any, optional)]
    globals: Option<PyDictRef>,
    #[pyarg(any, optional)]
    locals: Option<ArgMapping>,
}

pub fn eval(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult {
    evaluate(evaluation, "eval", Mode::Eval, vm)
}

pub fn exec(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult<()> {
    evaluate(evaluation, "exec", Mode::Exec, vm).map(drop)
}

fn evaluate(evaluation: Evaluation, name: &str, mode: Mode, vm: &VirtualMachine) -> PyResult {
    let policy = Policy::of(vm)?;
    require_reason_to_evaluate(&policy, vm)?;
    let (globals, locals) = match (evaluation.globals, evaluation.locals) {
        (Some(globals), locals) => (globals, locals),
        (None, locals) => {
            require_snippet_caller(name, vm)?;
            (
                vm.current_globals(),
                Some(locals.map_or_else(|| vm.current_locals(), Ok)?),
            )
        }
    };
    // A library module's globals would lend the text its builtins and its imports.
    if globals
        .get_item_opt("__builtins__", vm)?
        .is_some_and(|builtins| builtins.is(&vm.builtins.dict()))
    {
        return Err(vm.new_runtime_error(format!("{name}() cannot use the library's globals")));
    }
    let code = match evaluation.source {
        Either::A(code) => code,
        Either::B(source) => compile_source(&source, mode, vm)?,
    };
    // The library's templates bring builtins of their own, and some run before any snippet does.
    let has_builtins =
        globals.class().is(vm.ctx.types.dict_type) && globals.contains_key("__builtins__", vm);
    let mut arguments = FuncArgs::from(vec![code.into(), globals.into()]);
    arguments
        .args
        .extend(locals.map(|locals| locals.obj().to_owned()));
    match Views::current() {
        Some(_) => policy.call_as_snippet(&policy.code_runner, arguments, vm),
        None if has_builtins => policy.code_runner.call(arguments, vm),
        None => Err(vm.new_runtime_error("no snippet is running")),
    }
}

/// Syntax alone can make a forward reference (`T | "text"`), so its text is evaluated only under an
/// allowlist that `audit` says implies it.
fn require_reason_to_evaluate(policy: &Policy, vm: &VirtualMachine) -> PyResult<()> {
    let grants = &policy.grants;
    let dispatches = || {
        ["singledispatch", "singledispatchmethod"]
            .iter()
            .any(|name| grants.has_member("functools", name))
    };
    match caller_is_one_of(&["annotationlib"], vm)
        && !(grants.has_builtin("eval") || grants.can_import("typing") || dispatches())
    {
        true => Err(denial::builtin("eval", vm)),
        false => Ok(()),
    }
}

fn compile_source(
    source: &ArgStrOrBytesLike,
    mode: Mode,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyCode>> {
    let text = source_text(source, vm)?;
    let text = if matches!(mode, Mode::Eval) {
        text.trim_start_matches([' ', '\t'])
    } else {
        &text
    };
    code::compile(text, mode, EVALUATED_TEXT, vm)
}

fn source_text(source: &ArgStrOrBytesLike, vm: &VirtualMachine) -> PyResult<String> {
    let bytes = source.borrow_bytes().to_vec();
    // These fill in templates of their own, which a low limit must not refuse.
    let is_template = || caller_is_one_of(&["annotationlib", "collections", "dataclasses"], vm);
    if bytes.len() as u64 > limits::current().max_source && !is_template() {
        return Err(stop::raise(Halt::Limit(Limit::MaxSource), vm));
    }
    String::from_utf8(bytes).map_err(|_| vm.new_value_error("source code must be UTF-8"))
}

/// The library's `compile`, to which `annotationlib` passes a snippet's text.
pub fn compile(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    require_reason_to_evaluate(&*Policy::of(vm)?, vm)?;
    // Only text, since a tree that a snippet has built could make unsound code.
    let source: ArgStrOrBytesLike = vm
        .unwrap_or_none(arguments.args.first().cloned())
        .try_into_value(vm)?;
    code::require_safe_to_parse(&source_text(&source, vm)?, vm)?;
    Library::of(vm)?
        .native_builtins
        .get_item("compile", vm)?
        .call(arguments, vm)
}
