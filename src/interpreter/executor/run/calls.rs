//! Calls.

use std::mem;

use rustpython_vm::builtins::{PyBaseObject, PyFunction, PyType};
use rustpython_vm::function::{Callee, FuncArgs, PyMethodDef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult};

use super::activation::Registers;
use super::binding::Binding;
use super::frame::{Detour, Frame, OrUnfit, Quick, Runner, UNFIT, require};
use crate::interpreter::executor::program::attributes::Access;
use crate::interpreter::executor::program::op::{Call, Op, Source, Target, Usage};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::library::corrections::messages::calls::reword;
use crate::interpreter::limits::stack;

impl Frame<'_> {
    #[inline(always)]
    fn arguments<'a>(&self, call: &'a Call) -> &'a [Source] {
        let takes_receiver = match self.get(call.callee) {
            Value::Shortcut(shortcut) => shortcut.is_method(),
            callee => matches!(
                callee,
                Value::Method(_) | Value::PinnedMethod(_) | Value::Native(_)
            ),
        };
        &call.arguments[usize::from(call.has_receiver && !takes_receiver)..]
    }

    #[inline(always)]
    pub fn call(&mut self, to: Target, call: &Call, following: &Op) -> Quick {
        let (Runner { machine, vm }, arguments) = (self.runner, self.arguments(call));
        let result = match self.get(call.callee) {
            Value::Pinned(pin) | Value::PinnedMethod(pin) => {
                self.call_function(machine.pins.get(*pin), call, arguments, to.usage)?
            }
            Value::Shortcut(shortcut) => {
                self.call_shortcut(*shortcut, arguments, &call.keywords, (to, following))?
            }
            Value::Object(callee) | Value::Method(callee)
                if callee.class().is(vm.ctx.types.function_type) =>
            {
                self.call_unpinned(call, arguments, to.usage)?
            }
            Value::Object(callee) => match machine.natives.recognise(callee, vm) {
                Some(shortcut) => {
                    let result =
                        self.call_shortcut(shortcut, arguments, &call.keywords, (to, following))?;
                    self.release(call.callee);
                    result
                }
                None => self.construct(call, arguments)?,
            },
            _ => return Err(UNFIT),
        };
        self.put(to, result);
        Ok(())
    }

    #[inline(never)]
    fn call_unpinned(&mut self, call: &Call, arguments: &[Source], usage: Usage) -> Quick<Value> {
        let callee = self.take(call.callee);
        let result = function_in(&callee, self.runner)
            .or_unfit()
            .and_then(|function| self.call_function(function, call, arguments, usage));
        match (&result, self.temporary(call.callee)) {
            (Err(Detour(None)), Some(slot)) => slot.replace(callee),
            _ => callee.discard(),
        }
        result
    }

    #[inline(never)]
    fn call_function(
        &mut self,
        function: &Py<PyFunction>,
        call: &Call,
        arguments: &[Source],
        usage: Usage,
    ) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let body = runner.machine.body_of(function, vm).or_unfit()?;
        let binding =
            Binding::plan(&body, function, arguments.len(), &call.keywords, vm).or_unfit()?;
        runner.admit()?;
        self.give_generators_shells(call)?;
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        match binding {
            Binding::InOrder => {
                for (slot, argument) in slots.iter_mut().zip(arguments) {
                    // It is empty.
                    mem::forget(mem::replace(slot, self.take(*argument)));
                }
            }
            _ => binding.apply(&body, arguments.iter().map(|it| self.take(*it)), slots, vm),
        }
        Ok(runner.activate(&body, function, (usage, false), slots)?)
    }

    #[inline(never)]
    fn construct(&mut self, call: &Call, arguments: &[Source]) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let class = self
            .get(call.callee)
            .object()
            .and_then(|it| it.downcast_ref::<PyType>())
            .or_unfit()?;
        let slot = |class: &Py<PyType>| class.slots().call.load().map(|slot| slot as usize);
        require(slot(class.class()) == slot(vm.ctx.types.type_type))?;
        let study = || {
            call.constructor
                .for_constructing(class, &runner.machine.pins, vm)
        };
        let access = call.constructor.access(class, study);
        let init = match &access {
            Access::Pinned(pin) => runner.machine.pins.get(*pin),
            Access::Function(init) => init.downcast_ref().or_unfit()?,
            _ => return Err(UNFIT),
        };
        let body = runner
            .machine
            .body_of(init, vm)
            .filter(|body| !body.is_generator)
            .or_unfit()?;
        let binding =
            Binding::plan(&body, init, arguments.len() + 1, &call.keywords, vm).or_unfit()?;
        runner.admit()?;
        let dict = class
            .slots()
            .flags
            .has_feature(PyTypeFlags::HAS_DICT)
            .then(|| vm.ctx.new_dict());
        let instance: PyObjectRef = PyRef::new_ref(PyBaseObject, class.to_owned(), dict).into();
        runner.machine.fields.forget(&instance);
        self.give_generators_shells(call)?;
        self.release(call.callee);
        let arguments = arguments.iter().map(|argument| self.take(*argument));
        let arguments = std::iter::once(Value::Object(instance.clone())).chain(arguments);
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        binding.apply(&body, arguments, slots, vm);
        match runner.activate(&body, init, (Usage::Kept, false), slots)? {
            Value::None => Ok(Value::Object(instance)),
            other => {
                let other = other.into_object(vm);
                let message = format!(
                    "__init__() should return None, not '{:.200}'",
                    other.class().name()
                );
                Err(vm.new_type_error(message).into())
            }
        }
    }

    #[inline(always)]
    fn give_generators_shells(&mut self, call: &Call) -> PyResult<()> {
        match call.may_have_generator {
            true => call
                .arguments
                .iter()
                .try_for_each(|argument| self.give_shell(*argument)),
            false => Ok(()),
        }
    }

    /// Whether it is a native function or method that minds only its arguments.
    pub fn is_native(&self, callee: Source) -> bool {
        let Runner { machine, vm } = self.runner;
        match self.get(callee) {
            Value::Object(callee) => machine.natives.recognise(callee, vm).is_some(),
            callee => matches!(callee, Value::Shortcut(_) | Value::Native(_)),
        }
    }

    pub fn any_call(&mut self, to: Target, call: &Call) -> PyResult<()> {
        let (runner, Runner { machine, vm }) = (self.runner, self.runner);
        self.give_generators_shells(call)?;
        let arguments = self.take_objects(self.arguments(call));
        let positional = arguments.len() - call.keywords.len();
        let keywords = Some(&*call.keywords).filter(|names| !names.is_empty());
        let result = match self.take(call.callee) {
            Value::Native(method) => runner.call_native(method, arguments, keywords),
            Value::Shortcut(it) if it.is_method() => {
                runner.call_native(machine.natives.method(it), arguments, keywords)
            }
            Value::Shortcut(it) => machine
                .natives
                .function(it)
                .vectorcall(arguments, positional, keywords, vm),
            Value::Pinned(pin) | Value::PinnedMethod(pin) => machine
                .pins
                .get(pin)
                .as_object()
                .vectorcall(arguments, positional, keywords, vm),
            callee => callee
                .into_object(vm)
                .vectorcall(arguments, positional, keywords, vm),
        };
        self.put_object(to, result?);
        Ok(())
    }
}

