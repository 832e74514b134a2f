//! Edge cases of arithmetic, and the subclasses of numbers.

use malachite_bigint::BigInt;
use num_traits::{FromPrimitive, Signed};
use rustpython_vm::builtins::{PyComplex, PyFloat, PyInt, PyTypeRef, try_bigint_to_f64};
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue};
use rustpython_vm::protocol::PyNumber;
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::descriptors;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

slot_wrapper!(float_power, one, |base: &PyObject, exponent: &PyObject, modulus: &PyObject; vm, original| -> PyObjectRef {
    match (real(base, vm), real(exponent, vm)) {
        (Some(base), Some(exponent)) if vm.is_none(modulus) => power(base?, exponent?, vm),
        _ => original(base, exponent, modulus, vm),
    }
});
slot_wrapper!(divide_ints, one, |top: &PyObject, bottom: &PyObject; vm, original| -> PyObjectRef {
    let quotient = original(top, bottom, vm)?;
    let is_negative = |int: &PyObject| int.downcast_ref::<PyInt>().is_some_and(|it| it.as_bigint().is_negative());
    let is_zero = quotient.downcast_ref::<PyFloat>().is_some_and(|it| it.to_f64() == 0.0);
    Ok(if is_zero && is_negative(top) != is_negative(bottom) { vm.new_pyobj(-0.0) } else { quotient })
});
slot_wrapper!(int_to_float, one, |number: PyNumber<'_>; vm, original| -> PyObjectRef {
    original(number, vm).or_else(|error| match number.obj.downcast_ref::<PyInt>() {
        Some(int) => Ok(vm.new_pyobj(to_float(int.as_bigint(), vm)?)),
        None => Err(error),
    })
});
slot_wrapper!(compare_complex, one, |number: &PyObject, other: &PyObject, op: PyComparisonOp; vm, original| -> Either<PyObjectRef, PyComparisonValue> {
    let (Some(complex), Some(int)) = (number.downcast_ref::<PyComplex>(), other.downcast_ref::<PyInt>()) else {
        return original(number, other, op, vm);
    };
    let complex = complex.as_complex();
    let is_whole = complex.im == 0.0 && complex.re.fract() == 0.0;
    let is_equal = is_whole && BigInt::from_f64(complex.re).as_ref() == Some(int.as_bigint());
    op.eq_only(|| Ok(is_equal.into())).map(Either::B)
});

/// The value of a float or an integer.
pub fn real(number: &PyObject, vm: &VirtualMachine) -> Option<PyResult<f64>> {
    match number.downcast_ref::<PyFloat>() {
        Some(float) => Some(Ok(float.to_f64())),
        None => Some(to_float(number.downcast_ref::<PyInt>()?.as_bigint(), vm)),
    }
}

fn to_float(int: &BigInt, vm: &VirtualMachine) -> PyResult<f64> {
    try_bigint_to_f64(int, vm).or_else(|error| {
        // An integer less than half a unit in the last place above the largest float rounds down to
        // it.
        let halfway = (BigInt::from(1) << 1024_u32) - (BigInt::from(1) << 970_u32);
        match int.magnitude() < halfway.magnitude() {
            true if int.is_negative() => Ok(f64::MIN),
            true => Ok(f64::MAX),
            false => Err(error),
        }
    })
}

fn power(base: f64, exponent: f64, vm: &VirtualMachine) -> PyResult {
    let is_finite = base.is_finite() && exponent.is_finite();
    if is_finite && base == 0.0 && exponent < 0.0 {
        return Err(vm.new_zero_division_error("zero to a negative power"));
    }
    if is_finite && base < 0.0 && exponent.fract() != 0.0 {
        let base: PyObjectRef = vm.ctx.new_complex(base.into()).into();
        return vm._pow(&base, &vm.new_pyobj(exponent), &vm.ctx.none());
    }
    match base.powf(exponent) {
        result if is_finite && result.is_infinite() => {
            let errno = vec![
                vm.new_pyobj(34),
                vm.new_pyobj("Numerical result out of range"),
            ];
            Err(vm.new_exception(vm.ctx.exceptions.overflow_error.to_owned(), errno))
        }
        result => Ok(vm.new_pyobj(result)),
    }
}

pub fn log(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let ([number, base], true) = (&arguments.args[..], arguments.kwargs.is_empty()) else {
        return original(arguments);
    };
    let natural = |number: &PyObjectRef| original(vec![number.clone()].into());
    vm._truediv(&*natural(number)?, &*natural(base)?)
}

pub fn ldexp(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if let Some(number) = arguments.args.first_mut() {
        *number = number.try_float(vm)?.into();
    }
    original(arguments)
}

pub fn real_part(real: &PyObject, float: &PyObject, vm: &VirtualMachine) -> PyResult {
    Ok(plain_float(descriptors::read(real, float, vm)?, vm))
}

pub fn conjugate(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    Ok(plain_float(original(arguments)?, vm))
}

fn plain_float(number: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
    match number.downcast_ref::<PyFloat>() {
        Some(float) if !number.class().is(vm.ctx.types.float_type) => vm.new_pyobj(float.to_f64()),
        _ => number,
    }
}

pub fn from_bytes(
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    let int = vm.ctx.types.int_type;
    match arguments.args.first_mut().filter(|class| !class.is(int)) {
        Some(class) => {
            let class = std::mem::replace(class, int.to_owned().into());
            class.call((original(arguments)?,), vm)
        }
        None => original(arguments),
    }
}

slot_wrapper!(new_count, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let mut arguments = arguments;
    if let [start] = &mut arguments.args[..]
        && let Some(int) = start.downcast_ref::<PyInt>()
    {
        *start = vm.ctx.new_bigint(int.as_bigint()).into();
    }
    original(class, arguments, vm)
});
