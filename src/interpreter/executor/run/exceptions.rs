//! Raises, catches and unwinds as RustPython does.

use rustpython_vm::builtins::{PyBaseException, PyBaseExceptionRef, PyTraceback, PyType};
use rustpython_vm::exceptions::ExceptionCtor;
use rustpython_vm::frame::FrameObjectRef;
use rustpython_vm::function::{Callee, FuncArgs};
use rustpython_vm::{AsObject, Py, PyPayload, PyResult, TryFromObject, VirtualMachine};

use super::frame::{Frame, OrUnfit, Quick};
use crate::interpreter::executor::program::op::{Op, Register, Source};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::stop;

impl Frame<'_> {
    /// Gives the handler's first operation, or the exception if there is none.
    pub fn unwind(
        &mut self,
        raised: PyBaseExceptionRef,
        stand_in: &FrameObjectRef,
    ) -> PyResult<usize> {
        let (body, vm) = (self.body, self.runner.vm);
        // The exception is a new instance.
        self.runner.machine.fields.flush(vm);
        let (op, place) = (&body.ops[self.position], body.places[self.position]);
        if !matches!(
            op,
            Op::Reraise(_) | Op::CatchResult { .. } | Op::Raise { raised: None, .. }
        ) {
            let inner = raised.traceback();
            let wants_context = match op {
                Op::Start | Op::Yield { .. } => vm.current_exception().is_some(),
                _ => inner.is_none() || matches!(op, Op::Raise { .. }),
            };
            let line = body.code.locations[place.instruction as usize].0.line;
            let entry =
                PyTraceback::new(inner, stand_in.clone(), place.instruction as i32 * 2, line);
            raised.set_traceback(Some(entry.into_ref(&vm.ctx)));
            if let Some(context) = wants_context.then(|| being_handled(vm)).flatten() {
                chain(&raised, context);
            }
        }
        // No handler may run once the run is halted.
        let handler = place.handler.filter(|_| stop::check(vm).is_ok());
        let handler = handler.map(|index| &body.handlers[index as usize]);
        for register in (body.variables..body.registers)
            .rev()
            .map(|index| index as Register)
        {
            if handler.is_none_or(|handler| !handler.kept.contains(&register)) {
                self.set(register, Value::Unbound);
            }
        }
        let Some(handler) = handler else {
            return Err(raised);
        };
        self.set(handler.raised, Value::Object(raised.into()));
        Ok(handler.label as usize)
    }

    /// The exception to raise.
    pub fn raise(
        &mut self,
        raised: Option<Source>,
        cause: Option<Source>,
    ) -> PyResult<PyBaseExceptionRef> {
        let vm = self.runner.vm;
        let cause = match cause.map(|cause| self.take_object(cause)) {
            Some(cause) if vm.is_none(&cause) => Some(None),
            Some(cause) => {
                let refusal =
                    |_| vm.new_type_error("exception causes must derive from BaseException");
                Some(Some(
                    ExceptionCtor::try_from_object(vm, cause)
                        .map_err(refusal)?
                        .instantiate(vm)?,
                ))
            }
            None => None,
        };
        let Some(raised) = raised else {
            return being_handled(vm)
                .ok_or_else(|| vm.new_runtime_error("No active exception to reraise"));
        };
        let raised =
            ExceptionCtor::try_from_object(vm, self.take_object(raised))?.instantiate(vm)?;
        if let Some(cause) = cause {
            raised.set_cause(cause);
        }
        Ok(raised)
    }

    pub fn take_exception(&mut self, from: Source) -> PyResult<PyBaseExceptionRef> {
        self.take_object(from).try_downcast(self.runner.vm)
    }

    /// Only a call that has a real frame gets here, and with it a place of its own for this.
    pub fn enter_handler(&mut self, previous: Register, raised: Source) {
        let vm = self.runner.vm;
        self.set(
            previous,
            vm.current_exception()
                .map_or(Value::None, |it| Value::Object(it.into())),
        );
        vm.set_exception(self.peek_object(raised).downcast().ok());
    }

    pub fn leave_handler(&mut self, previous: Source) {
        self.runner
            .vm
            .set_exception(self.take_object(previous).downcast().ok());
    }

    pub fn matches(&mut self, raised: Source, class: Source) -> Quick<bool> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let is_exception =
            |class: &&Py<PyType>| class.is_subtype(vm.ctx.exceptions.base_exception_type);
        let wanted = self.get(class).exact(vm).filter(is_exception).or_unfit()?;
        let answer = runner.is_instance(self.get(raised), wanted).or_unfit()?;
        self.release(class);
        Ok(answer)
    }

    pub fn exit_with_error(&mut self, exit: Source) -> PyResult {
        let vm = self.runner.vm;
        let none = || (vm.ctx.none(), vm.ctx.none(), vm.ctx.none());
        let details = vm
            .current_exception()
            .map_or_else(none, |raised| vm.split_exception(raised));
        self.peek_object(exit).call(details, vm)
    }
}

/// RustPython shows the exceptions of outer frames only through `sys.exception`.
fn being_handled(vm: &VirtualMachine) -> Option<PyBaseExceptionRef> {
    vm.current_exception().or_else(|| {
        let function = vm
            .sys_module
            .def?
            .methods
            .iter()
            .find(|it| it.name == "exception")?;
        (function.func)(vm, FuncArgs::default(), Callee::named(function.name))
            .ok()?
            .downcast()
            .ok()
    })
}

/// Makes `context` the context of `raised`, and cuts the cycle that this could close.
fn chain(raised: &Py<PyBaseException>, context: PyBaseExceptionRef) {
    if context.is(raised) {
        return;
    }
    let contexts = || std::iter::successors(Some(context.clone()), |link| link.__context__());
    // A snippet can make a cycle of its own, in which the slower walk is caught up with.
    let slower = contexts().flat_map(|link| [link.clone(), link]);
    for (link, slower) in contexts().zip(slower) {
        match link.__context__() {
            Some(next) if next.is(raised) => link.set_context(None),
            Some(next) if next.is(&slower) => break,
            _ => continue,
        }
        break;
    }
    raised.set_context(Some(context));
}

/// Drops the entry of a frame that only we have added.
pub fn hide_own_frame(raised: &Py<PyBaseException>) {
    raised.set_traceback(
        raised
            .traceback()
            .and_then(|entry| entry.next.lock().clone()),
    );
}
