//! A [`Value`] as any serde type.

use std::fmt::Display;
use std::time::Duration;

use num_traits::ToPrimitive;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Error as _, Expected, IntoDeserializer, Unexpected, Visitor};

use super::{Integer, Value, ValueError, passthrough};

type Result<T> = std::result::Result<T, ValueError>;

/// A snippet reads these messages, so they use Python's names for types.
impl de::Error for ValueError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "None",
            Unexpected::Bool(_) => "bool",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => "int",
            Unexpected::Float(_) => "float",
            Unexpected::Str(_) => "str",
            Unexpected::Bytes(_) => "bytes",
            Unexpected::Map => "dict",
            Unexpected::Other(name) => name,
            other => &other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => "int",
            "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => "int",
            "f32" | "f64" => "float",
            "a boolean" => "bool",
            "a string" => "str",
            "a sequence" => "list",
            "a map" => "dict",
            other if other.starts_with("struct ") => "dict",
            other => other,
        };
        Self(format!("expected {expected}, got {found}"))
    }
}

#[derive(Clone, Copy)]
pub struct Deserializer<'a>(pub &'a Value);

impl<'de> IntoDeserializer<'de, ValueError> for Deserializer<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries(
    pairs: &[(Value, Value)],
) -> MapDeserializer<'_, impl Iterator<Item = (Deserializer<'_>, Deserializer<'_>)>, ValueError> {
    MapDeserializer::new(
        pairs
            .iter()
            .map(|(k, v)| (Deserializer(k), Deserializer(v))),
    )
}

fn visit_integer<'de, V: Visitor<'de>>(Integer(int): &Integer, visitor: V) -> Result<V::Value> {
    if let Some(int) = int.to_i64() {
        visitor.visit_i64(int)
    } else if let Some(int) = int.to_u64() {
        visitor.visit_u64(int)
    } else if let Some(int) = int.to_i128() {
        visitor.visit_i128(int)
    } else if let Some(int) = int.to_u128() {
        visitor.visit_u128(int)
    } else {
        Err(ValueError::custom("the int is too large"))
    }
}

impl Deserializer<'_> {
    /// Offers a date, time, decimal or UUID as `text`, which other crates' types can parse.
    fn visit_text<'de, V: Visitor<'de>>(self, text: String, visitor: V) -> Result<V::Value> {
        // A visitor that takes no text blames a `str`, which the snippet never gave.
        let name_real_type = |error: ValueError| match error.0.strip_suffix(", got str") {
            Some(expected) => ValueError(format!("{expected}, got {}", self.0.type_name())),
            None => error,
        };
        visitor.visit_string(text).map_err(name_real_type)
    }
}

impl<'de> de::Deserializer<'de> for Deserializer<'de> {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::None => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(int) => visit_integer(int, visitor),
            Value::Float(float) => visitor.visit_f64(*float),
            Value::Str(text) => visitor.visit_borrowed_str(text),
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::List(items)
            | Value::Tuple(items)
            | Value::NamedTuple(items, _)
            | Value::Set(items) => {
                SeqDeserializer::new(items.iter().map(Deserializer)).deserialize_any(visitor)
            }
            Value::Dict(pairs) | Value::Record(pairs) => entries(pairs).deserialize_any(visitor),
            Value::Date(date) => self.visit_text(date.to_string(), visitor),
            Value::Time(time) => self.visit_text(time.isoformat(), visitor),
            Value::DateTime(both) => self.visit_text(both.isoformat(), visitor),
            Value::TimeDelta(delta) => self.visit_text(delta.to_string(), visitor),
            Value::Decimal(decimal) => self.visit_text(decimal.to_string(), visitor),
            Value::Uuid(uuid) => self.visit_text(uuid.to_string(), visitor),
            Value::Other { type_name, .. } => Err(ValueError::invalid_type(
                Unexpected::Other(type_name),
                &visitor,
            )),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Int(int) => match int.0.to_f64().filter(|float| float.is_finite()) {
                Some(float) => visitor.visit_f64(float),
                None => Err(ValueError::custom("the int is too large for a float")),
            },
            Value::Decimal(decimal) => match decimal.to_f64() {
                float if float.is_infinite() && decimal.is_finite() => {
                    Err(ValueError::custom("the Decimal is too large for a float"))
                }
                float => visitor.visit_f64(float),
            },
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::None => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// `Vec<u8>` asks for a sequence, and should take `bytes`.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == passthrough::TOKEN {
            return passthrough::offer(self.0, || visitor.visit_unit());
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self.0, name, fields) {
            (Value::TimeDelta(delta), "Duration", ["secs", "nanos"]) => {
                let duration = Duration::try_from(*delta)?;
                let parts = [duration.as_secs(), duration.subsec_nanos().into()];
                SeqDeserializer::new(parts.into_iter()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.0 {
            Value::Str(variant) => visitor.visit_enum(variant.as_str().into_deserializer()),
            Value::Dict(pairs) | Value::Record(pairs) if pairs.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(pairs)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf unit
        unit_struct tuple_struct map identifier
    }
}
