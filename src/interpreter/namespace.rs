//! The world of one run or session: its globals, its modules and its sources.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::builtins::{PyDictRef, PyModule};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::compile::Source;
use super::guards::Policy;
use super::state::State;

pub(super) struct Namespace {
    pub globals: PyDictRef,
    /// `__main__`, and a view of each module that a snippet has imported.
    pub modules: PyDictRef,
    pub sources: RefCell<Vec<Source>>,
    /// Bytes that the current run has printed.
    pub printed: Cell<u64>,
    policy: Rc<Policy>,
}

impl Namespace {
    pub fn new(state: &State, vm: &VirtualMachine) -> PyResult<Self> {
        let globals = vm.ctx.new_dict();
        let main: PyRef<PyModule> = vm.new_module("__main__", globals.clone(), None);
        let modules = vm.ctx.new_dict();
        modules.set_item("__main__", main.into(), vm)?;

        Ok(Self {
            globals,
            modules,
            sources: RefCell::default(),
            printed: Cell::new(0),
            policy: state.policy(),
        })
    }

    pub fn define(&self, name: &str, value: PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
        self.globals.set_item(vm.ctx.intern_str(name), value, vm)
    }

    /// Calls `callable` from a frame of the snippet's, so that it has only the snippet's rights
    /// and any code that it runs has the snippet's builtins.
    pub fn call_as_snippet(
        &self,
        callable: &PyObject,
        mut arguments: FuncArgs,
        vm: &VirtualMachine,
    ) -> PyResult {
        arguments.prepend_arg(callable.to_owned());
        self.policy.relay.call(arguments, vm)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // Each function refers back to the globals, so only this frees them without a collection.
        self.globals.clear();
        self.modules.clear();
        self.policy.relay_globals.clear();
    }
}
