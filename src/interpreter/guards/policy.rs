//! An allowlist's grants, as the Python objects that enforce them in one interpreter.

use std::cell::Cell;
use std::sync::Arc;

use rustpython_vm::builtins::{PyCode, PyDictRef, PyStr};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::{ArgMapping, FuncArgs};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::importable::Importable;
use crate::allowlist::{Grants, catalogue};
use crate::interpreter::environment::host::Rights;
use crate::interpreter::vm::code;
use crate::interpreter::vm::engine_local::engine_local;

/// The file name of the trampoline's code.
pub const TRAMPOLINE: &str = "<trampoline>";

pub struct Policy {
    pub grants: Arc<Grants>,
    /// No snippet ever holds this dict, since it could then add to it for later runs.
    pub builtins: PyDictRef,
    /// The functions of `trampoline.py`. Each has these builtins, and calls its first argument.
    pub(super) trampolines: [PyObjectRef; 2],
    /// The trampolines' globals. They start empty, but a snippet can fill them by passing `globals`
    /// as a callback, so they are cleared with its views.
    pub(super) trampoline_globals: PyDictRef,
    pub(super) trampoline_codes: [PyRef<PyCode>; 2],
    /// `given_builtins::run_code`, as a Python callable.
    pub(super) code_runner: PyObjectRef,
    pub(super) importable: Importable,
    pub rights: Rights,
    /// A snippet has changed `builtins` through the module's view, so the reset must build a new
    /// policy.
    pub is_altered: Cell<bool>,
}

engine_local!(Policy);

impl Policy {
    pub(super) fn empty(code_runner: PyObjectRef, vm: &VirtualMachine) -> PyResult<Self> {
        let module = code::compile(include_str!("trampoline.py"), Mode::Exec, TRAMPOLINE, vm)?;
        let code_of = |name| {
            let constants = module.constants.iter();
            constants
                .filter_map(|constant| constant.as_object().downcast_ref::<PyCode>())
                .find(|code| code.obj_name.as_str() == name)
                .map(Py::to_owned)
                .ok_or_else(|| vm.new_runtime_error(format!("trampoline.py defines no {name}")))
        };
        Ok(Self {
            grants: Arc::default(),
            builtins: vm.ctx.new_dict(),
            trampolines: [vm.ctx.none(), vm.ctx.none()],
            trampoline_globals: vm.ctx.new_dict(),
            trampoline_codes: [code_of("trampoline")?, code_of("trampoline_two")?],
            code_runner,
            importable: Importable::default(),
            rights: Rights::default(),
            is_altered: Cell::new(false),
        })
    }

    /// Calls `callable` from a trampoline's frame, so that it has only the snippet's rights and any
    /// code that it runs has the snippet's builtins.
    pub fn call_as_snippet(
        &self,
        callable: &PyObject,
        mut arguments: FuncArgs,
        vm: &VirtualMachine,
    ) -> PyResult {
        arguments.prepend_arg(callable.to_owned());
        let [trampoline, _] = &self.trampolines;
        trampoline.call(arguments, vm)
    }

    /// Runs a module's code with the snippet's builtins.
    pub fn run_as_snippet(
        &self,
        code: PyRef<PyCode>,
        globals: &PyDictRef,
        vm: &VirtualMachine,
    ) -> PyResult {
        let [_, trampoline_two] = &self.trampolines;
        let arguments = vec![
            self.code_runner.clone(),
            code.into(),
            globals.clone().into(),
        ];
        trampoline_two.vectorcall(arguments, 3, None, vm)
    }

    /// Like [`run_as_snippet`](Self::run_as_snippet), with locals apart from the globals.
    pub fn run_with_locals(
        &self,
        code: PyRef<PyCode>,
        globals: &PyDictRef,
        locals: ArgMapping,
        vm: &VirtualMachine,
    ) -> PyResult {
        let arguments = vec![code.into(), globals.clone().into(), locals.obj().to_owned()];
        self.call_as_snippet(&self.code_runner, arguments.into(), vm)
    }

    /// The objects that the policy keeps from run to run, which a collection must not empty.
    pub fn objects(&self) -> [PyObjectRef; 4] {
        let [trampoline, trampoline_two] = self.trampolines.clone();
        [
            self.builtins.clone().into(),
            trampoline,
            trampoline_two,
            self.code_runner.clone(),
        ]
    }

    pub fn is_for(&self, grants: &Arc<Grants>) -> bool {
        !self.builtins.is_empty() && self.grants == *grants
    }

    pub fn granted_modules(&self) -> Vec<String> {
        let names = catalogue::modules().map(|(name, _)| name);
        names
            .filter(|name| self.grants.opens(name))
            .map(str::to_owned)
            .collect()
    }

    /// A copy of the granted builtins, without the hidden keys, that is safe to give to a snippet.
    pub fn visible_builtins(&self, vm: &VirtualMachine) -> PyResult<PyDictRef> {
        let copy = vm.ctx.new_dict();
        for (key, value) in self.builtins.items_vec() {
            if key.downcastable::<PyStr>() {
                copy.set_item(&*key, value, vm)?;
            }
        }
        Ok(copy)
    }
}
