//! Global variables, and the variables that closures share through cells.

use std::mem;
use std::rc::Rc;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{AsObject, PyObject, PyResult, VirtualMachine};

use super::frame::{FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::functions::{read_cell, write_cell};
use crate::interpreter::executor::program::globals::Global;
use crate::interpreter::executor::program::op::{Register, Source, Target, Usage};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(always)]
    pub fn load_global(&mut self, to: Target, global: &Rc<Global>) -> FastResult {
        let value = match (&*global.value.borrow(), to.usage) {
            (Value::Int(int), Usage::Operand) => Some(Value::Int(*int)),
            (Value::Float(float), Usage::Operand) => Some(Value::Float(*float)),
            (Value::Object(object), Usage::Callee) => Some(self.runner.callee(global, object)),
            (Value::Object(object), usage) if usage != Usage::Operand => {
                Some(Value::Object(object.clone()))
            }
            _ => None,
        };
        let value = match value {
            Some(value) => value,
            None => self.runner.read_global(global, to.usage)?,
        };
        self.set(to.register, value);
        Ok(())
    }

    pub fn slow_load_global(
        &mut self,
        to: Target,
        global: &Rc<Global>,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        let runner @ Runner { state, .. } = self.runner;
        if !state
            .globals
            .fetch(global, true, &state.registry, runner.vm)?
        {
            let message = format!("name '{}' is not defined", global.name);
            return Err(vm.new_name_error(message, global.name.to_owned()));
        }
        self.set(to.register, self.runner.read_cached(global, to.usage));
        Ok(())
    }

    #[inline(always)]
    pub fn store_global(&mut self, from: Source, global: &Rc<Global>) -> PyResult<()> {
        let (value, Runner { state, vm }) = (self.take(from), self.runner);
        if !global.is_dirty() {
            return state.globals.store(global, value, vm);
        }
        global.value.replace(value).discard();
        Ok(())
    }

    pub fn require_bound(&self, register: Register) -> FastResult {
        require(!matches!(self.get(register.into()), Value::Unbound))
    }

    /// The error for reading a variable that has no value.
    pub fn unbound(&self, register: Register, vm: &VirtualMachine) -> PyBaseExceptionRef {
        let name = self
            .body
            .variable_name(register)
            .unwrap_or(vm.ctx.empty_str);
        if usize::from(register) < self.body.first_free_variable() {
            return vm.new_unbound_local_error(format!(
                "local variable '{name}' referenced before assignment"
            ));
        }
        let message = format!(
            "cannot access free variable '{name}' where it is not associated with a value in enclosing scope"
        );
        vm.new_name_error(message, name.to_owned())
    }

    pub fn make_cell(&mut self, register: Register) -> PyResult<()> {
        let vm = self.runner.vm;
        let contents = match mem::take(self.slot(register)) {
            Value::Unbound => None,
            value => Some(value.into_object(vm)),
        };
        self.set(register, Value::Object(vm.new_cell(contents)?));
        Ok(())
    }

    pub fn load_cell(&mut self, to: Target, cell: Register) -> FastResult {
        let runner = self.runner;
        let value = match self.get(cell.into()) {
            held if let Some(cell) = runner.cell_in(held) => {
                runner.owned_value(read_cell(cell, runner.vm).or_slow_path()?, to.usage)
            }
            // Otherwise the cell is elided, and the register has the value itself.
            Value::Unbound => return Err(SLOW_PATH),
            Value::Object(object) => runner.borrowed_value(object, to.usage),
            _ => self.peek(cell.into()),
        };
        self.set(to.register, value);
        Ok(())
    }

    pub fn store_cell(&mut self, cell: Register, from: Option<Source>) -> PyResult<()> {
        let value = from.map(|from| self.take_object(from));
        write_cell(self.peek_object(cell.into()), value, self.runner.vm)
    }
}

impl Runner<'_> {
    #[inline(always)]
    pub fn cell_in(self, value: &Value) -> Option<&PyObject> {
        value
            .object()
            .filter(|it| it.class().is(self.vm.ctx().types.cell_type))
    }

    /// The cheapest form of a global that is about to be called.
    #[inline(always)]
    fn callee(self, global: &Global, object: &PyObject) -> Value {
        if let Some(builtin) = global.builtin.get() {
            return Value::Builtin(builtin);
        }
        if global.last_callee.get().0 != object.get_id() {
            global
                .last_callee
                .set((object.get_id(), self.state.retained.add(object, self.vm)));
        }
        match global.last_callee.get().1 {
            Some(index) => Value::Retained(index),
            None => Value::Object(object.to_owned()),
        }
    }

    #[inline(never)]
    fn read_global(self, global: &Rc<Global>, usage: Usage) -> FastResult<Value> {
        let Runner { state, vm } = self;
        if matches!(*global.value.borrow(), Value::Unbound) {
            require(state.globals.fetch(global, false, &state.registry, vm)?)?;
        }
        Ok(self.read_cached(global, usage))
    }

    #[inline(always)]
    fn read_cached(self, global: &Global, usage: Usage) -> Value {
        match (&mut *global.value.borrow_mut(), usage) {
            (Value::Object(object), Usage::Callee) => self.callee(global, object),
            (Value::Object(object), Usage::Operand) => Value::unboxed(object, self.vm),
            (value, Usage::Operand) => value.copy(),
            (value, _) => value.share(self.state.keeps_identity.get(), self.vm),
        }
    }
}
