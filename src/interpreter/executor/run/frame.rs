//! One call under way: its registers, and how operations read and write them.

use std::mem;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::executor::classes::{CacheSafe, ClassInfo};
use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::op::{Register, Source, Target, Usage};
use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::executor::state::ExecutorState;
use crate::interpreter::executor::values::value::Value;

/// What every operation needs. It is the source of the real VM: see `restricted_vm`.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub state: &'a ExecutorState,
    pub vm: RestrictedVm<'a>,
}

/// The executor's own record of a call. RustPython's frames are called *real* frames here.
pub struct Frame<'a> {
    pub runner: Runner<'a>,
    pub body: &'a Body,
    /// The registers.
    pub slots: &'a mut [Value],
    /// The operation that is on the slow path, or that raised or yielded. It is not kept up to date
    /// on the fast path.
    pub position: usize,
    pub has_yielded: bool,
    /// A placeholder frame has been pushed for this call.
    pub is_framed: bool,
}

/// Why a fast path did not finish: it raised this exception, or else it does not apply.
pub struct Bailout(pub Option<PyBaseExceptionRef>);

/// The fast path does not apply. It must have changed nothing, since the slow path starts afresh.
pub const SLOW_PATH: Bailout = Bailout(None);

pub type FastResult<T = ()> = Result<T, Bailout>;

impl From<PyBaseExceptionRef> for Bailout {
    #[inline]
    fn from(raised: PyBaseExceptionRef) -> Self {
        Self(Some(raised))
    }
}

pub trait OrSlowPath<T> {
    fn or_slow_path(self) -> FastResult<T>;
}

impl<T> OrSlowPath<T> for Option<T> {
    #[inline(always)]
    fn or_slow_path(self) -> FastResult<T> {
        match self {
            Some(value) => Ok(value),
            None => Err(SLOW_PATH),
        }
    }
}

/// Bails out to the slow path unless the condition holds.
#[inline(always)]
pub fn require(fits: bool) -> FastResult {
    fits.then_some(()).or_slow_path()
}

impl<'a> Runner<'a> {
    #[inline(always)]
    pub fn new(state: &'a ExecutorState, vm: &'a VirtualMachine) -> Self {
        Self {
            state,
            vm: RestrictedVm::new(vm),
        }
    }

    /// Writes every cache back, and gives the VM that can run any code.
    #[inline]
    pub fn write_back(self) -> &'a VirtualMachine {
        self.vm.write_back(self.state)
    }

    /// The VM for an operation on some object: after a write-back, unless there is a `proof`.
    #[inline(always)]
    pub fn write_back_unless(self, proof: Option<CacheSafe>) -> &'a VirtualMachine {
        match proof {
            Some(proof) => self.vm.for_cache_safe(proof),
            None => self.write_back(),
        }
    }

    /// The VM for any operation on cache-safe operands. Those may contain instances, whose dicts
    /// native code can read, as `repr([namespace])` does. So the instances are written back.
    #[inline]
    pub fn write_back_instances(self, proof: CacheSafe) -> &'a VirtualMachine {
        self.state.instances.write_back(self.vm);
        self.vm.for_cache_safe(proof)
    }

    /// The VM for putting `key` in a dict or a set, after as little write-back as that needs.
    #[inline(always)]
    pub fn write_back_for_key(self, key: &PyObject) -> &'a VirtualMachine {
        match self.cache_safe_key(key) {
            Some(proof) => self.vm.for_cache_safe(proof),
            None if let Some(proof) = self.cache_safe(key) => self.write_back_instances(proof),
            None => self.write_back(),
        }
    }

    /// Raises if a limit has stopped the run.
    #[inline(always)]
    pub fn checkpoint(self) -> PyResult<()> {
        let ticks = self.state.ticks.get().wrapping_add(1);
        self.state.ticks.set(ticks);
        match ticks {
            // One in 256 is thorough: it cannot miss a stop, and lets RustPython free memory.
            0 => self
                .vm
                .check_stop()
                .and_then(|()| self.vm.check_signals_and_free()),
            _ => self.vm.check_signals(),
        }
    }

    #[inline]
    pub fn class_info(self, object: &PyObject) -> ClassInfo {
        self.state.classes.info(object.class(), self.vm.ctx())
    }

    #[inline]
    pub fn is_globals(self, object: &PyObject) -> bool {
        object.is(&self.state.globals.dict)
    }

    /// The dict of globals is never cache-safe, since it may be out of date.
    #[inline]
    pub fn cache_safe(self, object: &PyObject) -> Option<CacheSafe> {
        self.class_info(object)
            .cache_safe
            .filter(|_| !self.is_globals(object))
    }

    #[inline(always)]
    pub fn cache_safe_key(self, key: &PyObject) -> Option<CacheSafe> {
        self.state.classes.cache_safe_key(key, self.vm.ctx())
    }

    /// The value of an object, unboxed if it is only an operand.
    #[inline(always)]
    pub fn borrowed_value(self, object: &PyObject, usage: Usage) -> Value {
        match usage {
            Usage::Operand => Value::unboxed(object, self.vm),
            _ => Value::of(object, self.vm),
        }
    }

    /// Like [`Self::borrowed_value`], and takes over the reference.
    #[inline(always)]
    pub fn owned_value(self, object: PyObjectRef, usage: Usage) -> Value {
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

    /// The register, if `source` is a temporary and not a variable or a constant.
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

    /// Like [`Self::set`], and drops a result that is not used.
    #[inline(always)]
    pub fn put(&mut self, to: Target, value: Value) {
        match to.usage {
            Usage::Discarded => value.discard(),
            _ => self.set(to.register, value),
        }
    }

    pub fn put_object(&mut self, to: Target, object: PyObjectRef) {
        self.put(to, self.runner.owned_value(object, to.usage));
    }

    pub fn set_object(&mut self, register: Register, object: PyObjectRef) {
        self.set(register, Value::from_object(object, self.runner.vm));
    }

    /// Empties a temporary that an operation has read with [`Self::get`].
    #[inline(always)]
    pub fn release(&mut self, source: Source) {
        if let Some(slot) = self.temporary(source) {
            slot.replace(Value::Unbound);
        }
    }

    /// A second reference to the operand, which stays where it is.
    #[inline(always)]
    pub fn peek(&mut self, source: Source) -> Value {
        let Runner { state, vm } = self.runner;
        match self.slots.get_mut(usize::from(source.0)) {
            Some(slot) => slot.share(state.keeps_identity.get(), vm),
            None => self.constant(source).copy(),
        }
    }

    /// Moves the operand out of a temporary, or copies a variable or a constant.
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
            Some(slot) => slot.box_in_place(vm),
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
