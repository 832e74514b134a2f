//! Integers of any size.

use std::fmt;
use std::str::FromStr;

use malachite_bigint::BigInt;
use num_traits::ToPrimitive;
use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Value, ValueError};

/// A Python integer, of any size. It displays and parses as decimal digits.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Integer(pub(crate) BigInt);

impl Integer {
    /// The integer, if it fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.0.to_i64()
    }

    /// From two's complement, lowest byte first. Unlike decimal digits, that is quick at any size.
    #[doc(hidden)] // For the Python package.
    pub fn from_signed_bytes(bytes: &[u8]) -> Self {
        Self(BigInt::from_signed_bytes_le(bytes))
    }

    /// The reverse of [`from_signed_bytes`](Self::from_signed_bytes).
    #[doc(hidden)]
    pub fn to_signed_bytes(&self) -> Vec<u8> {
        self.0.to_signed_bytes_le()
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Integer {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let parsed = is_decimal.then(|| text.parse().ok()).flatten();
        parsed
            .map(Self)
            .ok_or_else(|| ValueError::unparsable(text, "a decimal integer"))
    }
}

impl Serialize for Integer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::Int(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Int(int) => Ok(int),
            other => Err(D::Error::invalid_type(
                Unexpected::Other(other.type_name()),
                &"int",
            )),
        }
    }
}

macro_rules! integer_from {
    ($($source:ty),+) => {$(
        impl From<$source> for Integer {
            fn from(value: $source) -> Self {
                Self(value.into())
            }
        }
    )+};
}

integer_from!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);
