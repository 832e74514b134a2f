//! Builtin functions of one or two simple values. `None` leaves the call to the original.

use rustpython_vm::AsObject;
use rustpython_vm::builtins::{PyStr, PyTuple, PyType};

use crate::interpreter::executor::restricted_vm::Downcast;
use crate::interpreter::executor::run::frame::Runner;
use crate::interpreter::executor::values::formats::plain_float;
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::numbers::{Number, divide};
use crate::interpreter::executor::values::value::Value;

impl Runner<'_> {
    pub(super) fn call_with_one(self, builtin: KnownBuiltin, value: &Value) -> Option<Value> {
        use KnownBuiltin::*;
        let vm = self.vm;
        let Some(number) = Number::of(value, vm).filter(|_| !matches!(builtin, Bool | Str | Type))
        else {
            return match builtin {
                Len => Some(Value::Int(self.length(value)? as i64)),
                Bool => self.truth(value).map(Value::bool),
                Type => Some(Value::Object(value.class(vm)?.to_owned().into())),
                Str if value.exact::<PyStr>(vm).is_some() => Some(value.copy()),
                Str => {
                    let text = value.int(vm).map(|int| int.to_string());
                    Some(Value::Object(
                        vm.ctx()
                            .new_str(text.or_else(|| plain_float(value, vm))?)
                            .into(),
                    ))
                }
                // Rust parses a subset of what Python does, with the same meaning.
                Int => value
                    .exact::<PyStr>(vm)?
                    .to_str()
                    .filter(|it| it.len() < 20)?
                    .parse()
                    .ok()
                    .map(Value::Int),
                Ord => match value.exact::<PyStr>(vm)?.as_bytes() {
                    [byte] => Some(Value::Int((*byte).into())),
                    _ => None,
                },
                _ => None,
            };
        };
        let float = number.to_float();
        let finite = |result: f64| result.is_finite().then(|| Value::float(result));
        match (builtin, number) {
            (Abs, Number::Int(int)) => int.checked_abs().map(Value::Int),
            (Chr, Number::Int(int)) => Some(Value::Object(
                vm.ctx().latin1_char(int.try_into().ok()?).into(),
            )),
            (Isqrt, Number::Int(int)) => int.checked_isqrt().map(Value::Int),
            (Int | Floor | Ceil | Round, Number::Int(_)) => {
                Some(value.int(vm).map_or(exact_int(float)?, |_| value.copy()))
            }
            (Float, Number::Int(_)) => finite(float),
            (Abs | Fabs, _) => finite(float.abs()),
            (Int, _) => exact_int(float.trunc()),
            (Floor, _) => exact_int(float.floor()),
            (Ceil, _) => exact_int(float.ceil()),
            (Round, _) => exact_int(float.round_ties_even()),
            (Sqrt, _) => finite(float.sqrt()),
            (Sin, _) => finite(float.sin()),
            (Cos, _) => finite(float.cos()),
            (Exp, _) => finite(float.exp()),
            _ => None,
        }
    }

    pub(super) fn call_with_two(
        self,
        builtin: KnownBuiltin,
        one: &Value,
        other: &Value,
    ) -> Option<Value> {
        let vm = self.vm;
        match builtin {
            KnownBuiltin::IsInstance => {
                let Some(classes) = other.exact::<PyTuple>(vm) else {
                    let is_own = one.class(vm)?.is(other.object()?);
                    return Some(Value::bool(
                        is_own || self.is_instance(one, other.exact::<PyType>(vm)?)?,
                    ));
                };
                for class in classes.as_slice() {
                    if self.is_instance(one, class.exact(vm)?)? {
                        return Some(Value::True);
                    }
                }
                Some(Value::False)
            }
            KnownBuiltin::Gcd => {
                let (mut one, mut other) =
                    (one.int(vm)?.checked_abs()?, other.int(vm)?.checked_abs()?);
                while other != 0 {
                    (one, other) = (other, one % other);
                }
                Some(Value::Int(one))
            }
            KnownBuiltin::Round => {
                let (Number::Float(float), digits @ 0..16) = (Number::of(one, vm)?, other.int(vm)?)
                else {
                    return None;
                };
                let text = (float.abs() < 1e15).then(|| format!("{float:.*}", digits as usize))?;
                text.parse().ok().map(Value::float)
            }
            KnownBuiltin::Divmod => {
                let (quotient, remainder) = divide(one.int(vm)?, other.int(vm)?)?;
                let pair = [quotient, remainder].map(|int| vm.ctx().new_int(int).into());
                Some(Value::Object(vm.ctx().new_tuple(pair.into()).into()))
            }
            _ => None,
        }
    }
}

/// A whole float as an int, if it is small enough to be exact.
fn exact_int(float: f64) -> Option<Value> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    (float.abs() < EXACT).then_some(Value::Int(float as i64))
}

/// `pow(base, power, modulus)`, by repeated squaring.
pub fn modular_power(base: i64, power: i64, modulus: i64) -> Option<i64> {
    (power >= 0 && modulus > 0).then_some(())?;
    let times = |one: i64, other: i64| (one as u128 * other as u128 % modulus as u128) as i64;
    let (base, bits) = (base.rem_euclid(modulus), i64::BITS - power.leading_zeros());
    Some(
        (0..bits)
            .rev()
            .fold(1 % modulus, |result, bit| match power >> bit & 1 {
                0 => times(result, result),
                _ => times(times(result, result), base),
            }),
    )
}
