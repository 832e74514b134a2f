//! UUIDs.

use std::fmt;
use std::str::FromStr;

use super::ValueError;

/// A Python `UUID`. It displays and parses as `67e55044-10b1-426f-9247-bb680e5fe0c8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(uuid::Uuid);

impl Uuid {
    /// From what Python has as its `bytes`.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(uuid::Uuid::from_bytes(bytes))
    }

    /// What Python has as its `bytes`.
    pub const fn to_bytes(self) -> [u8; 16] {
        self.0.into_bytes()
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// The hyphens may be left out.
impl FromStr for Uuid {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let unparsable = |_| ValueError::unparsable(text, "a UUID of 32 hexadecimal digits");
        uuid::Uuid::try_parse(text).map(Self).map_err(unparsable)
    }
}
