//! Calls. A call from one translated function to another makes no frame and boxes no argument.

use std::mem;

use rustpython_vm::builtins::{PyBaseObject, PyFunction, PyType};
use rustpython_vm::function::{Callee, FuncArgs, PyMethodDef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::activation::Registers;
use super::binding::Binding;
use super::frame::{Bailout, FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::attributes::Access;
use crate::interpreter::executor::program::op::{Call, Op, Source, Target, Usage};
use crate::interpreter::executor::restricted_vm::Downcast;
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::library::corrections::messages::calls::reword;

impl Frame<'_> {
    /// The call's arguments, without the receiver unless the callee is an unbound method.
    #[inline(always)]
    fn arguments<'a>(&self, call: &'a Call) -> &'a [Source] {
        let takes_receiver = match self.get(call.callee) {
            Value::Builtin(builtin) => builtin.is_method(),
            callee => matches!(
                callee,
                Value::Method(_) | Value::RetainedMethod(_) | Value::Native(_)
            ),
        };
        &call.arguments[usize::from(call.has_receiver && !takes_receiver)..]
    }

    /// The fast path. `following` is the next operation, which may consume an iterator that this
    /// call makes.
    #[inline(always)]
    pub fn call(&mut self, to: Target, call: &Call, following: &Op) -> FastResult {
        let (Runner { state, vm }, arguments) = (self.runner, self.arguments(call));
        let result = match self.get(call.callee) {
            Value::Retained(index) | Value::RetainedMethod(index) => {
                self.call_function(state.retained.get(*index), call, arguments, to.usage)?
            }
            Value::Builtin(builtin) => {
                self.call_builtin(*builtin, arguments, &call.keywords, (to, following))?
            }
            Value::Object(callee) | Value::Method(callee)
                if callee.class().is(vm.ctx().types.function_type) =>
            {
                self.call_unretained(call, arguments, to.usage)?
            }
            Value::Object(callee) => match state.registry.recognise(callee, vm) {
                Some(builtin) => {
                    let result =
                        self.call_builtin(builtin, arguments, &call.keywords, (to, following))?;
                    self.release(call.callee);
                    result
                }
                None => self.construct(call, arguments)?,
            },
            _ => return Err(SLOW_PATH),
        };
        self.put(to, result);
        Ok(())
    }

    /// Holds the callee during the call, and puts it back if the slow path is to have it.
    #[inline(never)]
    fn call_unretained(
        &mut self,
        call: &Call,
        arguments: &[Source],
        usage: Usage,
    ) -> FastResult<Value> {
        let callee = self.take(call.callee);
        let result = function_in(&callee, self.runner)
            .or_slow_path()
            .and_then(|function| self.call_function(function, call, arguments, usage));
        match (&result, self.temporary(call.callee)) {
            (Err(Bailout(None)), Some(slot)) => slot.replace(callee),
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
    ) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let body = runner.state.body_of(function, vm).or_slow_path()?;
        let binding =
            Binding::plan(&body, function, arguments.len(), &call.keywords, vm).or_slow_path()?;
        runner.check_call()?;
        self.wrap_generator_arguments(call)?;
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        match binding {
            Binding::InOrder => {
                for (slot, argument) in slots.iter_mut().zip(arguments) {
                    // The register is empty, so there is nothing to drop.
                    mem::forget(mem::replace(slot, self.take(*argument)));
                }
            }
            _ => binding.apply(&body, arguments.iter().map(|it| self.take(*it)), slots, vm),
        }
        Ok(runner.activate(&body, function, (usage, false), slots)?)
    }

    /// Calls a plain class: makes the instance, and runs its translated `__init__`.
    #[inline(never)]
    fn construct(&mut self, call: &Call, arguments: &[Source]) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let class = self
            .get(call.callee)
            .object()
            .and_then(|it| it.downcast_ref::<PyType>())
            .or_slow_path()?;
        // The metaclass must not override `__call__`.
        let slot = |class: &Py<PyType>| class.slots().call.load().map(|slot| slot as usize);
        require(slot(class.class()) == slot(vm.ctx().types.type_type))?;
        let resolve = || {
            call.constructor
                .for_constructing(class, &runner.state.retained, vm)
        };
        let access = call.constructor.access(class, resolve);
        let init = match &access {
            Access::Retained(index) => runner.state.retained.get(*index),
            Access::Function(init) => init.downcast_ref().or_slow_path()?,
            _ => return Err(SLOW_PATH),
        };
        let body = runner
            .state
            .body_of(init, vm)
            .filter(|body| !body.is_generator)
            .or_slow_path()?;
        let binding =
            Binding::plan(&body, init, arguments.len() + 1, &call.keywords, vm).or_slow_path()?;
        runner.check_call()?;
        let dict = class
            .slots()
            .flags
            .has_feature(PyTypeFlags::HAS_DICT)
            .then(|| vm.ctx().new_dict());
        let instance: PyObjectRef = PyRef::new_ref(PyBaseObject, class.to_owned(), dict).into();
        runner.state.instances.forget(&instance);
        self.wrap_generator_arguments(call)?;
        self.release(call.callee);
        let arguments = arguments.iter().map(|argument| self.take(*argument));
        let arguments = std::iter::once(Value::Object(instance.clone())).chain(arguments);
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        binding.apply(&body, arguments, slots, vm);
        match runner.activate(&body, init, (Usage::Escaping, false), slots)? {
            Value::None => Ok(Value::Object(instance)),
            other => {
                let other = other.into_object(vm);
                let message = format!(
                    "__init__() should return None, not '{:.200}'",
                    other.class().name()
                );
                Err(vm.new_type_error(&message).into())
            }
        }
    }

    /// Gives each generator expression among the arguments a Python object, since the callee may
    /// keep it.
    #[inline(always)]
    fn wrap_generator_arguments(&mut self, call: &Call) -> PyResult<()> {
        match call.may_have_generator {
            true => call
                .arguments
                .iter()
                .try_for_each(|argument| self.wrap_if_generator(*argument)),
            false => Ok(()),
        }
    }

    /// Whether the callee is a native function or method that looks only at its arguments.
    pub fn is_native(&self, callee: Source) -> bool {
        let Runner { state, vm } = self.runner;
        match self.get(callee) {
            Value::Object(callee) => state.registry.recognise(callee, vm).is_some(),
            callee => matches!(callee, Value::Builtin(_) | Value::Native(_)),
        }
    }

    pub fn slow_call(&mut self, to: Target, call: &Call, vm: &VirtualMachine) -> PyResult<()> {
        let runner @ Runner { state, .. } = self.runner;
        self.wrap_generator_arguments(call)?;
        let arguments = self.take_objects(self.arguments(call));
        let positional = arguments.len() - call.keywords.len();
        let keywords = Some(&*call.keywords).filter(|names| !names.is_empty());
        let result = match self.take(call.callee) {
            Value::Native(method) => call_native(method, arguments, keywords, vm),
            Value::Builtin(it) if it.is_method() => {
                call_native(state.registry.method(it), arguments, keywords, vm)
            }
            Value::Builtin(it) => state
                .registry
                .function(it)
                .vectorcall(arguments, positional, keywords, vm),
            Value::Retained(index) | Value::RetainedMethod(index) => state
                .retained
                .get(index)
                .as_object()
                .vectorcall(arguments, positional, keywords, vm),
            callee => callee
                .into_object(runner.vm)
                .vectorcall(arguments, positional, keywords, vm),
        };
        self.put_object(to, result?);
        Ok(())
    }
}

