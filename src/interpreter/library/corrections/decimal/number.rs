//! A finite decimal number, and rounding it.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use malachite_bigint::{BigInt, BigUint, Sign};
use num_traits::{Float, One, ToPrimitive, Zero};

/// Past this many digits `_pydecimal` does the work, with Python's integers, which the limits
/// cover.
pub const MAX_DIGITS: i64 = 100_000;

/// `coefficient * 10**exponent`, with a sign. Zero can be negative.
#[derive(Clone, Debug, Default)]
pub struct Number {
    pub is_negative: bool,
    pub coefficient: BigUint,
    pub exponent: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Down,
    Up,
    Floor,
    Ceiling,
    HalfDown,
    HalfUp,
    HalfEven,
    ZeroFiveUp,
}

impl Rounding {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"ROUND_HALF_EVEN" => Self::HalfEven,
            b"ROUND_HALF_UP" => Self::HalfUp,
            b"ROUND_HALF_DOWN" => Self::HalfDown,
            b"ROUND_DOWN" => Self::Down,
            b"ROUND_UP" => Self::Up,
            b"ROUND_FLOOR" => Self::Floor,
            b"ROUND_CEILING" => Self::Ceiling,
            b"ROUND_05UP" => Self::ZeroFiveUp,
            _ => return None,
        })
    }
}

/// What rounding dropped from a number.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Loss {
    Nothing,
    Zeros,
    Value,
}

/// `None` for a power that is negative or too large.
pub fn ten_to(power: i64) -> Option<Cow<'static, BigUint>> {
    static SMALL: LazyLock<Vec<BigUint>> = LazyLock::new(|| (0..128).map(compute).collect());
    fn compute(power: u32) -> BigUint {
        BigUint::from(10_u8).pow(power)
    }
    let power = u32::try_from(power).ok().filter(|_| power <= MAX_DIGITS)?;
    Some(
        SMALL
            .get(power as usize)
            .map_or_else(|| Cow::Owned(compute(power)), Cow::Borrowed),
    )
}

pub fn divide(dividend: &BigUint, divisor: &BigUint) -> (BigUint, BigUint) {
    let quotient = dividend / divisor;
    let remainder = dividend - &quotient * divisor;
    (quotient, remainder)
}

impl Number {
    pub fn from_int(int: &BigInt) -> Self {
        Self {
            is_negative: int.sign() == Sign::Minus,
            coefficient: int.magnitude().clone(),
            exponent: 0,
        }
    }

    pub fn from_float(float: f64) -> Option<Self> {
        let (mantissa, twos, sign) = float.is_finite().then(|| float.integer_decode())?;
        let zeros = mantissa.trailing_zeros() % u64::BITS;
        let twos = if mantissa == 0 {
            0
        } else {
            i64::from(twos) + i64::from(zeros)
        };
        let factor = BigUint::from(if twos < 0 { 5_u8 } else { 2 }).pow(twos.unsigned_abs() as u32);
        Some(Self {
            is_negative: sign < 0,
            coefficient: factor * (mantissa >> zeros),
            exponent: twos.min(0),
        })
    }

    /// Whether its length and exponent are small enough that the native operations cannot overflow
    /// an `i64` with them.
    pub fn fits_native(&self) -> bool {
        self.exponent.unsigned_abs() < 1 << 40 && self.coefficient.bits() < MAX_DIGITS as u64
    }

    pub fn is_zero(&self) -> bool {
        self.coefficient.is_zero()
    }

    pub fn digits(&self) -> i64 {
        if let Some(small) = self.coefficient.to_u64() {
            return small.checked_ilog10().map_or(1, |log| i64::from(log) + 1);
        }
        let least = ((self.coefficient.bits() - 1) as f64 * std::f64::consts::LOG10_2) as i64 + 1;
        least + i64::from(ten_to(least).is_some_and(|bound| self.coefficient >= *bound))
    }

    /// The exponent of its first digit.
    pub fn adjusted(&self) -> i64 {
        self.exponent + self.digits() - 1
    }

    pub fn signed(&self, is_negative: bool) -> Self {
        Self {
            is_negative,
            ..self.clone()
        }
    }

