//! Dates, decimals and UUIDs on their way into a snippet.

use super::Value;

/// What leaves a sandbox has a type's bare name, so it is never taken for one of these.
pub const TYPES: [&str; 6] = [
    "datetime.date",
    "datetime.datetime",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
    "uuid.UUID",
];

impl Value {
    /// A value that the interpreter makes from `fields`, as an instance of a type of Python's
    /// library. With any other type, it cannot enter the sandbox.
    ///
    /// | type | fields |
    /// |---|---|
    /// | `decimal.Decimal`, `uuid.UUID` | Its `str`. |
    /// | `datetime.date`, `datetime.timedelta` | The constructor's numbers, with spaces between. |
    /// | `datetime.datetime`, `datetime.time` | Those, then the fold. If it is aware, `;offset;key;name`: microseconds ahead of UTC, and a `ZoneInfo`'s key or a `timezone`'s name. |
    #[doc(hidden)] // For the Python package.
    pub fn from_fields(type_name: String, fields: String) -> Self {
        Self::Other {
            type_name,
            repr: fields,
        }
    }
}
