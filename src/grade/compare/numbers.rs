//! Whether two numbers match. No integer is rounded into a match.

use std::borrow::Cow;

use malachite_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};

use crate::value::Value;

pub enum Number<'a> {
    Int(Cow<'a, BigInt>),
    Float(f64),
}

impl<'a> Number<'a> {
    /// As in Python, `True` is 1. JSON has no decimals, so one stands for the number that it spells.
    pub fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Int(Cow::Owned(u8::from(*flag).into()))),
            Value::Int(int) => Some(Self::Int(Cow::Borrowed(&int.0))),
            Value::Float(float) => Some(Self::Float(*float)),
            Value::Decimal(decimal) => Self::parse(decimal.as_str()),
            _ => None,
        }
    }

    /// A finite number in decimal digits. `007` is none: its zeros are likely part of the answer.
    pub fn parse(word: &str) -> Option<Self> {
        let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
        if matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) {
            None
        } else if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            word.parse().ok().map(|int| Self::Int(Cow::Owned(int)))
        } else {
            let float = word.parse::<f64>().ok();
            float.filter(|it| it.is_finite()).map(Self::Float)
        }
    }

    /// The integer that it equals.
    pub fn whole(&self) -> Option<Cow<'_, BigInt>> {
        match self {
            Self::Int(int) => Some(Cow::Borrowed(int)),
            Self::Float(float) if float.fract() == 0.0 => BigInt::from_f64(*float).map(Cow::Owned),
            Self::Float(_) => None,
        }
    }

    pub fn rounded(&self) -> f64 {
        match self {
            Self::Int(int) => rounded(int),
            Self::Float(float) => *float,
        }
    }

    /// Whether it differs from `expected` by at most `tolerance`, or by that share of `expected`.
    /// NaN matches NaN, since whoever expects one means it.
    pub fn matches(&self, expected: &Self, tolerance: f64) -> bool {
        if let (Some(actual), Some(expected)) = (self.whole(), expected.whole()) {
            return actual == expected || tolerance > 0.0 && is_near(&actual, &expected, tolerance);
        }
        match (self, expected) {
            (Self::Float(a), Self::Float(b)) if a == b || a.is_nan() && b.is_nan() => true,
            _ if tolerance > 0.0 => {
                let (actual, expected) = (self.rounded(), expected.rounded());
                // In binary, 0.333334 - 0.333333 is a little more than 1e-6.
                let noise = f64::EPSILON * expected.abs();
                let gap = (actual - expected).abs();
                gap.is_finite() && gap <= tolerance * expected.abs().max(1.0) + noise
            }
            _ => false,
        }
    }
}

fn rounded(int: &BigInt) -> f64 {
    int.to_f64().unwrap_or(f64::INFINITY)
}

fn is_near(actual: &BigInt, expected: &BigInt, tolerance: f64) -> bool {
    // Both are scaled into a float's range.
    let shift = expected.bits().saturating_sub(512);
    let gap = rounded(&((actual - expected).abs() >> shift));
    gap.is_finite() && gap <= tolerance * rounded(&(expected.abs() >> shift)).max(1.0)
}
