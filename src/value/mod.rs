//! Python values as plain data.

pub(crate) mod codec;
mod datetime;
mod decimal;
mod fields;
mod from_serde;
mod integer;
mod into_serde;
mod json;
mod passthrough;
mod repr;
mod text_serde;
mod uuid;

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::datetime::{Date, DateTime, Time, TimeDelta, TimeZone};
pub use self::decimal::Decimal;
pub use self::integer::Integer;
pub(crate) use self::json::without_non_finite;
pub use self::uuid::Uuid;

/// A Python value that is copied into or out of a sandbox.
///
/// It displays as Python's `repr` and serializes as [`to_json`](Self::to_json) describes.
///
/// ```
/// use snipbox::Value;
///
/// let value = Value::from_serde(&("pi", vec![3.14]))?;
/// assert_eq!(value.to_string(), "('pi', [3.14])");
/// assert_eq!(value.to_json(), r#"["pi",[3.14]]"#);
/// let (name, digits): (String, Vec<f64>) = value.to_serde()?;
/// # Ok::<(), snipbox::ValueError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `None`.
    #[default]
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(Integer),
    /// A `float`.
    Float(f64),
    /// A `str`. A lone surrogate becomes U+FFFD.
    Str(String),
    /// `bytes` or a `bytearray`.
    Bytes(Vec<u8>),
    /// A `list`.
    List(Vec<Value>),
    /// A `tuple`.
    Tuple(Vec<Value>),
    /// A `set` or a `frozenset`.
    Set(Vec<Value>),
    /// A `dict`, in its own order.
    Dict(Vec<(Value, Value)>),
    /// A `dict` whose text keys a snippet can also read as attributes. It leaves the sandbox as
    /// `Dict`.
    Record(Vec<(Value, Value)>),
    /// A `tuple`, and names by which a snippet can also read its items. It leaves the sandbox as
    /// `Tuple`.
    NamedTuple(Vec<Value>, Box<[String]>),
    /// A `datetime.date`.
    Date(Date),
    /// A `datetime.time`. With a `tzinfo` that is no [`TimeZone`], it is `Other`.
    Time(Time),
    /// A `datetime.datetime`. With a `tzinfo` that is no [`TimeZone`], it is `Other`.
    DateTime(DateTime),
    /// A `datetime.timedelta`.
    TimeDelta(TimeDelta),
    /// A `decimal.Decimal`.
    Decimal(Decimal),
    /// A `uuid.UUID`.
    Uuid(Uuid),
    /// Anything else, and an instance of a subclass of the last six. It can leave the sandbox but
    /// not enter it.
    #[non_exhaustive]
    Other {
        /// The name of its type.
        type_name: String,
        /// Its `repr`.
        repr: String,
    },
}

/// Why a value could not be converted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ValueError(String);

impl ValueError {
    /// A snippet may have chosen `text`, so only its start is shown.
    fn unparsable(text: &str, expected: &str) -> Self {
        let start = &text[..text.floor_char_boundary(60)];
        let more = if start.len() < text.len() { "..." } else { "" };
        Self(format!("{start:?}{more} is not {expected}"))
    }

    fn too_deep() -> Self {
        Self(format!(
            "the value nests more than {} deep; flatten it",
            Value::MAX_DEPTH
        ))
    }
}

impl serde::ser::Error for ValueError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

impl Value {
    /// Containers nest at most this deep. A deeper one, or one inside itself, leaves the sandbox
    /// as `Other` with a `repr` of `...`.
    #[doc(hidden)] // For the Python package.
    pub const MAX_DEPTH: usize = 100;

    /// What each value costs, beside its text or bytes, against [`Value::size_budget`].
    #[doc(hidden)]
    pub const NODE_COST: u64 = 64;

    /// The most that a result, or a call's arguments, may cost. Past it the run ends on
    /// `max_memory`: a structure with shared parts can be far larger as a copy.
    pub(crate) fn size_budget(max_memory: u64) -> u64 {
        max_memory / 2
    }

