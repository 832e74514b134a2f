//! Makes and resumes translated generators.

use std::mem;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyFunction};
use rustpython_vm::{AsObject, Py, PyObject, PyResult};

use super::frame::{Bailout, Frame, Runner};
use crate::interpreter::executor::program::body::Body;

use crate::interpreter::executor::program::op::{GeneratorExpression, Op, Source, Target, Usage};
use crate::interpreter::executor::values::value::{Cursor, GeneratorState, Value};
use crate::interpreter::vm::ownership::Part;

/// What a generator is resumed with.
pub enum Input {
    Send(Value),
    Throw(PyBaseExceptionRef),
}

impl Frame<'_> {
    pub fn make_generator(&mut self, to: Target, expression: &GeneratorExpression) -> PyResult<()> {
        let body = self.runner.body_of_generator(&expression.code)?;
        let mut slots = body.new_registers();
        slots[0] = self.take(expression.items);
        for (slot, &(cell, is_cell_elided)) in slots[body.first_free_variable()..]
            .iter_mut()
            .zip(&expression.cells)
        {
            *slot = self.peek(cell.into());
            // A value that is itself a cell would be mistaken for the variable's cell, so wrap it.
            if is_cell_elided && self.runner.cell_in(slot).is_some() {
                let vm = self.runner.vm;
                *slot = Value::Object(vm.new_cell(Some(slot.to_object(vm)))?);
            }
        }
        let generator = GeneratorState::new(&body.code, slots);
        let generator = match to.usage {
            Usage::Iterated | Usage::Argument => {
                Value::Cursor(Box::new(Cursor::Generator(generator)))
            }
            _ => Value::Object(self.runner.wrap_generator(generator, None)?),
        };
        self.set(to.register, generator);
        Ok(())
    }

    /// Gives an argument a Python object, if it is a generator expression that has none.
    pub fn wrap_if_generator(&mut self, argument: Source) -> PyResult<()> {
        let runner = self.runner;
        if let Some(slot @ Value::Cursor(_)) = self.temporary(argument)
            && let Value::Cursor(cursor) = mem::take(slot)
            && let Cursor::Generator(generator) = *cursor
        {
            *slot = Value::Object(runner.wrap_generator(generator, None)?);
        }
        Ok(())
    }
}

impl Runner<'_> {
    pub fn body_of_generator(
        self,
        code: &Py<rustpython_vm::builtins::PyCode>,
    ) -> PyResult<std::rc::Rc<Body>> {
        let body = self.state.translation(code, self.vm);
        body.ok_or_else(|| self.vm.new_runtime_error("the generator's run has ended"))
    }

    #[inline(never)]
    pub fn call_generator_function(
        self,
        body: &Body,
        function: &Py<PyFunction>,
        slots: &mut [Value],
        usage: Usage,
    ) -> PyResult<Value> {
        let generator = GeneratorState::new(&body.code, slots.iter_mut().map(mem::take).collect());
        // A generator with a `try` must be closed when it is dropped, which only a Python object
        // does.
        if usage == Usage::Iterated && body.handlers.is_empty() {
            return Ok(Value::Cursor(Box::new(Cursor::Generator(generator))));
        }
        let name = |part| self.vm.part_of(function.as_object(), part)?.downcast().ok();
        Ok(Value::Object(self.wrap_generator(
            generator,
            name(Part::Name).zip(name(Part::QualifiedName)),
        )?))
    }

    /// Runs one step. Gives what the generator yields, or what it returns if it has then finished.
    pub fn resume(
        self,
        generator: &mut GeneratorState,
        input: Input,
        is_framed: bool,
    ) -> PyResult<Value> {
        if let Some(item) = generator.returned_item.take() {
            return Ok(Value::from_object(item, self.vm));
        }
        if generator.is_finished() {
            return match input {
                Input::Send(_) => Ok(Value::None),
                Input::Throw(raised) => Err(raised),
            };
        }
        let (result, has_yielded) = match self.step(generator, input, is_framed) {
            Ok((value, has_yielded)) => (Ok(value), has_yielded),
            Err(raised) => (Err(self.hide_stop_iteration(raised)), false),
        };
        if !has_yielded {
            drop(mem::take(&mut generator.slots));
        }
        result
    }

    /// Gives a value, and whether it was yielded and not returned.
    #[inline(always)]
    fn step(
        self,
        generator: &mut GeneratorState,
        input: Input,
        is_framed: bool,
    ) -> PyResult<(Value, bool)> {
        let (body, vm) = (self.body_of_generator(&generator.code)?, self.vm);
        if !self.state.has_room_for_a_call(vm) {
            return Err(vm.new_recursion_error("maximum recursion depth exceeded "));
        }
        vm.check_stack()?;
        let mut frame = Frame::new(self, &body, &mut generator.slots);
        frame.position = generator.position as usize;
        let op = &body.ops[frame.position];
        let value = match input {
            Input::Send(value) => {
                if let Op::Yield { to, .. } = op {
                    frame.put(*to, value);
                }
                frame.position += 1;
                frame.run(
                    is_framed || generator.handling.is_some(),
                    &mut generator.handling,
                )?
            }
            Input::Throw(mut raised) => {
                if let Op::Yield {
                    delegate: Some(delegate),
                    ..
                } = *op
                {
                    match self.throw_into_delegate(raised, &frame.peek_object(delegate.into())) {
                        Ok(item) => return Ok((item, true)),
                        Err(next) => raised = next,
                    }
                }
                frame.run_framed(Some(Bailout::from(raised)), &mut generator.handling)?
            }
        };
        generator.position = frame.position as u32;
        Ok((value, frame.has_yielded))
    }

    /// Throws into the iterator of a `yield from`. Gives its next item, or the exception to raise
    /// in the outer generator.
    #[cold]
    fn throw_into_delegate(
        self,
        raised: PyBaseExceptionRef,
        delegate: &PyObject,
    ) -> PyResult<Value> {
        let vm = self.write_back();
        let is_closing = raised.fast_isinstance(vm.ctx.exceptions.generator_exit);
        match vm.get_attribute_opt(delegate, if is_closing { "close" } else { "throw" })? {
            Some(close) if is_closing => close.call((), vm).and(Err(raised)),
            Some(throw) => Ok(Value::from_object(throw.call((raised,), vm)?, self.vm)),
            None => Err(raised),
        }
    }

    /// A `StopIteration` that leaves a generator becomes a `RuntimeError` (PEP 479).
    #[cold]
    fn hide_stop_iteration(self, raised: PyBaseExceptionRef) -> PyBaseExceptionRef {
        if !raised.fast_isinstance(self.vm.ctx().exceptions.stop_iteration) {
            return raised;
        }
        let error = self.vm.new_runtime_error("generator raised StopIteration");
        error.set_context(Some(raised.clone()));
        error.set_cause(Some(raised));
        error
    }
}
