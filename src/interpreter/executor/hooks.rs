//! Goes before the ways in which native code runs Python code. `overrides` installs these.
//!
//! Each either runs that code itself, or publishes what the executor holds back, and lets
//! RustPython go on.

use std::mem;

use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::PyIterReturn;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::machine::Machine;
use super::run::frame::{Detour, Runner};
use super::run::shell;
use super::values::value::Value;
use crate::interpreter::vm::descriptors::read;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

slot_wrapper!(call, few, |function: &PyObject, arguments: FuncArgs; vm| -> PyObjectRef {
    let mut arguments = arguments;
    if let Some(result) = with_runner(vm, |runner| call_with_keywords(runner, function, &mut arguments)) {
        return result;
    }
});
slot_wrapper!(vectorcall, few, |function: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm| -> PyObjectRef {
    let mut arguments = arguments;
    let names = keywords.unwrap_or_default();
    let call = |runner: Runner<'_>| try_call(runner, function, (count + names.len(), names), lazily(|| mem::take(&mut arguments)));
    if let Some(result) = with_runner(vm, call) {
        return result;
    }
});
slot_wrapper!(next, few, |generator: &PyObject; vm| -> PyIterReturn {
    if let Some(result) = with_runner(vm, |runner| resume(runner, generator)) {
        return result;
    }
});
slot_wrapper!(finalise, few, |generator: &PyObject; vm| -> () {
    with_runner(vm, |_| None::<()>)
});

#[inline]
fn with_runner<T>(vm: &VirtualMachine, work: impl FnOnce(Runner<'_>) -> Option<T>) -> Option<T> {
    let machine = Machine::current()?;
    let result = work(Runner {
        machine: &machine,
        vm,
    });
    machine.publish(vm);
    result
}

/// Takes nothing until its first item is asked for.
fn lazily<T: IntoIterator>(items: impl FnOnce() -> T) -> impl Iterator<Item = T::Item> {
    std::iter::once_with(items).flatten()
}

fn call_with_keywords(
    runner: Runner<'_>,
    function: &PyObject,
    arguments: &mut FuncArgs,
) -> Option<PyResult> {
    let vm = runner.vm;
    runner.machine.body_of(function.downcast_ref()?, vm)?;
    let names: Vec<PyObjectRef> = arguments
        .kwargs
        .keys()
        .map(|name| vm.ctx.new_str(&**name).into())
        .collect();
    let count = arguments.args.len() + names.len();
    let values = lazily(|| {
        let FuncArgs { args, kwargs } = mem::take(arguments);
        args.into_iter()
            .chain(kwargs.into_iter().map(|(_, value)| value))
    });
    try_call(runner, function, (count, &names), values)
}

fn try_call(
    runner: Runner<'_>,
    function: &PyObject,
    shape: (usize, &[PyObjectRef]),
    mut arguments: impl Iterator<Item = PyObjectRef>,
) -> Option<PyResult> {
    match runner.call_with_objects(function, shape, &mut arguments) {
        Ok(result) => Some(Ok(result.into_object(runner.vm))),
        Err(Detour(raised)) => raised.map(Err),
    }
}

fn resume(runner: Runner<'_>, generator: &PyObject) -> Option<PyResult<PyIterReturn>> {
    let (core, vm) = (shell::core_of(generator)?, runner.vm);
    let step = runner.resume_shell(generator, &core, Value::None, runner.needs_a_frame());
    Some(step.map(|step| match step {
        Ok(item) => PyIterReturn::Return(item.into_object(vm)),
        Err(result) => PyIterReturn::StopIteration(vm.option_if_none(result.into_object(vm))),
    }))
}

/// `send`, `throw` and `close`. RustPython does not know that a generator is running, if we run it.
pub fn unless_running(
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    match arguments
        .args
        .first()
        .is_some_and(|generator| shell::is_running(generator))
    {
        true => Err(shell::already_running(vm)),
        false => original(arguments),
    }
}

pub fn read_running(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    match shell::is_running(generator) {
        true => Ok(vm.ctx.new_bool(true).into()),
        false => read(real, generator, vm),
    }
}

pub fn read_suspended(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    match shell::is_running(generator) {
        true => Ok(vm.ctx.new_bool(false).into()),
        false => read(real, generator, vm),
    }
}

pub fn read_delegate(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    with_runner(vm, |runner| runner.delegate_of(generator))
        .map_or_else(|| read(real, generator, vm), Ok)
}
