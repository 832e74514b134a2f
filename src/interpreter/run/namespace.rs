//! What one run or session keeps: its globals, its views of modules and its sources.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::builtins::PyDictRef;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::host_functions::{self, Borrowed};
use crate::interpreter::compile::{self, Source};
use crate::interpreter::guards::Views;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::request::Request;

pub struct Namespace {
    pub globals: PyDictRef,
    pub views: Rc<Views>,
    pub sources: RefCell<Vec<Source>>,
    /// The last run's own host functions.
    borrowed: RefCell<Vec<Borrowed>>,
}

engine_local!(Namespace);

impl Namespace {
    /// The one that the last run left, or a fresh one.
    pub fn open(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        if let Some(namespace) = Self::current() {
            return Ok(namespace);
        }
        let globals = vm.ctx.new_dict();
        let namespace = Self {
            views: Views::new(globals.clone(), vm)?.install(),
            globals,
            sources: RefCell::default(),
            borrowed: RefCell::default(),
        };
        Ok(namespace.install())
    }

    /// No VM may be entered, so that dropping a snippet's objects runs none of its code.
    pub fn close() {
        Views::uninstall();
        // Each function refers back to the globals, so only this frees them without a collection.
        Self::uninstall().inspect(|namespace| namespace.globals.clear());
    }

    pub fn define(&self, name: &str, value: PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
        self.globals.set_item(vm.ctx.intern_str(name), value, vm)
    }

    /// Takes the last run's own host functions away, and defines this run's.
    pub fn offer_functions(&self, request: &Request, vm: &VirtualMachine) -> PyResult<()> {
        for function in self.borrowed.take() {
            function.give_back(&self.globals, vm)?;
        }
        self.borrowed
            .replace(host_functions::define(request, &self.globals, vm)?);
        Ok(())
    }

    /// Runs a snippet, and gives its last expression's value.
    pub fn run(&self, text: &str, filename: &str, vm: &VirtualMachine) -> PyResult {
        let pieces = compile::snippet(text, filename, &mut self.sources.borrow_mut(), vm)?;
        let run = |_, piece| self.views.policy.run_as_snippet(piece, &self.globals, vm);
        pieces.into_iter().try_fold(vm.ctx.none(), run)
    }
}
