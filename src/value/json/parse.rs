//! Reads JSON in one pass, and estimates its memory first.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::value::{Value, ValueError};

impl Value {
    /// Parses JSON. Integers are exact at any size, and objects keep their order.
    ///
    /// The value can be 30 times as large as its text: see [`measure_json`](Self::measure_json).
    pub fn from_json(json: &str) -> Result<Self, ValueError> {
        Self::parse(json, json)
    }

    /// Like [`from_json`](Self::from_json), and also reads the `NaN`, `Infinity` and `-Infinity`
    /// that Python's `json` writes.
    pub fn from_python_json(json: &str) -> Result<Self, ValueError> {
        Self::parse(json, &without_non_finite(json))
    }

    /// `strict` is `json`, or that with other numbers in the same places.
    fn parse(json: &str, strict: &str) -> Result<Self, ValueError> {
        Self::measure_json(json)?;
        let mut parser = serde_json::Deserializer::from_str(strict);
        Builder(Tokens(json.as_bytes()))
            .deserialize(&mut parser)
            .and_then(|value| parser.end().map(|()| value))
            .map_err(|error| ValueError(format!("invalid JSON: {error}")))
    }

    /// About how many bytes [`from_json`](Self::from_json) would need, found without building
    /// anything: 64 for each value and key, and the length of each string. A number of over 4,300
    /// digits is slow to convert, and counts 64 for each digit.
    ///
    /// # Errors
    ///
    /// The JSON nests too deep. Whether it is valid is not checked.
    pub fn measure_json(json: &str) -> Result<u64, ValueError> {
        /// A number this long fits in its value.
        const SHORT: usize = 24;
        const SLOW: usize = 4300;
        let (mut size, mut depth) = (0, 0_usize);
        for token in Tokens(json.as_bytes()) {
            match token[0] {
                b']' | b'}' => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                b'[' | b'{' if depth == Self::MAX_DEPTH => return Err(ValueError::too_deep()),
                b'[' | b'{' => depth += 1,
                b'"' => size += token.len().saturating_sub(2) as u64,
                b'-' | b'0'..=b'9' if token.len() > SLOW => {
                    size += token.len() as u64 * Self::NODE_COST
                }
                _ => size += token.len().saturating_sub(SHORT) as u64,
            }
            size += Self::NODE_COST;
        }
        Ok(size)
    }
}

fn non_finite(token: &[u8]) -> Option<f64> {
    match token {
        b"NaN" => Some(f64::NAN),
        b"Infinity" => Some(f64::INFINITY),
        b"-Infinity" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

/// Python's JSON as serde_json takes it: each float that JSON lacks is a zero of the same length.
pub(crate) fn without_non_finite(json: &str) -> Cow<'_, str> {
    let mut strict = Cow::Borrowed(json);
    for token in Tokens(json.as_bytes()).filter(|token| non_finite(token).is_some()) {
        let (start, length) = (token.as_ptr().addr() - json.as_ptr().addr(), token.len());
        let zero = &"0.0000000"[..length];
        strict.to_mut().replace_range(start..start + length, zero);
    }
    strict
}

/// The brackets, strings and words of a JSON text. Checking them is left to serde_json.
struct Tokens<'a>(&'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let is_gap = |byte: &u8| matches!(byte, b',' | b':') || byte.is_ascii_whitespace();
        let is_bracket = |byte: &u8| matches!(byte, b'[' | b']' | b'{' | b'}');
        let text = &self.0[self.0.iter().position(|byte| !is_gap(byte))?..];
        let length = match &text[0] {
            b'"' => string_length(text),
            byte if is_bracket(byte) => Some(1),
            _ => text
                .iter()
                .position(|byte| is_gap(byte) || is_bracket(byte)),
        };
        let (token, rest) = text.split_at(length.unwrap_or(text.len()));
        self.0 = rest;
        Some(token)
    }
}

/// The length of the string that starts `text`, with its quotes, if it ends.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        match text[at] {
            b'"' => return Some(at + 1),
            _ => at += 2,
        }
    }
}

/// Builds values from serde_json's parser. That rounds large integers, so the builder looks at
/// each token first, and asks for a number as raw text.
struct Builder<'a>(Tokens<'a>);

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        match self.0.find(|token| !matches!(token[0], b']' | b'}')) {
            Some(token) if let Some(float) = non_finite(token) => {
                <&RawValue>::deserialize(parser).map(|_| Value::Float(float))
            }
            Some([b'-' | b'0'..=b'9', ..]) => {
                number(<&RawValue>::deserialize(parser)?.get()).map_err(de::Error::custom)
            }
            _ => parser.deserialize_any(self),
        }
    }
}

fn number(text: &str) -> Result<Value, ValueError> {
    if text.contains(['.', 'e', 'E']) {
        return text.parse().map(Value::Float).map_err(de::Error::custom);
    }
    text.parse::<i64>()
        .map(Value::from)
        .or_else(|_| text.parse().map(Value::Int))
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        collect_exact(|| seq.next_element_seed(&mut *self)).map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let pair = || {
            let Some(key) = map.next_key::<String>()? else {
                return Ok(None);
            };
            self.0.find(|token| token[0] == b'"');
            Ok(Some((key.into(), map.next_value_seed(&mut *self)?)))
        };
        collect_exact(pair).map(Value::Dict)
    }
}

/// Leaves no spare capacity, which `measure_json` does not count.
fn collect_exact<T, E>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut items = Vec::with_capacity(1);
    while let Some(item) = next()? {
        items.push(item);
    }
    items.shrink_to_fit();
    Ok(items)
}