    /// What `values` take as a copy, counted as for [`Value::size_budget`].
    pub(crate) fn cost_of<'a>(values: impl IntoIterator<Item = &'a Self>) -> u64 {
        let cost = |value: &Self| Self::NODE_COST + value.contents_cost();
        values.into_iter().map(cost).sum()
    }

    /// What it costs beyond [`NODE_COST`](Self::NODE_COST).
    pub(crate) fn contents_cost(&self) -> u64 {
        match self {
            Self::None | Self::Bool(_) | Self::Float(_) => 0,
            Self::Date(_) | Self::TimeDelta(_) | Self::Uuid(_) => 0,
            // A small number's bytes are part of its node.
            Self::Int(int) => int.0.bits().saturating_sub(u128::BITS.into()) / 8,
            Self::Str(text) => text.len() as u64,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => Self::cost_of(items),
            Self::Dict(pairs) | Self::Record(pairs) => {
                Self::cost_of(pairs.iter().flat_map(|(key, value)| [key, value]))
            }
            Self::NamedTuple(items, names) => {
                let names = names.iter().map(|name| Self::NODE_COST + name.len() as u64);
                Self::cost_of(items) + names.sum::<u64>()
            }
            Self::Time(time) => time.zone_cost(),
            Self::DateTime(both) => both.time().zone_cost(),
            Self::Decimal(decimal) => decimal.as_str().len() as u64,
            Self::Other { type_name, repr } => (type_name.len() + repr.len()) as u64,
        }
    }

    /// A [`Value::Other`].
    #[doc(hidden)] // For the Python package.
    pub fn other(type_name: String, repr: String) -> Self {
        Self::Other { type_name, repr }
    }

    /// Converts any serde type. Structs and maps become dicts, sequences become lists, and tuples
    /// and arrays become tuples. Enums take the shape that they have in JSON.
    pub fn from_serde<T: Serialize + ?Sized>(value: &T) -> Result<Self, ValueError> {
        value.serialize(from_serde::Serializer::default())
    }

    /// Converts to any serde type.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Result<T, ValueError> {
        T::deserialize(into_serde::Deserializer(self))
    }

    /// The name of the value's Python type.
    pub fn type_name(&self) -> &str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) | Self::NamedTuple(..) => "tuple",
            Self::Set(_) => "set",
            Self::Dict(_) | Self::Record(_) => "dict",
            Self::Date(_) => "date",
            Self::Time(_) => "time",
            Self::DateTime(_) => "datetime",
            Self::TimeDelta(_) => "timedelta",
            Self::Decimal(_) => "Decimal",
            Self::Uuid(_) => "UUID",
            Self::Other { type_name, .. } => type_name,
        }
    }

    /// Whether this is `None`.
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// The text, if this is a `str`.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// Converts `value` and checks that it can enter a sandbox.
    pub(crate) fn input_from_serde<T: Serialize + ?Sized>(value: &T) -> Result<Self, ValueError> {
        let value = Self::from_serde(value)?;
        value.check_can_enter(false)?;
        Ok(value)
    }

    /// Checks that this value can enter a sandbox.
    pub(crate) fn checked_as_input(self) -> Result<Self, ValueError> {
        let value = self.within_depth()?;
        value.check_can_enter(false)?;
        Ok(value)
    }

    pub(crate) fn within_depth(self) -> Result<Self, ValueError> {
        match self.nests_deeper_than(Self::MAX_DEPTH) {
            true => Err(ValueError::too_deep()),
            false => Ok(self),
        }
    }

    fn check_can_enter(&self, is_key: bool) -> Result<(), ValueError> {
        let check_all = |items: &[Self], is_key| {
            let mut items = items.iter();
            items.try_for_each(|item| item.check_can_enter(is_key))
        };
        match self {
            Self::Other { type_name, .. } => Err(ValueError(format!(
                "a {type_name} left the sandbox as text only and cannot enter it; pass plain data"
            ))),
            Self::List(_) | Self::Dict(_) | Self::Record(_) if is_key => Err(ValueError(format!(
                "a {} cannot be a dict's key or a set's member; use a tuple",
                self.type_name()
            ))),
            Self::List(items) | Self::Tuple(items) | Self::NamedTuple(items, _) => {
                check_all(items, is_key)
            }
            Self::Set(items) => check_all(items, true),
            Self::Dict(pairs) | Self::Record(pairs) => pairs.iter().try_for_each(|(key, value)| {
                key.check_can_enter(true)?;
                value.check_can_enter(false)
            }),
            _ => Ok(()),
        }
    }

    /// Whether containers nest more than `depth` deep.
    fn nests_deeper_than(&self, depth: usize) -> bool {
        let deeper = |item: &Self| item.nests_deeper_than(depth - 1);
        match self {
            Self::List(items)
            | Self::Tuple(items)
            | Self::Set(items)
            | Self::NamedTuple(items, _) => depth == 0 || items.iter().any(deeper),
            Self::Dict(pairs) | Self::Record(pairs) => {
                depth == 0 || pairs.iter().any(|(k, v)| deeper(k) || deeper(v))
            }
            _ => false,
        }
    }

    /// About how many decimal digits its large integers have. Only those are slow to print.
    pub(crate) fn large_integer_digits(&self) -> u64 {
        match self {
            Self::Int(int) if int.0.bits() > 4096 => int.0.bits() * 3 / 10,
            Self::List(items)
            | Self::Tuple(items)
            | Self::Set(items)
            | Self::NamedTuple(items, _) => items.iter().map(Self::large_integer_digits).sum(),
            Self::Dict(pairs) | Self::Record(pairs) => pairs
                .iter()
                .map(|(key, value)| key.large_integer_digits() + value.large_integer_digits())
                .sum(),
            _ => 0,
        }
    }
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

value_from!(Bool: bool);
value_from!(Int: Integer, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
value_from!(Float: f32, f64);
value_from!(Str: &str, String);
value_from!(Date: Date);
value_from!(Time: Time);
value_from!(DateTime: DateTime);
value_from!(TimeDelta: TimeDelta);
value_from!(Decimal: Decimal);
value_from!(Uuid: Uuid);
