//! What one run or session keeps: its globals, its views of modules and its sources.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::compiler::Mode;
use rustpython_vm::{PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::host_functions::{self, RunFunction};
use crate::file_ops::WORKSPACE;
use crate::interpreter::compile::{self, Source};
use crate::interpreter::environment;
use crate::interpreter::executor;
use crate::interpreter::guards::Views;
use crate::interpreter::guards::graded;
use crate::interpreter::library::{Library, changes, hooks};
use crate::interpreter::limits::side_table;
use crate::interpreter::vm::code;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::request::Request;

/// The file name of a grader's test code.
pub const TESTS_PATH: &str = "<tests>";

pub struct Namespace {
    pub globals: PyDictRef,
    pub views: Rc<Views>,
    pub sources: RefCell<Vec<Source>>,
    /// `sys.argv[0]`.
    pub script_name: RefCell<String>,
    /// A grader's test code, until it starts.
    pub(super) tests: RefCell<Option<PyRef<PyCode>>>,
    /// The host functions that were given to the last run only.
    run_functions: RefCell<Vec<RunFunction>>,
}

engine_local!(Namespace);

impl Namespace {
    /// The namespace that the last run left, or a new one.
    pub fn open(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        if let Some(namespace) = Self::current() {
            return Ok(namespace);
        }
        let globals = vm.ctx.new_dict();
        let namespace = Self {
            views: Views::new(globals.clone(), compile_file, vm)?.install(),
            globals,
            sources: RefCell::default(),
            script_name: RefCell::default(),
            tests: RefCell::default(),
            run_functions: RefCell::default(),
        };
        Ok(namespace.install())
    }

    /// Drops all that the run or session has kept. No VM may be entered, so that dropping a
    /// snippet's objects runs none of its code.
    pub fn close() {
        executor::close();
        graded::setup::close();
        Views::uninstall();
        hooks::forget_all();
        changes::forget_all();
        environment::reset();
        side_table::close();
        // Each function refers back to the globals, so only clearing them frees them without a
        // collection.
        Self::uninstall().inspect(|namespace| namespace.globals.clear());
    }

    pub fn define(&self, name: &str, value: PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
        self.globals.set_item(vm.ctx.intern_str(name), value, vm)
    }

    /// Removes the host functions that were for the last run only, and defines this run's.
    pub fn define_functions(&self, request: &Request, vm: &VirtualMachine) -> PyResult<()> {
        for function in self.run_functions.take() {
            function.remove(&self.globals, vm)?;
        }
        self.run_functions
            .replace(host_functions::define(request, &self.globals, vm)?);
        Ok(())
    }

    /// Runs a snippet, and gives its last expression's value.
    pub fn run(&self, request: &Request, vm: &VirtualMachine) -> PyResult {
        let (text, filename) = (&request.code, &request.filename);
        let pieces = compile::snippet(text, filename, &mut self.sources.borrow_mut(), vm)?;
        let is_in_session = request.environment.is_in_session;
        if !request.is_executor_off && (is_in_session || executor::has_work(&pieces)) {
            // The tests too may observe an optimisation, as with `is`.
            let all = Vec::from_iter(pieces.iter().chain(&*self.tests.borrow()).cloned());
            executor::prepare(&all, &self.globals, &self.views.policy.builtins);
        }
        let awaits = |piece: &PyRef<PyCode>| piece.flags.contains(CodeFlags::COROUTINE);
        if pieces.iter().any(awaits) {
            let step = |piece, vm: &VirtualMachine| Self::of(vm)?.run_piece(piece, vm);
            let pieces: Vec<_> = pieces
                .into_iter()
                .map(|piece| vm.new_pyobj((awaits(&piece), piece)))
                .collect();
            let has_tasks = self.views.policy.grants.can_import("asyncio");
            return Library::call(
                "_awaiting",
                "run_top_level",
                (vm.new_function("run", step), pieces, has_tasks),
                vm,
            );
        }
        pieces
            .into_iter()
            .try_fold(vm.ctx.none(), |_, piece| self.run_piece(piece, vm))
    }

    fn run_piece(&self, piece: PyRef<PyCode>, vm: &VirtualMachine) -> PyResult {
        environment::stop_points::before_piece(vm)?;
        executor::run(&piece, vm)
            .unwrap_or_else(|| self.views.policy.run_as_snippet(piece, &self.globals, vm))
    }

    /// Sets `sys.argv[0]`, and also `__file__` if the allowlist grants `open`.
    pub fn name_script(&self, filename: &str, vm: &VirtualMachine) -> PyResult<()> {
        let name = filename
            .rsplit('/')
            .next()
            .filter(|name| !name.is_empty() && !name.starts_with('<'));
        let name = name.unwrap_or("snippet.py");
        name.clone_into(&mut self.script_name.borrow_mut());
        match self.views.policy.grants.has_builtin("open") {
            true => self.define("__file__", vm.new_pyobj(format!("{WORKSPACE}/{name}")), vm),
            false => Ok(()),
        }
    }

    /// The text of a snippet, or of a file that one has imported. A grader's tests stay secret.
    pub fn source_text(&self, path: &str) -> Option<String> {
        let sources = self.sources.borrow();
        let is_script = || path == format!("{WORKSPACE}/{}", self.script_name.borrow());
        sources
            .iter()
            .find(|source| source.path == path && path != TESTS_PATH)
            .or_else(|| sources.last().filter(|_| is_script()))
            .map(|source| source.text.clone())
    }
}

fn compile_file(path: &str, text: &str, vm: &VirtualMachine) -> PyResult<PyRef<PyCode>> {
    // Insert at the front, since the last source must stay the running snippet's.
    Namespace::of(vm)?
        .sources
        .borrow_mut()
        .insert(0, Source::as_written(path, text));
    code::compile(text, Mode::Exec, path, vm)
}
