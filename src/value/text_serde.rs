//! Serde for the types of dates, times, decimals and UUIDs. To and from a [`Value`], each is its
//! variant. In any other format it is the text that it displays as.

use std::fmt::{self, Display};

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Date, DateTime, Decimal, Time, TimeDelta, Uuid, Value, passthrough};

macro_rules! text_serde {
    ($($type:ident $python_name:literal,)+) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                passthrough::serialize(&self.to_owned().into(), AsText(self), serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let visitor = ValueOrText($python_name);
                match deserializer.deserialize_newtype_struct(passthrough::TOKEN, visitor)? {
                    Value::$type(value) => Ok(value),
                    Value::Str(text) => text.parse().map_err(de::Error::custom),
                    other => Err(de::Error::invalid_type(
                        Unexpected::Other(other.type_name()),
                        &$python_name,
                    )),
                }
            }
        }
    )+};
}

text_serde! {
    Date "date",
    Time "time",
    DateTime "datetime",
    TimeDelta "timedelta",
    Decimal "Decimal",
    Uuid "UUID",
}

struct AsText<T>(T);

impl<T: Display> Serialize for AsText<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Takes the `Value` that our deserializer passes through, or another format's text. It holds the
/// name of the type that is wanted.
struct ValueOrText(&'static str);

impl<'de> Visitor<'de> for ValueOrText {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(passthrough::take().unwrap_or_default())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        inner.deserialize_str(self)
    }
}
