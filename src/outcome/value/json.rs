//! A value as JSON, and in the other formats that serde knows.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use num_traits::ToPrimitive;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Value, ValueError, handover};

impl Value {
    /// Parses JSON. Integers are exact at any size, and objects keep their order.
    pub fn from_json(json: &str) -> Result<Self, ValueError> {
        from_raw(parse(json)?, Self::MAX_DEPTH)
    }

    /// The value as JSON. Integers are exact at any size, and a tuple is an array.
    ///
    /// What JSON cannot hold appears as its `repr` text: bytes, a set, `nan`, `inf`, a key that
    /// is no string, and a whole dict if two of its keys would then be the same.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value has a JSON form")
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ValueError> {
    serde_json::from_str(json).map_err(|error| ValueError(format!("invalid JSON: {error}")))
}

/// serde_json rounds large integers, so each level is split into raw parts and numbers are read
/// here.
fn from_raw(raw: &RawValue, depth: usize) -> Result<Value, ValueError> {
    let json = raw.get();
    match json.as_bytes().first() {
        Some(b'[' | b'{') if depth == 0 => Err(ValueError::too_deep()),
        Some(b'[') => parse::<Vec<&RawValue>>(json)?
            .into_iter()
            .map(|item| from_raw(item, depth - 1))
            .collect::<Result<_, _>>()
            .map(Value::List),
        Some(b'{') => parse::<Pairs<String, &RawValue>>(json)?
            .0
            .into_iter()
            .map(|(key, value)| Ok((Value::Str(key), from_raw(value, depth - 1)?)))
            .collect::<Result<_, _>>()
            .map(Value::Dict),
        Some(b'-' | b'0'..=b'9') if !json.contains(['.', 'e', 'E']) => match json.parse::<i64>() {
            Ok(small) => Ok(small.into()),
            Err(_) => json.parse().map(Value::Int),
        },
        Some(b'-' | b'0'..=b'9') => json.parse().map(Value::Float).map_err(ValueError::custom),
        _ => parse(json),
    }
}

/// A map's entries, in their order.
struct Pairs<K, V>(Vec<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Pairs<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<K, V> {
    type Value = Pairs<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Pairs)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(handover::TOKEN, &Wrapped(self))
    }
}

struct Wrapped<'a>(&'a Value);

impl Serialize for Wrapped<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if handover::answer(self.0) {
            return serializer.serialize_unit();
        }
        JsonForm(self.0).serialize(serializer)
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
            Value::List(items) | Value::Tuple(items) => {
                serializer.collect_seq(items.iter().map(JsonForm))
            }
            Value::Dict(pairs) if keys_stay_apart(pairs) => {
                let pairs = pairs.iter().map(|(k, v)| (key_text(k), JsonForm(v)));
                serializer.collect_map(pairs)
            }
            other => serializer.collect_str(other),
        }
    }
}

fn key_text(key: &Value) -> Cow<'_, str> {
    key.as_str()
        .map_or_else(|| key.to_string().into(), Cow::from)
}

fn keys_stay_apart(pairs: &[(Value, Value)]) -> bool {
    let mut seen = HashSet::new();
    pairs.iter().all(|(key, _)| key.as_str().is_some())
        || pairs.iter().all(|(key, _)| seen.insert(key_text(key)))
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(handover::TOKEN, ValueVisitor)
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
        Ok(handover::take().unwrap_or_default())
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

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Value, A::Error> {
        let pairs = PairsVisitor(PhantomData).visit_map(map)?;
        Ok(Value::Dict(pairs.0))
    }
}
