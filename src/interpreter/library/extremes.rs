//! `min` and `max` that keep one item at a time. RustPython's collect the whole iterable first,
//! so `max(range(10**8))` would run out of memory.

use rustpython_vm::function::{ArgIterable, FuncArgs};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

pub(super) fn min(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    extreme("min", PyComparisonOp::Lt, arguments, vm)
}

pub(super) fn max(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    extreme("max", PyComparisonOp::Gt, arguments, vm)
}

fn extreme(
    name: &str,
    beats: PyComparisonOp,
    mut arguments: FuncArgs,
    vm: &VirtualMachine,
) -> PyResult {
    let (mut key, mut default) = (None, None);
    if !arguments.kwargs.is_empty() {
        key = arguments.take_keyword("key").filter(|key| !vm.is_none(key));
        default = arguments.take_keyword("default");
        if let Some((unknown, _)) = arguments.kwargs.into_iter().next() {
            return Err(vm.new_type_error(format!(
                "{name}() got an unexpected keyword argument '{unknown}'"
            )));
        }
    }
    let best = match &arguments.args[..] {
        [] => return Err(vm.new_type_error(format!("{name} expected at least 1 argument, got 0"))),
        [iterable] => best(
            iterable
                .clone()
                .try_into_value::<ArgIterable>(vm)?
                .iter(vm)?,
            key,
            beats,
            vm,
        )?,
        _ if default.is_some() => {
            return Err(vm.new_type_error(format!(
                "Cannot specify a default for {name}() with multiple positional arguments"
            )));
        }
        _ => best(arguments.args.into_iter().map(Ok), key, beats, vm)?,
    };
    best.or(default)
        .ok_or_else(|| vm.new_value_error(format!("{name}() iterable argument is empty")))
}

fn best(
    items: impl Iterator<Item = PyResult>,
    key: Option<PyObjectRef>,
    beats: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<Option<PyObjectRef>> {
    let mut best: Option<(PyObjectRef, Option<PyObjectRef>)> = None;
    for item in items {
        let item = item?;
        let rank = key
            .as_ref()
            .map(|key| key.call((item.clone(),), vm))
            .transpose()?;
        let is_better = match &best {
            Some((best, best_rank)) => rank.as_ref().unwrap_or(&item).rich_compare_bool(
                best_rank.as_ref().unwrap_or(best),
                beats,
                vm,
            )?,
            None => true,
        };
        if is_better {
            best = Some((item, rank));
        }
    }
    Ok(best.map(|(item, _)| item))
}
