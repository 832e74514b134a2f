//! Global variables, and those in cells.

use std::mem;
use std::rc::Rc;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{AsObject, PyObject, PyResult};

use super::frame::{Frame, OrUnfit, Quick, Runner, UNFIT, require};
use crate::interpreter::executor::program::functions::{new_cell, read_cell, write_cell};
use crate::interpreter::executor::program::globals::Global;
use crate::interpreter::executor::program::op::{Register, Source, Target, Usage};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(always)]
    pub fn load_global(&mut self, to: Target, global: &Rc<Global>) -> Quick {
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

    pub fn find_global(&mut self, to: Target, global: &Rc<Global>) -> PyResult<()> {
        let Runner { machine, vm } = self.runner;
        if !machine.globals.fetch(global, true, &machine.natives, vm)? {
            let message = format!("name '{}' is not defined", global.name);
            return Err(vm.new_name_error(message, global.name.to_owned()));
        }
        self.set(to.register, self.runner.read_held(global, to.usage));
        Ok(())
    }

    #[inline(always)]
    pub fn store_global(&mut self, from: Source, global: &Rc<Global>) -> PyResult<()> {
        let (value, Runner { machine, vm }) = (self.take(from), self.runner);
        if !global.is_changed() {
            return machine.globals.store(global, value, vm);
        }
        global.value.replace(value).discard();
        Ok(())
    }

    pub fn require_bound(&self, register: Register) -> Quick {
        require(!matches!(self.get(register.into()), Value::Unbound))
    }

    pub fn unbound(&self, register: Register) -> PyBaseExceptionRef {
        let vm = self.runner.vm;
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
        self.set(register, Value::Object(new_cell(contents, vm)?));
        Ok(())
    }

    pub fn load_cell(&mut self, to: Target, cell: Register) -> Quick {
        let runner = self.runner;
        let value = match self.get(cell.into()) {
            held if let Some(cell) = runner.cell_in(held) => {
                runner.adopt(read_cell(cell, runner.vm).or_unfit()?, to.usage)
            }
            // A generator expression was given the value itself.
            Value::Unbound => return Err(UNFIT),
            Value::Object(object) => runner.read(object, to.usage),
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
            .filter(|it| it.class().is(self.vm.ctx.types.cell_type))
    }

    #[inline(always)]
    fn callee(self, global: &Global, object: &PyObject) -> Value {
        if let Some(shortcut) = global.shortcut.get() {
            return Value::Shortcut(shortcut);
        }
        if global.pin.get().0 != object.get_id() {
            global
                .pin
                .set((object.get_id(), self.machine.pins.add(object, self.vm)));
        }
        match global.pin.get().1 {
            Some(pin) => Value::Pinned(pin),
            None => Value::Object(object.to_owned()),
        }
    }

    #[inline(never)]
    fn read_global(self, global: &Rc<Global>, usage: Usage) -> Quick<Value> {
        let Runner { machine, vm } = self;
        if matches!(*global.value.borrow(), Value::Unbound) {
            require(machine.globals.fetch(global, false, &machine.natives, vm)?)?;
        }
        Ok(self.read_held(global, usage))
    }

    #[inline(always)]
    fn read_held(self, global: &Global, usage: Usage) -> Value {
        match (&mut *global.value.borrow_mut(), usage) {
            (Value::Object(object), Usage::Callee) => self.callee(global, object),
            (Value::Object(object), Usage::Operand) => Value::unboxed(object, self.vm),
            (value, Usage::Operand) => value.copy(),
            (value, _) => value.share(self.machine.keeps_identity.get(), self.vm),
        }
    }
}