    /// The coefficient that it would have with a lower exponent.
    pub fn coefficient_at(&self, exponent: i64) -> Option<Cow<'_, BigUint>> {
        Some(match self.exponent - exponent {
            0 => Cow::Borrowed(&self.coefficient),
            shift => Cow::Owned(&self.coefficient * &*ten_to(shift)?),
        })
    }

    pub fn rescale(&self, exponent: i64, rounding: Rounding) -> Option<(Self, Loss)> {
        let is_negative = self.is_negative;
        let at_exponent = |coefficient| Self {
            is_negative,
            coefficient,
            exponent,
        };
        if self.is_zero() {
            return Some((at_exponent(BigUint::zero()), Loss::Nothing));
        } else if exponent <= self.exponent {
            return Some((
                at_exponent(self.coefficient_at(exponent)?.into_owned()),
                Loss::Nothing,
            ));
        }
        let unit = ten_to(exponent - self.exponent)?;
        let (kept, dropped) = divide(&self.coefficient, &unit);
        if dropped.is_zero() {
            return Some((at_exponent(kept), Loss::Zeros));
        }
        let against_half = || (&dropped << 1_u8).cmp(&unit);
        let goes_up = match rounding {
            Rounding::Down => false,
            Rounding::Up => true,
            Rounding::Floor => is_negative,
            Rounding::Ceiling => !is_negative,
            Rounding::HalfDown => against_half().is_gt(),
            Rounding::HalfUp => against_half().is_ge(),
            Rounding::HalfEven => against_half().then(kept.bit(0).cmp(&false)).is_gt(),
            Rounding::ZeroFiveUp => (&kept % 5_u8).is_zero(),
        };
        Some((
            at_exponent(if goes_up { kept + BigUint::one() } else { kept }),
            Loss::Value,
        ))
    }

    pub fn to_int(&self, rounding: Rounding) -> Option<BigInt> {
        let sign = if self.is_negative {
            Sign::Minus
        } else {
            Sign::Plus
        };
        Some(BigInt::from_biguint(
            sign,
            self.rescale(0, rounding)?.0.coefficient,
        ))
    }

    /// The numerator and the denominator, in lowest terms.
    pub fn to_ratio(&self) -> Option<(BigInt, BigInt)> {
        let exponent = self.exponent.min(0);
        let (mut top, mut bottom) = (
            self.coefficient_at(exponent)?.into_owned(),
            ten_to(-exponent)?.into_owned(),
        );
        // A lower exponent would take too many divisions without a checkpoint.
        (exponent > -1000).then_some(())?;
        for factor in [2_u8, 5] {
            while (&top % factor).is_zero() && (&bottom % factor).is_zero() {
                (top, bottom) = (top / factor, bottom / factor);
            }
        }
        let top = BigInt::from(top);
        Some((if self.is_negative { -top } else { top }, bottom.into()))
    }

    /// Drops trailing zeros, but does not raise the exponent above `highest`.
    pub fn trim(mut self, highest: i64) -> Self {
        let mut stride = 16;
        while stride > 0 && !self.is_zero() {
            let unit = ten_to(stride).filter(|_| self.exponent + stride <= highest);
            match unit.map(|unit| divide(&self.coefficient, &unit)) {
                Some((kept, dropped)) if dropped.is_zero() => {
                    (self.coefficient, self.exponent) = (kept, self.exponent + stride);
                }
                _ => stride /= 2,
            }
        }
        self
    }

    /// Appends a digit 1, so that a truncated result rounds as its slightly larger exact value
    /// would.
    pub fn with_sticky_digit(mut self) -> Self {
        self.coefficient = self.coefficient * 10_u8 + 1_u8;
        self.exponent -= 1;
        self
    }

    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let side = |it: &Self| {
            if it.is_zero() {
                0
            } else {
                1 - 2 * i8::from(it.is_negative)
            }
        };
        if side(self) != side(other) || self.is_zero() {
            return Some(side(self).cmp(&side(other)));
        }
        let exponent = self.exponent.min(other.exponent);
        let order = match self.adjusted().cmp(&other.adjusted()) {
            Ordering::Equal => self
                .coefficient_at(exponent)?
                .cmp(&other.coefficient_at(exponent)?),
            order => order,
        };
        Some(if self.is_negative {
            order.reverse()
        } else {
            order
        })
    }

    /// The hash of the `int` or `float` with the same value.
    pub fn hash(&self) -> Option<i64> {
        const MODULUS: u64 = (1 << 61) - 1;
        const ONE_TENTH: u64 = 2_075_258_708_292_324_556;
        let times = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(MODULUS)) as u64;
        let mut hash = (&self.coefficient % MODULUS).to_u64()?;
        let mut factor = if self.exponent < 0 { ONE_TENTH } else { 10 };
        let mut power = self.exponent.unsigned_abs();
        while power > 0 {
            if power & 1 == 1 {
                hash = times(hash, factor);
            }
            (factor, power) = (times(factor, factor), power >> 1);
        }
        let hash = if self.is_negative {
            -(hash as i64)
        } else {
            hash as i64
        };
        Some(if hash == -1 { -2 } else { hash })
    }
}
