//! Starts and ends a call, and gives it a real frame once it needs one.

use std::mem::{self, ManuallyDrop};

use rustpython_vm::builtins::{PyBaseExceptionRef, PyDict, PyFunction};
use rustpython_vm::frame::FrameObjectRef;
use rustpython_vm::{AsObject, Py, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::frame::{Detour, Frame, Runner};
use super::shell::Core;
use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::functions::{read_cell, tuple_of};
use crate::interpreter::executor::program::op::Usage;
use crate::interpreter::executor::values::value::{Suspended, Value};
use crate::interpreter::vm::ownership::Part;

/// A call with no more registers than this keeps them on the thread's stack.
const NEAR_REGISTERS: usize = 20;

/// Room for a call's registers. Each is emptied by hand, which is quicker than dropping them all.
pub struct Registers {
    near: ManuallyDrop<[Value; NEAR_REGISTERS]>,
    far: Option<Box<[Value]>>,
}

impl Default for Registers {
    #[inline(always)]
    fn default() -> Self {
        Self {
            near: ManuallyDrop::new([const { Value::Unbound }; _]),
            far: None,
        }
    }
}

impl Registers {
    /// They must go to [`Runner::activate`].
    #[inline(always)]
    pub fn of(&mut self, body: &Body) -> &mut [Value] {
        match self.near.get_mut(..body.registers) {
            Some(slots) => slots,
            None => self.far.insert(body.new_registers()),
        }
    }
}

impl Runner<'_> {
    /// Calls a function. Its arguments are in their registers.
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

    /// Leaves the registers empty.
    #[inline(always)]
    pub fn run(self, body: &Body, slots: &mut [Value], is_framed: bool) -> PyResult<Value> {
        let result = Frame::new(self, body, slots).run(is_framed, &mut None);
        for slot in slots.iter_mut().filter(|slot| slot.owns_something()) {
            slot.replace(Value::Unbound);
        }
        result
    }

    /// Whether the innermost real frame is not known to be a snippet's.
    #[inline]
    pub fn needs_a_frame(self) -> bool {
        rustpython_vm::frame::current_thread_iframe().addr() != self.machine.innermost.get()
    }
}

impl Frame<'_> {
    /// `handling` is the exception that a generator is handling, before and after.
    #[inline(always)]
    pub fn run(
        &mut self,
        is_framed: bool,
        handling: &mut Option<PyBaseExceptionRef>,
    ) -> PyResult<Value> {
        let depth = &self.runner.machine.hidden_depth;
        let detour = if is_framed {
            None
        } else {
            depth.update(|depth| depth + 1);
            let result = self.dispatch();
            depth.update(|depth| depth - 1);
            match result {
                Ok(value) => return Ok(value),
                Err(detour) => Some(detour),
            }
        };
        self.run_framed(detour, handling)
    }

    #[inline(never)]
    pub fn run_framed(
        &mut self,
        detour: Option<Detour>,
        handling: &mut Option<PyBaseExceptionRef>,
    ) -> PyResult<Value> {
        let Runner { machine, vm } = self.runner;
        self.is_framed = true;
        let stand_in = self.body.stand_ins.take(vm)?;
        stand_in.set_lasti(0);
        let outer = machine
            .innermost
            .replace(std::ptr::from_ref(stand_in.iframe()).addr());
        // This call has been let in already.
        let mut limit = Some(vm.recursion_limit.replace(usize::MAX));
        let mut restore_limit = || limit.take().inspect(|limit| vm.recursion_limit.set(*limit));
        let result = vm.resume_gen_frame(&stand_in, handling.take(), |_| {
            restore_limit();
            let result = self.run_under(&stand_in, detour);
            *handling = vm.current_exception().filter(|_| self.has_yielded);
            result
        });
        restore_limit();
        machine.innermost.set(outer);
        self.leave(stand_in);
        result
    }

    fn run_under(
        &mut self,
        stand_in: &FrameObjectRef,
        mut detour: Option<Detour>,
    ) -> PyResult<Value> {
        loop {
            let attempt = match detour {
                None => Ok(self.position),
                Some(Detour(Some(raised))) => Err(raised),
                Some(Detour(None)) => {
                    self.runner.publish();
                    // The guards ask which instruction this is. A quick path must not pass for it.
                    stand_in.set_lasti(self.body.places[self.position].instruction + 1);
                    let next = self.general();
                    stand_in.set_lasti(0);
                    next
                }
            };
            self.position = attempt.or_else(|raised| self.unwind(raised, stand_in))?;
            match self.dispatch() {
                Ok(value) => return Ok(value),
                Err(next) => detour = Some(next),
            }
        }
    }

    /// A traceback keeps its frames' variables alive, and a `__del__` can tell.
    fn leave(&mut self, stand_in: FrameObjectRef) {
        let vm = self.runner.vm;
        let variables = &mut self.slots[..self.body.variables];
        let is_seen = stand_in.as_object().strong_count() > 1 && self.body.is_function();
        if !is_seen || self.has_yielded || variables.iter().all(|variable| variable.is_inert(vm)) {
            return self.body.stand_ins.give_back(stand_in);
        }
        let kept = Suspended::new(
            &self.body.code,
            variables.iter_mut().map(mem::take).collect(),
        );
        // This dict is new, and no frame of a function reads it.
        let locals = stand_in.iframe().locals.as_object(vm);
        let _ = locals.set_item(vm.ctx.empty_str, Core::new(kept).into_pyobject(vm), vm);
    }
}

/// One of the variables that a stand-in keeps for a traceback.
pub fn kept_variable(
    stand_in: &FrameObjectRef,
    index: usize,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let locals = stand_in
        .iframe()
        .locals
        .get()?
        .obj()
        .downcast_ref_if_exact::<PyDict>(vm)?;
    let core = locals.inner_getitem_opt(vm.ctx.empty_str, vm).ok()??;
    let variable = core.downcast_ref::<Core>()?.object_in(index)?;
    match variable.class().is(vm.ctx.types.cell_type) {
        true => read_cell(&variable, vm),
        false => Some(variable),
    }
}
