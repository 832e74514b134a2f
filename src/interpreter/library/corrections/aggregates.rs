//! `min`, `max` and `sum` as CPython has them.
//!
//! RustPython's `min` and `max` collect the whole iterable first, so `max(range(10**8))` would run
//! out of memory. Its `sum` lets rounding errors add up, so `sum([0.1] * 10)` would not be `1.0`.

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyByteArray, PyBytes, PyComplex, PyFloat, PyInt, PyStr, PyType};
use rustpython_vm::function::{ArgIterable, FuncArgs, OptionalArg};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, FromArgs, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::messages::spelling::unexpected_keyword;
use super::numbers;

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
            let message = unexpected_keyword(name, &unknown.to_string(), &["key", "default"]);
            return Err(vm.new_type_error(message));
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
    } else if total.downcastable::<PyBytes>() {
        return Err(vm.new_type_error("sum() can't sum bytes [use b''.join(seq) instead]"));
    } else if total.downcastable::<PyByteArray>() {
        return Err(vm.new_type_error("sum() can't sum bytearray [use b''.join(seq) instead]"));
    }
    // As in CPython, add small integers, then floats, then complex numbers, and never go back to an
    // earlier kind.
    let mut items = iterable.iter(vm)?;
    let is_exact = |number: &PyObject, class: &Py<PyType>| number.class().is(class);
    let types = &vm.ctx.types;
    if let Some(mut running) = small_int(&total, vm).filter(|_| is_exact(&total, types.int_type)) {
        let other = add_while(&mut items, |item| {
            let sum = small_int(item, vm).and_then(|item| running.checked_add(item));
            Ok(sum.map(|sum| running = sum))
        })?;
        let sum = vm.new_pyobj(running);
        let Some(other) = other else { return Ok(sum) };
        total = vm._add(&sum, &other)?;
    }
    if let Some(first) = total.downcast_ref_if_exact::<PyFloat>(vm) {
        let mut running = Compensated::new(first.to_f64());
        let other = add_while(&mut items, |item| {
            let is_plain = is_exact(item, types.float_type) || item.downcastable::<PyInt>();
            let number = numbers::real(item, vm).filter(|_| is_plain).transpose()?;
            Ok(number.map(|number| running.add(number)))
        })?;
        let sum = vm.new_pyobj(running.total());
        let Some(other) = other else { return Ok(sum) };
        total = vm._add(&sum, &other)?;
    }
    if let Some(first) = total.downcast_ref_if_exact::<PyComplex>(vm) {
        let mut sum = first.as_complex();
        let (mut real, mut imaginary) = (Compensated::new(sum.re), Compensated::new(sum.im));
        let other = add_while(&mut items, |item| {
            if let Some(complex) = item.downcast_ref_if_exact::<PyComplex>(vm) {
                imaginary.add(complex.as_complex().im);
                real.add(complex.as_complex().re);
                return Ok(Some(()));
            }
            Ok(numbers::real(item, vm).transpose()?.map(|it| real.add(it)))
        })?;
        (sum.re, sum.im) = (real.total(), imaginary.total());
        let sum = vm.ctx.new_complex(sum).into();
        let Some(other) = other else { return Ok(sum) };
        total = vm._add(&sum, &other)?;
    }
    items.try_fold(total, |total, item| vm._add(&total, &*item?))
}

/// Passes items to `add` until it returns `None`, and returns that item.
fn add_while(
    items: &mut impl Iterator<Item = PyResult>,
    mut add: impl FnMut(&PyObject) -> PyResult<Option<()>>,
) -> PyResult<Option<PyObjectRef>> {
    for item in items {
        let item = item?;
        if add(&item)?.is_none() {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

fn small_int(item: &PyObject, vm: &VirtualMachine) -> Option<i64> {
    let is_plain =
        item.class().is(vm.ctx.types.int_type) || item.class().is(vm.ctx.types.bool_type);
    item.downcast_ref::<PyInt>()
        .filter(|_| is_plain)?
        .as_bigint()
        .to_i64()
}

/// Neumaier's summation: it keeps what each addition rounds away.
pub struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    pub fn new(sum: f64) -> Self {
        Self { sum, lost: 0.0 }
    }

    pub fn add(&mut self, number: f64) {
        let (larger, smaller) = if self.sum.abs() >= number.abs() {
            (self.sum, number)
        } else {
            (number, self.sum)
        };
        self.sum += number;
        self.lost += (larger - self.sum) + smaller;
    }

    pub fn total(&self) -> f64 {
        // Adding zero would lose the sign of -0.0, and after an infinity nothing was lost.
        if self.lost != 0.0 && self.lost.is_finite() {
            self.sum + self.lost
        } else {
            self.sum
        }
    }
}
