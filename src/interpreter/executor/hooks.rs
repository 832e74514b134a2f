//! Wrappers around each way in which native code starts or resumes Python code. `overrides`
//! installs them.
//!
//! A hook either runs that code on the executor, or lets RustPython run it. Either way it writes
//! the caches back before it returns, since RustPython continues from there.

use std::mem;

use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::PyIterReturn;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::restricted_vm::RestrictedVm;
use super::run::frame::{Bailout, Runner};
use super::run::generator_wrappers;
use super::state::ExecutorState;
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
    write_back(vm)
});

#[inline]
fn write_back(vm: &VirtualMachine) {
    with_runner(vm, |_| None::<()>);
}

/// Runs `work` if this thread has an executor, and then writes back. `None` means that RustPython
/// is to do the work.
#[inline]
fn with_runner<T>(vm: &VirtualMachine, work: impl FnOnce(Runner<'_>) -> Option<T>) -> Option<T> {
    let state = ExecutorState::current()?;
    let runner = Runner::new(&state, vm);
    let result = work(runner);
    runner.write_back();
    result
}

/// Puts off `items` until the first is asked for. A call that the executor declines thus leaves its
/// arguments for RustPython.
fn lazily<T: IntoIterator>(items: impl FnOnce() -> T) -> impl Iterator<Item = T::Item> {
    std::iter::once_with(items).flatten()
}

fn call_with_keywords(
    runner: Runner<'_>,
    function: &PyObject,
    arguments: &mut FuncArgs,
) -> Option<PyResult> {
    let vm = runner.vm;
    runner.state.body_of(function.downcast_ref()?, vm)?;
    let names: Vec<PyObjectRef> = arguments
        .kwargs
        .keys()
        .map(|name| vm.ctx().new_str(&**name).into())
        .collect();
    let count = arguments.args.len() + names.len();
    let values = lazily(|| {
        let FuncArgs { args, kwargs } = mem::take(arguments);
        args.into_iter()
            .chain(kwargs.into_iter().map(|(_, value)| value))
    });
    try_call(runner, function, (count, &names), values)
}

/// `shape` is the number of arguments, and the names of the last ones. `None` declines the call.
fn try_call(
    runner: Runner<'_>,
    function: &PyObject,
    shape: (usize, &[PyObjectRef]),
    mut arguments: impl Iterator<Item = PyObjectRef>,
) -> Option<PyResult> {
    match runner.call_with_objects(function, shape, &mut arguments) {
        Ok(result) => Some(Ok(result.into_object(runner.vm))),
        Err(Bailout(raised)) => raised.map(Err),
    }
}

fn resume(runner: Runner<'_>, generator: &PyObject) -> Option<PyResult<PyIterReturn>> {
    let (holder, vm) = (generator_wrappers::holder_of(generator)?, runner.vm);
    let step = runner.resume_wrapped(generator, &holder, Value::None, runner.needs_a_frame());
    Some(step.map(|step| match step {
        Ok(item) => PyIterReturn::Return(item.into_object(vm)),
        Err(result) => PyIterReturn::StopIteration(vm.option_if_none(result.into_object(vm))),
    }))
}

/// `send`, `throw` and `close`. RustPython cannot tell that a generator is running while the
/// executor runs it, so the check for that is here.
pub fn resume_by_method(
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    if arguments
        .args
        .first()
        .is_some_and(|generator| generator_wrappers::is_running(generator))
    {
        return Err(generator_wrappers::already_running(RestrictedVm::new(vm)));
    }
    write_back(vm);
    original(arguments)
}

/// `gi_running`.
pub fn read_running(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    match generator_wrappers::is_running(generator) {
        true => Ok(vm.ctx.new_bool(true).into()),
        false => read(real, generator, vm),
    }
}

/// `gi_suspended`.
pub fn read_suspended(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    match generator_wrappers::is_running(generator) {
        true => Ok(vm.ctx.new_bool(false).into()),
        false => read(real, generator, vm),
    }
}

/// `gi_yieldfrom`.
pub fn read_delegate(real: &PyObject, generator: &PyObject, vm: &VirtualMachine) -> PyResult {
    with_runner(vm, |runner| runner.delegate_of(generator))
        .map_or_else(|| read(real, generator, vm), Ok)
}
