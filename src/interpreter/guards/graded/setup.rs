//! Makes the tests' side of a run, and takes it down.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::libraries::{self, Watched};
use super::test_builtins::TestBuiltins;
use super::{PROGRAM_MODULE, Tests, mirror};
use crate::interpreter::guards::builtins::policy_with;
use crate::interpreter::guards::snippet_modules;
use crate::interpreter::guards::views::{TestViews, Views};
use crate::interpreter::limits::stop;
use crate::interpreter::vm::engine_local::EngineLocal;

/// The arguments are those of `begin_tests` in `harness/python/_harness/level.py`.
pub fn begin(
    main: PyObjectRef,
    checks: PyObjectRef,
    fill_gap: PyObjectRef,
    judge: PyObjectRef,
    imports: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let program = Views::of(vm)?;
    let (grants, library) = (program.policy.grants.clone(), &program.library);
    let policy = policy_with(
        |table, vm| TestBuiltins::around(table, fill_gap, vm),
        grants,
        &program.policy,
        library,
        vm,
    );
    policy.builtins.set_item("__checks__", checks, vm)?;
    let globals = main.dict().unwrap_or_else(|| vm.ctx.new_dict());
    if let Some(file) = program
        .main(vm)?
        .dict()
        .map_or(Ok(None), |it| it.get_item_opt("__file__", vm))?
    {
        globals.set_item("__file__", file, vm)?;
    }
    let views = program.for_tests(policy, mirror::set_member, vm);
    views.modules.set_item("__main__", main, vm)?;
    views
        .modules
        .set_item(PROGRAM_MODULE, program.main(vm)?, vm)?;
    let mut files = BTreeSet::new();
    let imports: Vec<String> = imports.try_to_value(vm)?;
    let watched = watch_libraries(&imports, &program, vm)?;
    for name in imports {
        if !program.has(&name) && snippet_modules::is_in_workspace(&name, &program, vm)? {
            files.insert(name);
        }
    }
    let tests = Tests {
        globals,
        have_started: Cell::new(false),
        library_change: RefCell::default(),
        watched,
        unnamed_deputies: OnceCell::new(),
        files,
        classes: RefCell::default(),
        judged: judge.get_attr("names", vm)?.try_to_value(vm)?,
        judge,
    };
    TestViews(Rc::new(views)).install();
    tests.install();
    Ok(())
}

/// No VM may be entered.
pub fn close() {
    if let Some(tests) = Tests::uninstall() {
        tests.globals.clear();
    }
    if let Some(views) = TestViews::uninstall() {
        views.0.policy.builtins.clear();
    }
}

/// Loads those of the tests' `imports` that are in a library, and notes all that they can call.
fn watch_libraries(
    imports: &[String],
    program: &Views,
    vm: &VirtualMachine,
) -> PyResult<Vec<Watched>> {
    let is_in_library = |name: &&String| program.policy.grants.libraries.module(name).is_some();
    let names = Vec::from_iter(imports.iter().filter(is_in_library));
    if names.is_empty() {
        return Ok(Vec::new());
    }
    for name in names {
        // The tests meet an error again when they import it.
        drop(snippet_modules::find(name, program, vm));
        stop::check(vm)?;
    }
    let (builtins, main) = (&program.policy.builtins, program.main(vm)?);
    Ok(libraries::watch(&program.modules, builtins, &main, vm))
}
