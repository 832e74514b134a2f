//! The operations that round to a context. Each returns `None`, before it has set any flag, to fall
//! back to `_pydecimal`.

use std::cmp::Ordering;

use num_traits::{ToPrimitive, Zero};

use super::context::Context;
use super::logarithms;
use super::number::{self, Number, Rounding, ten_to};

pub fn add(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    sum(left, right, right.is_negative, context)
}

pub fn subtract(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    sum(left, right, !right.is_negative, context)
}

fn sum(
    left: &Number,
    right: &Number,
    is_right_negative: bool,
    context: &Context<'_>,
) -> Option<Number> {
    let exponent = left.exponent.min(right.exponent);
    let (ours, theirs) = (
        left.coefficient_at(exponent)?,
        right.coefficient_at(exponent)?,
    );
    let (is_negative, coefficient) = match ours.cmp(&theirs) {
        _ if left.is_negative == is_right_negative => (left.is_negative, &*ours + &*theirs),
        Ordering::Greater => (left.is_negative, &*ours - &*theirs),
        Ordering::Less => (is_right_negative, &*theirs - &*ours),
        Ordering::Equal => (context.rounding == Rounding::Floor, Zero::zero()),
    };
    context.finish(Number {
        is_negative,
        coefficient,
        exponent,
    })
}

pub fn multiply(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    context.finish(Number {
        is_negative: left.is_negative != right.is_negative,
        coefficient: &left.coefficient * &right.coefficient,
        exponent: left.exponent + right.exponent,
    })
}

pub fn divide(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    (!right.is_zero()).then_some(())?;
    let ideal = left.exponent - right.exponent;
    // Shift far enough for the quotient to have one digit more than the precision.
    let shift = (right.digits() - left.digits() + context.precision + 1).max(0);
    let shift = if left.is_zero() { 0 } else { shift };
    let (coefficient, rest) =
        number::divide(&(&left.coefficient * &*ten_to(shift)?), &right.coefficient);
    let is_negative = left.is_negative != right.is_negative;
    let quotient = Number {
        is_negative,
        coefficient,
        exponent: ideal - shift,
    };
    context.finish(if rest.is_zero() {
        quotient.trim(ideal)
    } else {
        quotient.with_sticky_digit()
    })
}

/// The quotient, rounded towards zero, and the remainder, not yet rounded to the precision.
fn divide_whole(left: &Number, right: &Number, context: &Context<'_>) -> Option<(Number, Number)> {
    (!right.is_zero()).then_some(())?;
    let exponent = left.exponent.min(right.exponent);
    let (times, rest) = number::divide(
        &*left.coefficient_at(exponent)?,
        &*right.coefficient_at(exponent)?,
    );
    let quotient = Number {
        is_negative: left.is_negative != right.is_negative,
        coefficient: times,
        exponent: 0,
    };
    let remainder = Number {
        is_negative: left.is_negative,
        coefficient: rest,
        exponent,
    };
    (quotient.digits() <= context.precision).then_some((quotient, remainder))
}

pub fn quotient(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    Some(divide_whole(left, right, context)?.0)
}

pub fn remainder(left: &Number, right: &Number, context: &Context<'_>) -> Option<Number> {
    context.finish(divide_whole(left, right, context)?.1)
}

pub fn power(base: &Number, times: &Number, context: &Context<'_>) -> Option<Number> {
    match exact_power(base, times) {
        Some(exact) => context.finish(exact),
        None => logarithms::power(base, times, context),
    }
}

/// The exact power, if `times` is a positive integer and the result is not too long.
fn exact_power(base: &Number, times: &Number) -> Option<Number> {
    const LONGEST: i64 = 4000;
    (!base.is_zero() && !times.is_negative && times.exponent == 0).then_some(())?;
    let times = times.coefficient.to_u16().filter(|times| *times > 0)?;
    (base.digits() * i64::from(times) <= LONGEST).then_some(())?;
    Some(Number {
        is_negative: base.is_negative && times % 2 == 1,
        coefficient: base.coefficient.pow(times.into()),
        exponent: base.exponent * i64::from(times),
    })
}

pub fn square_root(number: &Number, context: &Context<'_>) -> Option<Number> {
    (!number.is_negative && !number.is_zero()).then_some(())?;
    let ideal = number.exponent.div_euclid(2);
    let exponent = ideal - (context.precision + 2 - number.digits() / 2).max(0);
    let square = number.coefficient_at(2 * exponent)?;
    let coefficient = square.sqrt();
    let is_exact = &coefficient * &coefficient == *square;
    let root = Number {
        is_negative: false,
        coefficient,
        exponent,
    };
    context.finish_by(
        if is_exact {
            root.trim(ideal)
        } else {
            root.with_sticky_digit()
        },
        Rounding::HalfEven,
    )
}

/// `+number` or `-number`. Only `ROUND_FLOOR` keeps a zero negative.
pub fn with_sign(number: &Number, is_negative: bool, context: &Context<'_>) -> Option<Number> {
    let keeps_sign = !number.is_zero() || context.rounding == Rounding::Floor;
    context.finish(number.signed(is_negative && keeps_sign))
}

pub fn quantize(
    number: &Number,
    exponent: i64,
    rounding: Rounding,
    context: &Context<'_>,
) -> Option<Number> {
    let (rescaled, loss) = number.rescale(exponent, rounding)?;
    let fits = rescaled.digits() <= context.precision && context.is_in_range(&rescaled)?;
    fits.then_some(())?;
    context.signal(loss).map(|()| rescaled)
}

pub fn normalize(number: &Number, context: &Context<'_>) -> Option<Number> {
    let trimmed = number.clone().trim(i64::MAX);
    let is_plain = !number.is_zero() && number.digits() <= context.precision;
    (is_plain && context.is_in_range(&trimmed)?).then_some(trimmed)
}

/// `number * 10**places`.
pub fn scale(number: &Number, places: &Number, context: &Context<'_>) -> Option<Number> {
    (places.exponent == 0).then_some(())?;
    let places = places.to_int(Rounding::Down)?.to_i16()?;
    // If `10**places` is in range, `places` is also a valid operand of `scaleb`.
    context
        .is_in_range(&Number {
            exponent: places.into(),
            ..Number::default()
        })?
        .then_some(())?;
    context.finish(Number {
        exponent: number.exponent + i64::from(places),
        ..number.clone()
    })
}

/// `max` for `Ordering::Greater`, or `min` for `Less`. `None` for equal values that differ in sign
/// or exponent, which have special rules.
pub fn extreme(
    left: &Number,
    right: &Number,
    wanted: Ordering,
    context: &Context<'_>,
) -> Option<Number> {
    let is_same = left.exponent == right.exponent && left.is_negative == right.is_negative;
    let order = left
        .compare(right)
        .filter(|order| order.is_ne() || is_same)?;
    context.finish(if order == wanted { left } else { right }.clone())
}
