//! Arithmetic on unboxed numbers. `None` leaves the operation to RustPython, as for an overflow or
//! an error.

use std::cmp::Ordering;

use rustpython_vm::PyObject;
use rustpython_vm::builtins::PyFloat;
use rustpython_vm::bytecode::BinaryOperator;

use super::value::{Value, small_int};
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};

#[derive(Clone, Copy)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    /// A bool counts as an int.
    #[inline(always)]
    pub fn of(value: &Value, vm: RestrictedVm<'_>) -> Option<Self> {
        match value {
            Value::Int(int) => Some(Self::Int(*int)),
            Value::Float(float) => Some(Self::Float(float.get())),
            Value::Object(object) => Self::of_object(object, vm),
            Value::True => Some(Self::Int(1)),
            Value::False => Some(Self::Int(0)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn of_object(object: &PyObject, vm: RestrictedVm<'_>) -> Option<Self> {
        match object.exact::<PyFloat>(vm) {
            Some(float) => Some(Self::Float(float.to_f64())),
            None => small_int(object, vm).map(Self::Int),
        }
    }

    #[inline(always)]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// `None` for an int that a float cannot hold exactly.
    #[inline(always)]
    pub fn to_exact_float(self) -> Option<f64> {
        match self {
            Self::Int(int) => exact_float(int),
            Self::Float(float) => Some(float),
        }
    }

    /// `None` for a NaN, too.
    #[inline(always)]
    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(&right)),
            _ => self.to_exact_float()?.partial_cmp(&other.to_exact_float()?),
        }
    }
}

#[inline(always)]
fn exact_float(int: i64) -> Option<f64> {
    (int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then_some(int as f64)
}

#[inline(always)]
pub fn operate(operator: BinaryOperator, left: Number, right: Number) -> Option<Value> {
    match (left, right) {
        (Number::Int(left), Number::Int(right)) => on_ints(operator, left, right),
        _ => on_floats(operator, left.to_float(), right.to_float()).map(Value::float),
    }
}

#[inline(always)]
pub fn on_ints(operator: BinaryOperator, left: i64, right: i64) -> Option<Value> {
    use BinaryOperator::*;
    let int = match operator {
        Add | InplaceAdd => left.checked_add(right)?,
        Subtract | InplaceSubtract => left.checked_sub(right)?,
        Multiply | InplaceMultiply => left.checked_mul(right)?,
        FloorDivide | InplaceFloorDivide => divide(left, right)?.0,
        Remainder | InplaceRemainder => divide(left, right)?.1,
        And | InplaceAnd => left & right,
        Or | InplaceOr => left | right,
        Xor | InplaceXor => left ^ right,
        Rshift | InplaceRshift => left >> u64::try_from(right).ok()?.min(63),
        Lshift | InplaceLshift => {
            let shifted = left.checked_shl(u32::try_from(right).ok()?)?;
            (shifted >> right == left).then_some(shifted)?
        }
        Power | InplacePower => left.checked_pow(u32::try_from(right).ok()?)?,
        // A zero on the left is left out for the sake of its quotient's sign.
        TrueDivide | InplaceTrueDivide if left != 0 && right != 0 => {
            return Some(Value::float(exact_float(left)? / exact_float(right)?));
        }
        _ => return None,
    };
    Some(Value::Int(int))
}

#[inline(always)]
pub fn on_floats(operator: BinaryOperator, left: f64, right: f64) -> Option<f64> {
    use BinaryOperator::*;
    match operator {
        Add | InplaceAdd => Some(left + right),
        Subtract | InplaceSubtract => Some(left - right),
        Multiply | InplaceMultiply => Some(left * right),
        TrueDivide | InplaceTrueDivide if right != 0.0 => Some(left / right),
        Remainder | InplaceRemainder if left > 0.0 && right > 0.0 => Some(left % right),
        FloorDivide | InplaceFloorDivide if left > 0.0 && right > 0.0 => {
            // This is a whole number, apart from rounding errors.
            let quotient = (left - left % right) / right;
            (quotient < 1e15).then(|| quotient.round())
        }
        Power | InplacePower if left > 0.0 || right == 2.0 => {
            Some(left.powf(right)).filter(|power| power.is_finite())
        }
        _ => None,
    }
}

/// Python's quotient and remainder, which round down.
#[inline(always)]
pub fn divide(left: i64, right: i64) -> Option<(i64, i64)> {
    let (quotient, remainder) = (left.checked_div(right)?, left.checked_rem(right)?);
    Some(match remainder != 0 && (remainder ^ right) < 0 {
        true => (quotient - 1, remainder + right),
        false => (quotient, remainder),
    })
}
