//! Runs a program for a grader. `crate::harness` describes it, and has the Python that decides.

use rustpython_vm::builtins::{PyBaseExceptionRef, PyStrRef, PyTypeRef};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::ArgMapping;
use rustpython_vm::{AsObject, PyObjectRef, PyResult, VirtualMachine};

use super::namespace::{Namespace, TESTS_PATH};
use super::values::{self, Export};
use crate::interpreter::compile::Source;
use crate::interpreter::guards::graded::{self, PROGRAM_MODULE, Tests, mirror};
use crate::interpreter::guards::{TestViews, Views};
use crate::interpreter::library::Library;
use crate::interpreter::limits::memory::reserve;
use crate::interpreter::limits::sizes::source::{Product, size};
use crate::interpreter::limits::stop;
use crate::interpreter::vm::custom_types::define;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{code, frames, text};
use crate::request::{HarnessKind, HarnessRequest, Request};
use crate::value::Value;

pub const HARNESS_MODULE: &str = "_harness.main";

/// Adds the native functions behind `harness/python/_harness/level.py`.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let natives = library.snipbox_natives(vm)?;
    define! { vm, natives:
        "begin_tests" => graded::setup::begin,
        "run_tests" => run_tests,
        "import_granted" => |name: PyStrRef, vm: &VirtualMachine| Views::find(&text::lossy(&name), vm),
        "view_for_tests" => mirror::for_tests,
        "view_for_program" => mirror::for_program,
        "is_program_calling" => graded::is_program_calling,
        "is_program_class" => |class: PyTypeRef| Tests::current().is_some_and(|it| it.is_program_class(&class)),
        "library_change" => |vm: &VirtualMachine| Tests::current()?.library_change(vm),
        "program_lines" => program_lines,
    }
    Ok(())
}

/// Gives the report, in place of the last expression's value.
pub fn run(
    harness: &HarnessRequest,
    request: &Request,
    namespace: &Namespace,
    vm: &VirtualMachine,
) -> PyResult {
    if harness.kind == HarnessKind::Stdin {
        return namespace.run(request, vm).map(|_| vm.ctx.none());
    }
    if harness.kind != HarnessKind::Alone {
        namespace.define("__name__", vm.new_pyobj(PROGRAM_MODULE), vm)?;
        let views = &namespace.views;
        views
            .modules
            .set_item(PROGRAM_MODULE, views.main(vm)?, vm)?;
    }
    if harness.kind == HarnessKind::Test {
        let source = Source::as_written(TESTS_PATH, &harness.tests);
        namespace.sources.borrow_mut().push(source);
        reserve(size(&harness.marked_tests, Product::Code), vm)?;
        let tests = code::compile(&harness.marked_tests, Mode::Exec, TESTS_PATH, vm)?;
        namespace.tests.replace(Some(tests));
    }
    let settings = values::to_python(&harness.settings, vm)?;
    let arguments = (harness.kind.name(), settings, namespace.globals.clone());
    let finish = Library::call(HARNESS_MODULE, "prepare", arguments, vm)?;
    if let Some(tests) = Tests::current() {
        tests.read_source(&harness.tests);
    }
    let (value, error) = match namespace.run(request, vm) {
        Ok(value) => (value, vm.ctx.none()),
        Err(error) if stop::check(vm).is_err() => return Err(error),
        Err(error) => (vm.ctx.none(), error.into()),
    };
    finish.call((value, error), vm)
}

/// Copies out what [`run`] gave. A last expression that does not fit is left behind.
pub fn export(kind: HarnessKind, report: &PyObjectRef, vm: &VirtualMachine) -> PyResult<Value> {
    if kind != HarnessKind::Alone {
        return Export::new().value(report, vm);
    }
    // No other report is large.
    let without_value = || Value::Tuple(vec!["passed".into(), Value::None]);
    let copy = Export::if_it_fits(report, vm)?;
    Ok(copy.unwrap_or_else(|| crate::allocator::uncounted(without_value)))
}

fn run_tests(
    variables: ArgMapping,
    entry_point: Option<PyStrRef>,
    vm: &VirtualMachine,
) -> PyResult {
    let (tests, code) = (Tests::of(vm)?, Namespace::of(vm)?.tests.take());
    let code = code.ok_or_else(|| vm.new_runtime_error("the tests have run already"))?;
    let policy = TestViews::of(vm)?.0.policy.clone();
    if let Some(name) = entry_point {
        policy.builtins.pop_item(name.as_object(), vm)?;
    }
    tests.have_started.set(true);
    policy.run_with_locals(code, &tests.globals, variables, vm)
}

fn program_lines(error: PyBaseExceptionRef, vm: &VirtualMachine) -> PyResult<Vec<PyObjectRef>> {
    let namespace = Namespace::of(vm)?;
    let sources = namespace.sources.borrow();
    let program = sources.last().map(|source| source.path.as_str());
    let own = frames::entries(&error)
        .filter(|entry| Some(entry.frame.iframe().code().source_path().as_str()) == program);
    Ok(own.map(|entry| vm.new_pyobj(entry.lineno.get())).collect())
}
