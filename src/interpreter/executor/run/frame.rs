//! One call under way, and its registers.

use std::mem;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine, signal};

use crate::interpreter::executor::machine::Machine;
use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::classes::Traits;
use crate::interpreter::executor::program::op::{Register, Source, Target, Usage};
use crate::interpreter::executor::values::value::Value;

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub machine: &'a Machine,
    pub vm: &'a VirtualMachine,
}

pub struct Frame<'a> {
    pub runner: Runner<'a>,
    pub body: &'a Body,
    pub slots: &'a mut [Value],
    /// The operation that is being done the general way, or that raised or yielded.
    pub position: usize,
    pub has_yielded: bool,
    pub is_framed: bool,
}

/// Why a quick path did not finish: an exception, or else it does not fit and has done nothing.
pub struct Detour(pub Option<PyBaseExceptionRef>);

pub const UNFIT: Detour = Detour(None);

pub type Quick<T = ()> = Result<T, Detour>;

impl From<PyBaseExceptionRef> for Detour {
    #[inline]
    fn from(raised: PyBaseExceptionRef) -> Self {
        Self(Some(raised))
    }
}

pub trait OrUnfit<T> {
    fn or_unfit(self) -> Quick<T>;
}

impl<T> OrUnfit<T> for Option<T> {
    #[inline(always)]
    fn or_unfit(self) -> Quick<T> {
        match self {
            Some(value) => Ok(value),
            None => Err(UNFIT),
        }
    }
}

#[inline(always)]
pub fn require(fits: bool) -> Quick {
    fits.then_some(()).or_unfit()
}

impl Runner<'_> {
    #[inline]
    pub fn publish(self) {
        self.machine.publish(self.vm);
    }

    #[inline(always)]
    pub fn checkpoint(self) -> PyResult<()> {
        let ticks = self.machine.ticks.get().wrapping_add(1);
        self.machine.ticks.set(ticks);
        match ticks {
            // This also lets RustPython free what other threads might have been reading.
            0 => crate::interpreter::limits::stop::check(self.vm)
                .and_then(|()| self.vm.check_signals()),
            _ => signal::check_signals(self.vm),
        }
    }

    #[inline]
    pub fn traits(self, object: &PyObject) -> Traits {
        self.machine.classes.traits(object.class(), self.vm)
    }

    #[inline]
    pub fn is_globals(self, object: &PyObject) -> bool {
        object.is(&self.machine.globals.dict)
    }

    /// Whether native code can be handed the value with nothing published.
    #[inline]
    pub fn is_quiet(self, value: &Value) -> bool {
        match value {
            Value::Object(object) => self.traits(object).is_quiet && !self.is_globals(object),
            other => !matches!(other, Value::Cursor(_)),
        }
    }

    #[inline(always)]
    pub fn read(self, object: &PyObject, usage: Usage) -> Value {
        match usage {
            Usage::Operand => Value::unboxed(object, self.vm),
            _ => Value::of(object, self.vm),
        }
    }

    #[inline(always)]
    pub fn adopt(self, object: PyObjectRef, usage: Usage) -> Value {
        match usage {
            Usage::Operand => Value::unbox(object, self.vm),
            _ => Value::from_object(object, self.vm),
        }
    }
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn new(runner: Runner<'a>, body: &'a Body, slots: &'a mut [Value]) -> Self {
        Self {
            runner,
            body,
            slots,
            position: 0,
            has_yielded: false,
            is_framed: false,
        }
    }

    #[inline(always)]
    pub fn get(&self, source: Source) -> &Value {
        match self.slots.get(usize::from(source.0)) {
            Some(value) => value,
            None => self.constant(source),
        }
    }

    #[inline(always)]
    fn constant(&self, source: Source) -> &'a Value {
        &self.body.constants[usize::from(!source.0)]
    }

    #[inline(always)]
    pub fn slot(&mut self, register: Register) -> &mut Value {
        &mut self.slots[usize::from(register)]
    }

    #[inline(always)]
    pub fn temporary(&mut self, source: Source) -> Option<&mut Value> {
        let index = usize::from(source.0);
        self.slots
            .get_mut(index)
            .filter(|_| index >= self.body.variables)
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, value: Value) {
        self.slot(register).replace(value);
    }

    #[inline(always)]
    pub fn put(&mut self, to: Target, value: Value) {
        match to.usage {
            Usage::Discarded => value.discard(),
            _ => self.set(to.register, value),
        }
    }

    pub fn put_object(&mut self, to: Target, object: PyObjectRef) {
        self.put(to, self.runner.adopt(object, to.usage));
    }

    pub fn set_object(&mut self, register: Register, object: PyObjectRef) {
        self.set(register, Value::from_object(object, self.runner.vm));
    }

    /// Goes after an operation has read an operand in place.
    #[inline(always)]
    pub fn release(&mut self, source: Source) {
        if let Some(slot) = self.temporary(source) {
            slot.replace(Value::Unbound);
        }
    }

    #[inline(always)]
    pub fn peek(&mut self, source: Source) -> Value {
        let Runner { machine, vm } = self.runner;
        match self.slots.get_mut(usize::from(source.0)) {
            Some(slot) => slot.share(machine.keeps_identity.get(), vm),
            None => self.constant(source).copy(),
        }
    }

    #[inline(always)]
    pub fn take(&mut self, source: Source) -> Value {
        match self.temporary(source) {
            Some(slot) => mem::take(slot),
            None => self.peek(source),
        }
    }

    #[inline]
    pub fn peek_object(&mut self, source: Source) -> PyObjectRef {
        let vm = self.runner.vm;
        match self.slots.get_mut(usize::from(source.0)) {
            Some(slot) => slot.settle(vm),
            None => self.constant(source).to_object(vm),
        }
    }

    #[inline]
    pub fn take_object(&mut self, source: Source) -> PyObjectRef {
        let vm = self.runner.vm;
        match self.temporary(source) {
            Some(slot) => mem::take(slot).into_object(vm),
            None => self.peek_object(source),
        }
    }

    pub fn take_objects(&mut self, sources: &[Source]) -> Vec<PyObjectRef> {
        sources
            .iter()
            .map(|source| self.take_object(*source))
            .collect()
    }
}
