//! Makes and resumes generators.

use std::mem;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyFunction};
use rustpython_vm::{AsObject, Py, PyObject, PyResult};

use super::frame::{Detour, Frame, Runner};
use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::functions::new_cell;
use crate::interpreter::executor::program::op::{Comprehension, Op, Source, Target, Usage};
use crate::interpreter::executor::values::value::{Cursor, Suspended, Value};
use crate::interpreter::limits::stack;
use crate::interpreter::vm::ownership::{Part, part_of};

pub enum Input {
    Send(Value),
    Throw(PyBaseExceptionRef),
}

impl Frame<'_> {
    pub fn generate(&mut self, to: Target, comprehension: &Comprehension) -> PyResult<()> {
        let body = self.runner.body_of_generator(&comprehension.code)?;
        let mut slots = body.new_registers();
        slots[0] = self.take(comprehension.items);
        for (slot, &(cell, is_dissolved)) in slots[body.first_free_variable()..]
            .iter_mut()
            .zip(&comprehension.cells)
        {
            *slot = self.peek(cell.into());
            // It would be taken for the variable's own.
            if is_dissolved && self.runner.cell_in(slot).is_some() {
                let vm = self.runner.vm;
                *slot = Value::Object(new_cell(Some(slot.to_object(vm)), vm)?);
            }
        }
        let generator = Suspended::new(&body.code, slots);
        let generator = match to.usage {
            Usage::Iterated | Usage::Argument => {
                Value::Cursor(Box::new(Cursor::Generator(generator)))
            }
            _ => Value::Object(self.runner.new_shell(generator, None)?),
        };
        self.set(to.register, generator);
        Ok(())
    }

    /// Makes an object of a generator expression that is an argument.
    pub fn give_shell(&mut self, argument: Source) -> PyResult<()> {
        let runner = self.runner;
        if let Some(slot @ Value::Cursor(_)) = self.temporary(argument)
            && let Value::Cursor(cursor) = mem::take(slot)
            && let Cursor::Generator(generator) = *cursor
        {
            *slot = Value::Object(runner.new_shell(generator, None)?);
        }
        Ok(())
    }
}

impl Runner<'_> {
    pub fn body_of_generator(
        self,
        code: &Py<rustpython_vm::builtins::PyCode>,
    ) -> PyResult<std::rc::Rc<Body>> {
        let body = self.machine.translation(code, self.vm);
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
        let generator = Suspended::new(&body.code, slots.iter_mut().map(mem::take).collect());
        // One that has a handler must be closed when it is dropped, which takes an object.
        if usage == Usage::Iterated && body.handlers.is_empty() {
            return Ok(Value::Cursor(Box::new(Cursor::Generator(generator))));
        }
        let name = |part| {
            part_of(function.as_object(), part, self.vm)?
                .downcast()
                .ok()
        };
        Ok(Value::Object(self.new_shell(
            generator,
            name(Part::Name).zip(name(Part::QualifiedName)),
        )?))
    }

    /// Gives what it yields, or what it returns if it has then finished.
    pub fn resume(
        self,
        generator: &mut Suspended,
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

    #[inline(always)]
    fn step(
        self,
        generator: &mut Suspended,
        input: Input,
        is_framed: bool,
    ) -> PyResult<(Value, bool)> {
        let (body, vm) = (self.body_of_generator(&generator.code)?, self.vm);
        if !self.machine.has_room_for_a_call(vm) {
            return Err(vm.new_recursion_error("maximum recursion depth exceeded "));
        }
        stack::check(vm)?;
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
                    match self.pass_on(raised, &frame.peek_object(delegate.into())) {
                        Ok(item) => return Ok((item, true)),
                        Err(next) => raised = next,
                    }
                }
                frame.run_framed(Some(Detour::from(raised)), &mut generator.handling)?
            }
        };
        generator.position = frame.position as u32;
        Ok((value, frame.has_yielded))
    }

    /// Throws into the iterator of a `yield from`. Gives its next item, or what to raise here.
    #[cold]
    fn pass_on(self, raised: PyBaseExceptionRef, delegate: &PyObject) -> PyResult<Value> {
        let vm = self.vm;
        let is_closing = raised.fast_isinstance(vm.ctx.exceptions.generator_exit);
        self.publish();
        match vm.get_attribute_opt(delegate, if is_closing { "close" } else { "throw" })? {
            Some(close) if is_closing => close.call((), vm).and(Err(raised)),
            Some(throw) => Ok(Value::from_object(throw.call((raised,), vm)?, vm)),
            None => Err(raised),
        }
    }

    #[cold]
    fn hide_stop_iteration(self, raised: PyBaseExceptionRef) -> PyBaseExceptionRef {
        if !raised.fast_isinstance(self.vm.ctx.exceptions.stop_iteration) {
            return raised;
        }
        let error = self.vm.new_runtime_error("generator raised StopIteration");
        error.set_context(Some(raised.clone()));
        error.set_cause(Some(raised));
        error
    }
}
