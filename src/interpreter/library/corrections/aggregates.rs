//! `min`, `max` and `sum` as CPython has them.
//!
//! RustPython's `min` and `max` collect the whole iterable first, so `max(range(10**8))` would run
//! out of memory. Its `sum` lets rounding errors add up, so `sum([0.1] * 10)` would not be `1.0`.

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyByteArray, PyBytes, PyFloat, PyInt, PyStr};
use rustpython_vm::function::{ArgIterable, FuncArgs, OptionalArg};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{FromArgs, PyObject, PyObjectRef, PyResult, VirtualMachine};

pub fn min(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    extreme("min", PyComparisonOp::Lt, arguments, vm)
}

pub fn max(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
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

#[derive(FromArgs)]
pub struct Sum {
    #[pyarg(positional)]
    iterable: ArgIterable,
    #[pyarg(any, optional)]
    start: OptionalArg,
}

pub fn sum(Sum { iterable, start }: Sum, vm: &VirtualMachine) -> PyResult {
    let mut total = start.unwrap_or_else(|| vm.ctx.new_int(0).into());
    if total.downcastable::<PyStr>() {
        return Err(vm.new_type_error("sum() can't sum strings [use ''.join(seq) instead]"));
    } else if total.downcastable::<PyBytes>() || total.downcastable::<PyByteArray>() {
        return Err(vm.new_type_error("sum() can't sum bytes [use b''.join(seq) instead]"));
    }
    let mut items = iterable.iter(vm)?;
    loop {
        let mut next = items.next().transpose()?;
        if let Some(first) = total.downcast_ref_if_exact::<PyFloat>(vm) {
            let mut running = Compensated {
                sum: first.to_f64(),
                lost: 0.0,
            };
            while let Some(number) = next.as_deref().and_then(|item| plain_number(item, vm)) {
                running.add(number);
                next = items.next().transpose()?;
            }
            total = vm.ctx.new_float(running.total()).into();
        }
        match next {
            Some(item) => total = vm._add(&total, &item)?,
            None => return Ok(total),
        }
    }
}

fn plain_number(item: &PyObject, vm: &VirtualMachine) -> Option<f64> {
    match item.downcast_ref_if_exact::<PyFloat>(vm) {
        Some(float) => Some(float.to_f64()),
        None => Some(
            item.downcast_ref_if_exact::<PyInt>(vm)?
                .as_bigint()
                .to_i64()? as f64,
        ),
    }
}

/// Neumaier's summation: it keeps what each addition rounds away.
struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    fn add(&mut self, number: f64) {
        let (larger, smaller) = if self.sum.abs() >= number.abs() {
            (self.sum, number)
        } else {
            (number, self.sum)
        };
        self.sum += number;
        self.lost += (larger - self.sum) + smaller;
    }

    fn total(&self) -> f64 {
        // Adding zero would lose the sign of -0.0, and after an infinity nothing was lost.
        if self.lost != 0.0 && self.lost.is_finite() {
            self.sum + self.lost
        } else {
            self.sum
        }
    }
}
