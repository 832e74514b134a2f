//! Starts and ends a call, and gives it a placeholder frame once it needs a real one.

use std::mem::{self, ManuallyDrop};

use rustpython_vm::builtins::{PyBaseExceptionRef, PyDict, PyFunction};
use rustpython_vm::frame::FrameObjectRef;
use rustpython_vm::{AsObject, Py, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::frame::{Bailout, Frame, Runner};
use super::generator_wrappers::StateHolder;
use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::functions::{read_cell, tuple_of};
use crate::interpreter::executor::program::op::Usage;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::value::{GeneratorState, Value};
use crate::interpreter::vm::ownership::Part;

/// A call with no more registers than this keeps them on the thread's stack.
const INLINE_REGISTERS: usize = 20;

/// Room for a call's registers. They are emptied one by one when the call ends, which is faster
/// than dropping the whole array.
pub struct Registers {
    inline: ManuallyDrop<[Value; INLINE_REGISTERS]>,
    heap: Option<Box<[Value]>>,
}

impl Default for Registers {
    #[inline(always)]
    fn default() -> Self {
        Self {
            inline: ManuallyDrop::new([const { Value::Unbound }; _]),
            heap: None,
        }
    }
}

impl Registers {
    /// The caller must pass these to [`Runner::activate`], which empties them, or their values
    /// leak.
    #[inline(always)]
    pub fn of(&mut self, body: &Body) -> &mut [Value] {
        match self.inline.get_mut(..body.registers) {
            Some(slots) => slots,
            None => self.heap.insert(body.new_registers()),
        }
    }
}

impl Runner<'_> {
    /// Calls a function whose arguments are already in their registers. `usage` is that of the
    /// result, and `is_framed` asks for a placeholder frame from the start.
    #[inline(always)]
    pub fn activate(
        self,
        body: &Body,
        function: &Py<PyFunction>,
        (usage, is_framed): (Usage, bool),
        slots: &mut [Value],
    ) -> PyResult<Value> {
        if !body.code.freevars.is_empty() {
            self.copy_closure(body, function, slots);
        }
        match body.is_generator {
            true => self.call_generator_function(body, function, slots, usage),
            false => self.run(body, slots, is_framed),
        }
    }

    #[inline(never)]
    fn copy_closure(self, body: &Body, function: &Py<PyFunction>, slots: &mut [Value]) {
        let Some(cells) = tuple_of(function, Part::Closure, self.vm) else {
            return;
        };
        for (slot, cell) in slots[body.first_free_variable()..]
            .iter_mut()
            .zip(cells.as_slice())
        {
            slot.replace(Value::Object(cell.clone()));
        }
    }

    /// Runs `body` to its end, and leaves the registers empty.
    #[inline(always)]
    pub fn run(self, body: &Body, slots: &mut [Value], is_framed: bool) -> PyResult<Value> {
        let result = Frame::new(self, body, slots).run(is_framed, &mut None);
        for slot in slots.iter_mut().filter(|slot| slot.owns_something()) {
            slot.replace(Value::Unbound);
        }
        result
    }

    /// For a call from native code: whether the innermost real frame may be someone else's. The
    /// guards would then take the snippet's code for that frame's.
    #[inline]
    pub fn needs_a_frame(self) -> bool {
        rustpython_vm::frame::current_thread_iframe().addr()
            != self.state.innermost_placeholder.get()
    }
}

impl Frame<'_> {
    /// Runs with no real frame for as long as it can, unless `is_framed`. `handling` is the
    /// exception that a generator is handling, on entry and again on exit.
    #[inline(always)]
    pub fn run(
        &mut self,
        is_framed: bool,
        handling: &mut Option<PyBaseExceptionRef>,
    ) -> PyResult<Value> {
        let depth = &self.runner.state.frameless_calls;
        let bailout = if is_framed {
            None
        } else {
            depth.update(|depth| depth + 1);
            let result = self.dispatch();
            depth.update(|depth| depth - 1);
            match result {
                Ok(value) => return Ok(value),
                Err(bailout) => Some(bailout),
            }
        };
        self.run_framed(bailout, handling)
    }

    /// Pushes a placeholder frame, and runs the rest of the call under it, starting with `bailout`.
    #[inline(never)]
    pub fn run_framed(
        &mut self,
        bailout: Option<Bailout>,
        handling: &mut Option<PyBaseExceptionRef>,
    ) -> PyResult<Value> {
        let Runner { state, vm } = self.runner;
        self.is_framed = true;
        let placeholder = self.body.placeholders.take(vm)?;
        placeholder.set_lasti(0);
        let outer = state
            .innermost_placeholder
            .replace(std::ptr::from_ref(placeholder.iframe()).addr());
        let result = vm.with_frame(&placeholder, handling.take(), || {
            let result = self.run_with_placeholder(&placeholder, bailout);
            *handling = vm.current_exception().filter(|_| self.has_yielded);
            result
        });
        state.innermost_placeholder.set(outer);
        self.leave(placeholder);
        result
    }

    /// Alternates between the fast paths and whatever they bail out with.
    fn run_with_placeholder(
        &mut self,
        placeholder: &FrameObjectRef,
        mut bailout: Option<Bailout>,
    ) -> PyResult<Value> {
        loop {
            let attempt = match bailout {
                None => Ok(self.position),
                Some(Bailout(Some(raised))) => Err(raised),
                Some(Bailout(None)) => {
                    let vm = self.runner.write_back();
                    // The guards look at the frame's current instruction. It is set only while the
                    // slow path runs, so that no fast path is mistaken for it.
                    placeholder.set_lasti(self.body.origins[self.position].offset + 1);
                    let next = self.slow_path(vm);
                    placeholder.set_lasti(0);
                    next
                }
            };
            self.position = attempt.or_else(|raised| self.unwind(raised, placeholder))?;
            match self.dispatch() {
                Ok(value) => return Ok(value),
                Err(next) => bailout = Some(next),
            }
        }
    }

    /// Returns the placeholder to its pool, unless a traceback refers to it. A real frame would
    /// then keep its variables alive, which a `__del__` can observe, so they move into the
    /// placeholder.
    fn leave(&mut self, placeholder: FrameObjectRef) {
        let vm = self.runner.vm;
        let variables = &mut self.slots[..self.body.variables];
        let is_seen = placeholder.as_object().strong_count() > 1 && self.body.is_function();
        if !is_seen
            || self.has_yielded
            || variables
                .iter()
                .all(|variable| variable.is_trivial_to_drop(vm))
        {
            return self.body.placeholders.give_back(placeholder);
        }
        let kept = GeneratorState::new(
            &self.body.code,
            variables.iter_mut().map(mem::take).collect(),
        );
        let vm = self.runner.write_back();
        // A function's frame never reads its dict of locals, so the variables can be kept there.
        let locals = placeholder.iframe().locals.as_object(vm);
        let _ = locals.set_item(
            vm.ctx.empty_str,
            StateHolder::new(kept).into_pyobject(vm),
            vm,
        );
    }
}

/// A variable of a call that has raised, from the placeholder frame in its traceback.
pub fn kept_variable(
    placeholder: &FrameObjectRef,
    index: usize,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let vm = RestrictedVm::new(vm);
    let locals = placeholder
        .iframe()
        .locals
        .get()?
        .obj()
        .exact::<PyDict>(vm)?;
    let holder = vm.get_by_str(locals, vm.ctx().empty_str).ok()??;
    let variable = holder.downcast_ref::<StateHolder>()?.object_in(index)?;
    match variable.class().is(vm.ctx().types.cell_type) {
        true => read_cell(&variable, vm),
        false => Some(variable),
    }
}
