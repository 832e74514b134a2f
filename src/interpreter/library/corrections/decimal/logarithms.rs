//! Logarithms, and the powers that are worked out from them.
//!
//! Each is approximated with a bound on its error. Where the bound leaves the rounding in doubt, as
//! it does for every exact result, the function returns `None` to fall back to `_pydecimal`.

use malachite_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::context::Context;
use super::number::{Number, Rounding, ten_to};

/// These limits bound the time of a calculation, which has no checkpoint, and also its error.
const MAX_PRECISION: i64 = 2000;
const MAX_OPERAND_DIGITS: i64 = 4000;
/// Digits beyond the precision, which a logarithm near zero uses up.
const SPARE_DIGITS: i64 = 25;
/// No result is wrong by more than this many of its last bits.
const ERROR_BITS: u64 = 80;

pub fn natural(number: &Number, context: &Context<'_>) -> Option<Number> {
    let scale = FixedPoint::new(context)?;
    let logarithm = scale.logarithm(number)?;
    scale.round(&logarithm, 0, Rounding::HalfEven, context)
}

pub fn common(number: &Number, context: &Context<'_>) -> Option<Number> {
    let scale = FixedPoint::new(context)?;
    let logarithm = (scale.logarithm(number)? << scale.bits) / &scale.of_ten;
    scale.round(&logarithm, 0, Rounding::HalfEven, context)
}

pub fn exponential(number: &Number, context: &Context<'_>) -> Option<Number> {
    let scale = FixedPoint::new(context)?;
    let (value, exponent) = scale.exponential(&times(&scale.one(), number)?)?;
    scale.round(&value, exponent, Rounding::HalfEven, context)
}

pub fn power(base: &Number, power: &Number, context: &Context<'_>) -> Option<Number> {
    let scale = FixedPoint::new(context)?;
    let (value, exponent) = scale.exponential(&times(&scale.logarithm(base)?, power)?)?;
    scale.round(&value, exponent, context.rounding, context)
}

fn is_bounded(number: &Number) -> bool {
    number.digits().max(number.exponent.abs()) <= MAX_OPERAND_DIGITS
}

/// `value * factor`, or `None` for a large factor, which would magnify the error too much.
fn times(value: &BigInt, factor: &Number) -> Option<BigInt> {
    (is_bounded(factor) && factor.adjusted() < 9).then_some(())?;
    let exponent = factor.exponent.min(0);
    let product = value * BigInt::from(factor.coefficient_at(exponent)?.into_owned());
    let product = product / BigInt::from(ten_to(-exponent)?.into_owned());
    Some(if factor.is_negative {
        -product
    } else {
        product
    })
}

/// Fixed-point arithmetic, on integers whose last `bits` bits are the fraction.
struct FixedPoint {
    bits: u64,
    /// The natural logarithms of 2 and 10.
    of_two: BigInt,
    of_ten: BigInt,
}

impl FixedPoint {
    fn new(context: &Context<'_>) -> Option<Self> {
        (context.precision <= MAX_PRECISION).then_some(())?;
        let bits = (context.precision + SPARE_DIGITS) as u64 * 10 / 3 + ERROR_BITS;
        let of_two = of_ratio(&2.into(), &1.into(), bits);
        let of_ten = &of_two * 3 + of_ratio(&5.into(), &4.into(), bits);
        Some(Self {
            bits,
            of_two,
            of_ten,
        })
    }

    fn one(&self) -> BigInt {
        BigInt::one() << self.bits
    }

    fn logarithm(&self, number: &Number) -> Option<BigInt> {
        (!number.is_negative && !number.is_zero() && is_bounded(number)).then_some(())?;
        let twos = number.coefficient.bits() - 1;
        let rest = of_ratio(
            &number.coefficient.clone().into(),
            &(BigInt::one() << twos),
            self.bits,
        );
        Some(rest + &self.of_two * twos + &self.of_ten * number.exponent)
    }

    /// `e ** power`, as a value and the power of ten to multiply it by.
    fn exponential(&self, power: &BigInt) -> Option<(BigInt, i64)> {
        let tens = (power / &self.of_ten).to_i32()? as i64 - i64::from(power.is_negative());
        let rest = power - &self.of_ten * tens;
        let (mut sum, mut term, mut count) = (BigInt::zero(), self.one(), 0_u32);
        while !term.is_zero() {
            count += 1;
            sum += &term;
            term = ((term * &rest) >> self.bits) / count;
        }
        Some((sum, tens))
    }

    fn round(
        &self,
        value: &BigInt,
        tens: i64,
        rounding: Rounding,
        context: &Context<'_>,
    ) -> Option<Number> {
        let places = context.precision + SPARE_DIGITS;
        let error = BigInt::one() << ERROR_BITS;
        // Truncates a bound to one digit more than the precision.
        let cut = |bound: BigInt| {
            let number = Number {
                is_negative: value.is_negative(),
                coefficient: (bound.to_biguint()? * &*ten_to(places)?) >> self.bits,
                exponent: tens - places,
            };
            let excess = Some(number.digits() - context.precision - 1).filter(|it| *it >= 0)?;
            Some(number.rescale(number.exponent + excess, Rounding::Down)?.0)
        };
        let (low, high) = (cut(value.abs() - &error)?, cut(value.abs() + &error)?);
        low.compare(&high)?.is_eq().then_some(())?;
        context.finish_by(low.with_sticky_digit(), rounding)
    }
}

/// The natural logarithm of a ratio from 1 to 2, by the series for `atanh`.
fn of_ratio(top: &BigInt, bottom: &BigInt, bits: u64) -> BigInt {
    let mut power = ((top - bottom) << bits) / (top + bottom);
    let square = (&power * &power) >> bits;
    let (mut sum, mut odd) = (BigInt::zero(), 1_u32);
    while !power.is_zero() {
        sum += &power / odd;
        (power, odd) = ((power * &square) >> bits, odd + 2);
    }
    sum * 2
}