#[inline(always)]
fn function_in<'a>(callee: &'a Value, runner: Runner<'_>) -> Option<&'a Py<PyFunction>> {
    match callee {
        Value::Object(function) | Value::Method(function) => {
            function.downcast_ref_if_exact(runner.vm)
        }
        _ => None,
    }
}

impl Runner<'_> {
    /// At the recursion limit the call is left to RustPython, which refuses it.
    #[inline(always)]
    fn admit(self) -> Quick {
        require(self.machine.has_room_for_a_call(self.vm))?;
        stack::check(self.vm)?;
        Ok(self.checkpoint()?)
    }

    pub fn call_native(
        self,
        method: &PyMethodDef,
        arguments: Vec<PyObjectRef>,
        keywords: Option<&[PyObjectRef]>,
    ) -> PyResult {
        let (named, vm) = (keywords.map_or(0, <[_]>::len), self.vm);
        let (positional, class) = (arguments.len() - named, arguments[0].class().to_owned());
        let arguments = FuncArgs::from_vectorcall_owned(arguments, positional, keywords);
        let callee = Callee::named(method.name).with_instance_arg(true);
        (method.func)(vm, arguments, callee).inspect_err(|error| {
            // The descriptor's slot would have done this.
            let native = class
                .iter_base_chain()
                .find(|base| base.heaptype_ext().is_none());
            if let Some(descriptor) =
                native.and_then(|it| it.get_attr(vm.ctx.intern_str(method.name)))
            {
                reword(error, &descriptor, positional, named, vm);
            }
        })
    }

    /// Calls a function of ours that takes one argument.
    #[inline(never)]
    pub fn call_directly(
        self,
        callee: &PyObject,
        argument: impl FnOnce() -> Value,
    ) -> Quick<Value> {
        let function = callee
            .downcast_ref_if_exact::<PyFunction>(self.vm)
            .or_unfit()?;
        let body = self
            .machine
            .body_of(function, self.vm)
            .filter(|it| it.plain_arguments == Some(1))
            .or_unfit()?;
        self.admit()?;
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        slots[0].replace(argument());
        Ok(self.activate(&body, function, (Usage::Kept, false), slots)?)
    }

    /// Calls a function of ours with arguments that are objects, which it takes only if it fits.
    #[inline(never)]
    pub fn call_with_objects(
        self,
        callee: &PyObject,
        (count, keywords): (usize, &[PyObjectRef]),
        arguments: &mut dyn Iterator<Item = PyObjectRef>,
    ) -> Quick<Value> {
        let vm = self.vm;
        let function = callee.downcast_ref_if_exact::<PyFunction>(vm).or_unfit()?;
        let body = self.machine.body_of(function, vm).or_unfit()?;
        let binding = Binding::plan(&body, function, count, keywords, vm).or_unfit()?;
        self.admit()?;
        let arguments = arguments.map(|argument| Value::from_object(argument, vm));
        let entry = (Usage::Kept, self.needs_a_frame());
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        binding.apply(&body, arguments, slots, vm);
        Ok(self.activate(&body, function, entry, slots)?)
    }
}
