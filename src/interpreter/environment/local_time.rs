//! Local time is UTC. RustPython's `datetime` would ask the host's C library.

use rustpython_vm::builtins::PyTuple;
use rustpython_vm::function::{FuncArgs, OptionalOption};
use rustpython_vm::{FromArgs, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::Original;

const DATE_FIELDS: &[&str] = &["year", "month", "day"];
const TIME_FIELDS: &[&str] = &["hour", "minute", "second", "microsecond"];

fn member(name: &'static str, vm: &VirtualMachine) -> PyResult {
    vm.import("_datetime", 0)?.get_attr(name, vm)
}

/// Calls `datetime`'s own method, whatever a subclass has put in its place.
fn call_base(method: &'static str, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let members = member("datetime", vm)?.get_attr("__dict__", vm)?;
    members.get_item(method, vm)?.call(arguments, vm)
}

fn fields(
    moment: &PyObject,
    names: &[&'static str],
    vm: &VirtualMachine,
) -> PyResult<Vec<PyObjectRef>> {
    names
        .iter()
        .map(|name| moment.get_attr(*name, vm))
        .collect()
}

#[derive(FromArgs)]
struct Timestamp {
    #[pyarg(positional)]
    class: PyObjectRef,
    #[pyarg(any)]
    timestamp: PyObjectRef,
    #[pyarg(any, optional)]
    tz: OptionalOption<PyObjectRef>,
}

pub fn from_timestamp(
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    match arguments.clone().bind(vm) {
        Ok(Timestamp {
            class,
            timestamp,
            tz,
        }) if tz.clone().flatten().is_none() => {
            let aware =
                original(vec![member("datetime", vm)?, timestamp, member("UTC", vm)?].into())?;
            let mut parts = [
                fields(&aware, DATE_FIELDS, vm)?,
                fields(&aware, TIME_FIELDS, vm)?,
            ]
            .concat();
            parts.push(vm.ctx.none());
            class.call(parts, vm)
        }
        _ => original(arguments),
    }
}

pub fn date_from_timestamp(
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    match &arguments.args[..] {
        [class, timestamp] if arguments.kwargs.is_empty() && !vm.is_none(timestamp) => {
            let gmtime = vm.import("time", 0)?.get_attr("gmtime", vm)?;
            let moment = gmtime.call((timestamp.clone(),), vm)?;
            class.call(
                moment.try_downcast_ref::<PyTuple>(vm)?.as_slice()[..3].to_vec(),
                vm,
            )
        }
        _ => original(arguments),
    }
}

#[derive(FromArgs)]
struct Now {
    #[pyarg(positional)]
    class: PyObjectRef,
    #[pyarg(any, optional)]
    tz: OptionalOption<PyObjectRef>,
}

pub fn now(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let Ok(Now { class, tz }) = arguments.clone().bind(vm) else {
        return original(arguments);
    };
    let timestamp = vm.ctx.new_float(super::clock::unix_time(vm)?).into();
    call_base(
        "fromtimestamp",
        vec![class, timestamp, vm.unwrap_or_none(tz.flatten())].into(),
        vm,
    )
}

pub fn utc_now(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match arguments.args.len() {
        1 if arguments.kwargs.is_empty() => now(arguments, original, vm),
        _ => original(arguments),
    }
}

/// Wraps the methods that would read a naive `datetime` as the host's local time.
pub fn naive_as_utc(
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    if let Some(moment) = arguments.args.first_mut()
        && vm.is_none(&*call_base("utcoffset", vec![moment.clone()].into(), vm)?)
    {
        let mut replacing = FuncArgs::from(vec![moment.clone()]);
        replacing.kwargs.insert("tzinfo".into(), member("UTC", vm)?);
        *moment = call_base("replace", replacing, vm)?;
    }
    original(arguments)
}
