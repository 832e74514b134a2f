//! A task as JSON text, in which Python's `NaN` and `Infinity` are numbers.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::error::TaskError;
use super::read::{self, ID};
use super::task::Task;
use crate::Limits;
use crate::value::{Value, without_non_finite};

impl Task {
    /// Reads a JSON object as [`from_value`](Self::from_value) reads a dict. Integers are exact at
    /// any size, and `NaN`, `Infinity` and `-Infinity` are floats.
    pub fn from_json(json: &str, limits: &Limits) -> Result<Self, TaskError> {
        let mut pairs = Vec::new();
        for (key, json) in entries(json)? {
            let value = match Self::reads_value_of(&key) {
                true => read::from_json(&key, json, limits)?,
                false => Value::None,
            };
            pairs.push((key.into(), value));
        }
        Self::from_value(Value::Dict(pairs), limits)
    }

    /// The `id` in a task's JSON, whatever else is wrong with the task. It is as it was written,
    /// unless it holds a float that JSON lacks: then it is as [`Value::to_json`] writes it.
    pub fn id_in_json(json: &str) -> Option<Box<RawValue>> {
        let (_, id) = entries(json).ok()?.into_iter().find(|it| it.0 == ID)?;
        let rewritten = || RawValue::from_string(Value::from_python_json(id).ok()?.to_json()).ok();
        RawValue::from_string(id.to_owned()).ok().or_else(rewritten)
    }
}

/// The first keys of an object, each with the text of its value.
fn entries(json: &str) -> Result<Vec<(String, &str)>, TaskError> {
    if !json.trim_ascii_start().starts_with('{') {
        let message = r#"a task is a JSON object on one line, such as {"code": "print(1)"}"#;
        return Err(TaskError::invalid(message));
    }
    let strict = without_non_finite(json);
    let mut parser = serde_json::Deserializer::from_str(&strict);
    let entries = parser.deserialize_map(Entries);
    let entries = entries.and_then(|entries| parser.end().map(|()| entries));
    let entries = entries.map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |it| it.0);
        let column = error.column();
        TaskError::invalid(format_args!("invalid JSON: {cause}, at column {column}"))
    })?;
    // Both texts have each value at the same place.
    let original = |(key, value): (String, &RawValue)| {
        let start = value.get().as_ptr().addr() - strict.as_ptr().addr();
        (key, &json[start..start + value.get().len()])
    };
    Ok(entries.into_iter().map(original).collect())
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Self::Value::new();
        while let Some(entry) = map.next_entry::<String, _>()? {
            // With more keys than exist, one is sure to be refused. Only the id is still wanted.
            let is_first_id = entry.0 == ID && entries.iter().all(|it| it.0 != ID);
            if entries.len() <= Task::KEYS.len() || is_first_id {
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}