/// Calls a native method without binding it. The first argument is the receiver.
pub fn call_native(
    method: &PyMethodDef,
    arguments: Vec<PyObjectRef>,
    keywords: Option<&[PyObjectRef]>,
    vm: &VirtualMachine,
) -> PyResult {
    let named = keywords.map_or(0, <[_]>::len);
    let (positional, class) = (arguments.len() - named, arguments[0].class().to_owned());
    let arguments = FuncArgs::from_vectorcall_owned(arguments, positional, keywords);
    let callee = Callee::named(method.name).with_instance_arg(true);
    (method.func)(vm, arguments, callee).inspect_err(|error| {
        // This call bypasses the descriptor's slot, which puts errors in CPython's words.
        let native = class
            .iter_base_chain()
            .find(|base| base.heaptype_ext().is_none());
        if let Some(descriptor) = native.and_then(|it| it.get_attr(vm.ctx.intern_str(method.name)))
        {
            reword(error, &descriptor, positional, named, vm);
        }
    })
}

#[inline(always)]
fn function_in<'a>(callee: &'a Value, runner: Runner<'_>) -> Option<&'a Py<PyFunction>> {
    match callee {
        Value::Object(function) | Value::Method(function) => function.exact(runner.vm),
        _ => None,
    }
}

impl Runner<'_> {
    /// Checks the limits before a call. At the recursion limit it bails out, and RustPython raises.
    #[inline(always)]
    fn check_call(self) -> FastResult {
        require(self.state.has_room_for_a_call(self.vm))?;
        self.vm.check_stack()?;
        Ok(self.checkpoint()?)
    }

    /// Calls a translated function of one parameter. `argument` is asked only if the call goes
    /// ahead.
    #[inline(never)]
    pub fn call_directly(
        self,
        callee: &PyObject,
        argument: impl FnOnce() -> Value,
    ) -> FastResult<Value> {
        let function = callee.exact::<PyFunction>(self.vm).or_slow_path()?;
        let body = self
            .state
            .body_of(function, self.vm)
            .filter(|it| it.plain_arguments == Some(1))
            .or_slow_path()?;
        self.check_call()?;
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        slots[0].replace(argument());
        Ok(self.activate(&body, function, (Usage::Escaping, false), slots)?)
    }

    /// Calls a translated function with objects. `arguments` is read only if the call goes ahead.
    #[inline(never)]
    pub fn call_with_objects(
        self,
        callee: &PyObject,
        (count, keywords): (usize, &[PyObjectRef]),
        arguments: &mut dyn Iterator<Item = PyObjectRef>,
    ) -> FastResult<Value> {
        let vm = self.vm;
        let function = callee.exact::<PyFunction>(vm).or_slow_path()?;
        let body = self.state.body_of(function, vm).or_slow_path()?;
        let binding = Binding::plan(&body, function, count, keywords, vm).or_slow_path()?;
        self.check_call()?;
        let arguments = arguments.map(|argument| Value::from_object(argument, vm));
        let entry = (Usage::Escaping, self.needs_a_frame());
        let mut registers = Registers::default();
        let slots = registers.of(&body);
        binding.apply(&body, arguments, slots, vm);
        Ok(self.activate(&body, function, entry, slots)?)
    }
}
