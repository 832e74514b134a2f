//! A value as JSON, and in the other formats that serde knows.

mod parse;

use std::collections::HashSet;
use std::fmt::{self, Display, Write};
use std::hash::{BuildHasher, Hasher, RandomState};

use num_traits::ToPrimitive;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub(crate) use self::parse::without_non_finite;
use super::{Value, passthrough};

impl Value {
    /// The value as JSON. Integers are exact at any size, and a tuple is an array.
    ///
    /// What JSON cannot hold appears as its `repr` text: bytes, a set, `nan`, `inf`, a date,
    /// time, decimal or UUID, a key that is no string, and a whole dict if two of its keys would
    /// then be the same.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value has a JSON form")
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        passthrough::serialize(self, JsonForm(self), serializer)
    }
}

struct JsonForm<'a>(&'a Value);

impl Serialize for JsonForm<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::None => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Int(int) => match (int.to_i64(), int.0.to_u64()) {
                (Some(small), _) => serializer.serialize_i64(small),
                (_, Some(large)) => serializer.serialize_u64(large),
                _ => RawValue::from_string(int.to_string())
                    .map_err(S::Error::custom)?
                    .serialize(serializer),
            },
            Value::Float(float) if float.is_finite() => serializer.serialize_f64(*float),
            Value::Str(text) => serializer.serialize_str(text),
            Value::List(items) | Value::Tuple(items) | Value::NamedTuple(items, _) => {
                serializer.collect_seq(items.iter().map(JsonForm))
            }
            Value::Dict(pairs) | Value::Record(pairs) if has_distinct_json_keys(pairs) => {
                let pairs = pairs.iter().map(|(k, v)| (Key(k), JsonForm(v)));
                serializer.collect_map(pairs)
            }
            other => serializer.collect_str(other),
        }
    }
}

/// A dict's key as JSON has it. Its text is never held whole: a `repr` can be many times the key.
struct Key<'a>(&'a Value);

impl Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Str(text) => f.write_str(text),
            other => other.fmt(f),
        }
    }
}

impl Serialize for Key<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Str(text) => serializer.serialize_str(text),
            other => serializer.collect_str(other),
        }
    }
}

/// Compares keyed hashes of the keys' texts. A chance collision only shows the dict as its `repr`.
fn has_distinct_json_keys(pairs: &[(Value, Value)]) -> bool {
    struct Digest<H>(H);
    impl<H: Hasher> Write for Digest<H> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.write(text.as_bytes());
            Ok(())
        }
    }
    let (hashes, mut seen) = (RandomState::new(), HashSet::new());
    let is_new = |(key, _): &(Value, Value)| {
        let mut digest = Digest(hashes.build_hasher());
        write!(digest, "{}", Key(key)).is_ok() && seen.insert(digest.0.finish())
    };
    pairs.iter().all(|(key, _)| key.as_str().is_some()) || pairs.iter().all(is_new)
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(passthrough::TOKEN, ValueVisitor)
    }
}

struct ValueVisitor;

macro_rules! visit_scalars {
    ($($method:ident($source:ty))+) => {$(
        fn $method<E: de::Error>(self, value: $source) -> Result<Value, E> {
            Ok(value.into())
        }
    )+};
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visit_scalars! {
        visit_bool(bool) visit_i64(i64) visit_i128(i128) visit_u64(u64) visit_u128(u128)
        visit_f64(f64) visit_str(&str) visit_string(String)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(bytes.to_vec()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(passthrough::take().unwrap_or_default())
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        Value::deserialize(inner)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Value::Dict)
    }
}
