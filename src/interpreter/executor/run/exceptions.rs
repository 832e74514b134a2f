//! Raises, catches and unwinds as RustPython does.

use rustpython_vm::builtins::{PyBaseException, PyBaseExceptionRef, PyTraceback, PyType};
use rustpython_vm::exceptions::ExceptionCtor;
use rustpython_vm::frame::FrameObjectRef;

use rustpython_vm::{AsObject, Py, PyPayload, PyResult, TryFromObject, VirtualMachine};

use super::frame::{FastResult, Frame, OrSlowPath};
use crate::interpreter::executor::program::op::{Op, Register, Source};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    /// Adds this call to the exception's traceback, and finds its handler. Gives the handler's
    /// first operation, or the exception if there is none.
    pub fn unwind(
        &mut self,
        raised: PyBaseExceptionRef,
        placeholder: &FrameObjectRef,
    ) -> PyResult<usize> {
        let (body, vm) = (self.body, self.runner.vm);
        // The exception is a new instance, and may have the address of a freed one that is cached.
        self.runner.state.instances.write_back(vm);
        let (op, origin) = (&body.ops[self.position], body.origins[self.position]);
        // An exception that is raised again keeps its traceback and its context.
        if !matches!(
            op,
            Op::Reraise(_) | Op::CatchResult { .. } | Op::Raise { raised: None, .. }
        ) {
            let inner = raised.traceback();
            let wants_context = match op {
                Op::Start | Op::Yield { .. } => vm.current_exception().is_some(),
                _ => inner.is_none() || matches!(op, Op::Raise { .. }),
            };
            let line = body.code.locations[origin.offset as usize].0.line;
            let entry =
                PyTraceback::new(inner, placeholder.clone(), origin.offset as i32 * 2, line);
            raised.set_traceback(Some(entry.into_ref(vm.ctx())));
            if let Some(context) = wants_context.then(|| vm.handled_exception()).flatten() {
                chain(&raised, context);
            }
        }
        // No handler may run once a limit has stopped the run.
        let handler = origin.handler.filter(|_| vm.check_stop().is_ok());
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

    /// The exception that a `raise` statement raises.
    pub fn raise(
        &mut self,
        raised: Option<Source>,
        cause: Option<Source>,
        vm: &VirtualMachine,
    ) -> PyResult<PyBaseExceptionRef> {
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
            return self
                .runner
                .vm
                .handled_exception()
                .ok_or_else(|| vm.new_runtime_error("No active exception to reraise"));
        };
        let raised =
            ExceptionCtor::try_from_object(vm, self.take_object(raised))?.instantiate(vm)?;
        if let Some(cause) = cause {
            raised.set_cause(cause);
        }
        Ok(raised)
    }

    pub fn take_exception(
        &mut self,
        from: Source,
        vm: &VirtualMachine,
    ) -> PyResult<PyBaseExceptionRef> {
        self.take_object(from).try_downcast(vm)
    }

    /// RustPython keeps the exception being handled for each real frame. A call that has reached a
    /// handler has a placeholder, so this does not disturb its caller's.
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

    pub fn matches(&mut self, raised: Source, class: Source) -> FastResult<bool> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let is_exception =
            |class: &&Py<PyType>| class.is_subtype(vm.ctx().exceptions.base_exception_type);
        let wanted = self
            .get(class)
            .exact(vm)
            .filter(is_exception)
            .or_slow_path()?;
        let answer = runner
            .is_instance(self.get(raised), wanted)
            .or_slow_path()?;
        self.release(class);
        Ok(answer)
    }

    pub fn exit_with_error(&mut self, exit: Source, vm: &VirtualMachine) -> PyResult {
        let none = || (vm.ctx.none(), vm.ctx.none(), vm.ctx.none());
        let details = vm
            .current_exception()
            .map_or_else(none, |raised| vm.split_exception(raised));
        self.peek_object(exit).call(details, vm)
    }
}

/// Makes `context` the context of `raised`, and cuts the cycle that this could close.
fn chain(raised: &Py<PyBaseException>, context: PyBaseExceptionRef) {
    if context.is(raised) {
        return;
    }
    let contexts = || std::iter::successors(Some(context.clone()), |link| link.__context__());
    // A snippet can make a cycle of contexts. A second walk at half the speed detects it.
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

/// Drops the traceback's first entry, which is for a frame that only the executor needs.
pub fn hide_own_frame(raised: &Py<PyBaseException>) {
    raised.set_traceback(
        raised
            .traceback()
            .and_then(|entry| entry.next.lock().clone()),
    );
}
