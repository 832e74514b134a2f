//! `eval` and `exec`, for snippets and for the library alike.
//!
//! Whoever calls them, the text runs under the snippet's allowlist. So a library function that
//! evaluates text for its caller gives the caller nothing new.

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::{ArgMapping, ArgStrOrBytesLike, Either, FuncArgs};
use rustpython_vm::{AsObject, FromArgs, Py, PyRef, PyResult, VirtualMachine};

use super::graded::{self, Tests};
use super::loading::{self, LIBRARY_TEMPLATE};
use super::policy::Policy;
use super::scopes::require_snippet_caller;
use super::views::{TestViews, Views};
use super::{callers, denial, given_builtins};
use crate::config::Limit;
use crate::interpreter::library::Library;
use crate::interpreter::limits;
use crate::interpreter::limits::memory::reserve;
use crate::interpreter::limits::sizes::source::{Product, size};
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::code;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_is_one_of};

pub const EVALUATED_TEXT: &str = "<string>";

/// The code that `namedtuple` and `dataclass` generate (a *template*) is many times as long as the
/// source that asks for it, so a lower `max_source` counts as this much. It is enough for some 200
/// fields.
const MIN_TEMPLATE_LIMIT: u64 = 64 << 10;

/// Whether `code` was compiled from text that `eval` or `exec` was given.
pub fn is_evaluated(code: &Py<PyCode>) -> bool {
    [EVALUATED_TEXT, LIBRARY_TEMPLATE].contains(&code.source_path().as_str())
}

#[derive(FromArgs)]
pub struct Evaluation {
    #[pyarg(positional)]
    source: Either<PyRef<PyCode>, ArgStrOrBytesLike>,
    #[pyarg(any, optional)]
    globals: Option<PyDictRef>,
    #[pyarg(any, optional)]
    locals: Option<ArgMapping>,
}

/// The `eval` in a snippet's builtins.
pub fn eval(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult {
    evaluate(evaluation, "eval", false, vm)
}

pub fn exec(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult<()> {
    evaluate(evaluation, "exec", false, vm).map(drop)
}

pub fn library_eval(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult {
    callers::require_named("eval", vm)?;
    evaluate(
        evaluation,
        "eval",
        caller_is_one_of(&["collections"], vm),
        vm,
    )
}

pub fn library_exec(evaluation: Evaluation, vm: &VirtualMachine) -> PyResult<()> {
    callers::require_named("exec", vm)?;
    evaluate(
        evaluation,
        "exec",
        caller_is_one_of(&["dataclasses"], vm),
        vm,
    )
    .map(drop)
}

fn evaluate(
    evaluation: Evaluation,
    name: &str,
    is_template: bool,
    vm: &VirtualMachine,
) -> PyResult {
    let policy = Policy::of(vm)?;
    require_grant_to_evaluate(&policy, vm)?;
    if !is_template {
        loading::refuse(vm)?;
    }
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
    // In a library module's globals, the text would have the library's builtins and imports.
    if globals
        .get_item_opt("__builtins__", vm)?
        .is_some_and(|builtins| builtins.is(&vm.builtins.dict()))
    {
        return Err(vm.new_runtime_error(format!("{name}() cannot use the library's globals")));
    }
    let mode = if name == "eval" {
        Mode::Eval
    } else {
        Mode::Exec
    };
    let code = match evaluation.source {
        Either::A(code) => code,
        Either::B(source) => compile_source(&source, mode, is_template, vm)?,
    };
    if is_template {
        given_builtins::wrap_permanently(&globals, vm)?;
    }
    // The library's templates bring their own builtins, and some run before any snippet does.
    let has_builtins =
        globals.class().is(vm.ctx.types.dict_type) && globals.contains_key("__builtins__", vm);
    let mut arguments = FuncArgs::from(vec![code.into(), globals.into()]);
    arguments
        .args
        .extend(locals.map(|locals| locals.obj().to_owned()));
    // Text runs as a grader's tests only if they asked for that, and not a callable of the program's.
    let is_asked = !graded::is_foisted(name) && !caller_is_library(vm);
    let tests = Tests::calling(vm).filter(|_| is_asked || caller_is_one_of(&["doctest"], vm));
    let policy = tests
        .and(TestViews::current())
        .map_or(policy, |views| views.0.policy.clone());
    match Views::current() {
        Some(_) => policy.call_as_snippet(&policy.code_runner, arguments, vm),
        None if has_builtins => policy.code_runner.call(arguments, vm),
        None => Err(vm.new_runtime_error("no snippet is running")),
    }
}

/// Keeps `annotationlib` from evaluating text, unless the allowlist grants `eval` or something that
/// `audit` reports as implying it. Syntax alone can make a forward reference: `T | "text"`.
fn require_grant_to_evaluate(policy: &Policy, vm: &VirtualMachine) -> PyResult<()> {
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
    is_template: bool,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyCode>> {
    let limit = match limits::current().max_source {
        limit if is_template => limit.max(MIN_TEMPLATE_LIMIT),
        limit => limit,
    };
    let text = source_text(source, limit, vm)?;
    let text = if matches!(mode, Mode::Eval) {
        text.trim_start_matches([' ', '\t'])
    } else {
        &text
    };
    let path = match is_template && Library::of(vm)?.is_loading() {
        true => LIBRARY_TEMPLATE,
        false => EVALUATED_TEXT,
    };
    reserve(size(text, Product::Code), vm)?;
    code::compile(text, mode, path, vm)
}

fn source_text(source: &ArgStrOrBytesLike, limit: u64, vm: &VirtualMachine) -> PyResult<String> {
    if source.borrow_bytes().len() as u64 > limit {
        return Err(stop::raise(Halt::Limit(Limit::MaxSource), vm));
    }
    let bytes = source.borrow_bytes().to_vec();
    String::from_utf8(bytes).map_err(|_| vm.new_value_error("source code must be UTF-8"))
}

/// The library's `compile`, to which `annotationlib` passes a snippet's text.
pub fn compile(mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    callers::require_named("compile", vm)?;
    require_grant_to_evaluate(&*Policy::of(vm)?, vm)?;
    // Accept only text, since a syntax tree that a snippet has built could compile to unsound code.
    let source: ArgStrOrBytesLike = vm
        .unwrap_or_none(arguments.args.first().cloned())
        .try_into_value(vm)?;
    let text = source_text(&source, limits::current().max_source, vm)?;
    code::require_safe_to_parse(&text, vm)?;
    // Pass on a copy: a snippet's buffer could give other text if it were read again.
    arguments.args[0] = match source {
        ArgStrOrBytesLike::Str(_) => vm.new_pyobj(text),
        ArgStrOrBytesLike::Buf(_) => vm.ctx.new_bytes(text.into_bytes()).into(),
    };
    let native = Library::of(vm)?.native_builtins.get_item("compile", vm)?;
    let compiled = native.call(arguments, vm)?;
    // Library code is recognised by its file name alone, so refuse code that has such a name.
    match compiled.downcast_ref().is_some_and(loading::is_trusted) {
        true => Err(denial::builtin("compile", vm)),
        false => Ok(compiled),
    }
}
