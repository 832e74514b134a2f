//! Compares the outcome of a case with what the case expects.

use std::io::Cursor;

use serde::Serialize;

use crate::allowlist::Case;
use crate::{Outcome, Value};

/// One way in which a case's outcome is not what it expects.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// `status`, `error`, `limit`, `stdout` or `value`.
    pub field: String,
    /// What the case asks for. A value is JSON.
    pub expected: String,
    /// What the run gave. A value is cut 64 KiB past the length of `expected`.
    pub actual: String,
}

pub(super) fn mismatches(case: &Case, outcome: &Outcome) -> Vec<Mismatch> {
    let mut found = Vec::new();
    let mut compare = |field: &str, expected: Option<&str>, actual: &str| {
        if let Some(expected) = expected.filter(|expected| *expected != actual) {
            let (field, expected, actual) = (field.into(), expected.into(), actual.into());
            found.push(Mismatch {
                field,
                expected,
                actual,
            });
        }
    };
    compare(
        "status",
        Some(case.expect.as_str()),
        outcome.status().as_str(),
    );
    let error = outcome
        .error()
        .map_or("no error", |error| error.type_name());
    compare("error", case.error.as_deref(), error);
    let limit = outcome.limit().map_or("no limit", |limit| limit.as_str());
    compare("limit", case.limit.map(|limit| limit.as_str()), limit);
    compare("stdout", case.stdout.as_deref(), outcome.stdout());
    if let Some(expected) = case
        .value
        .as_ref()
        .filter(|value| !matches(value, outcome.value()))
    {
        let expected = expected.to_json();
        let actual = json_up_to(outcome.value(), expected.len() + (64 << 10));
        compare("value", Some(&expected), &actual);
    }
    found
}

/// Whether `actual`, as JSON, is the TOML value `expected`. Sets and dicts have no order.
fn matches(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::List(expected), Value::List(actual) | Value::Tuple(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(a, b)| matches(a, b))
        }
        (Value::List(expected), Value::Set(actual)) => match_unordered(expected, actual, matches),
        (Value::Dict(expected), Value::Dict(actual)) => {
            match_unordered(expected, actual, |a, b| {
                let key_alone = |key: &Value| Value::Dict(vec![(key.clone(), Value::None)]);
                matches(&a.1, &b.1) && is_same_json(&key_alone(&a.0), &key_alone(&b.0))
            })
        }
        (Value::Int(int), Value::Float(float)) | (Value::Float(float), Value::Int(int)) => {
            float.fract() == 0.0 && format!("{:.0}", float + 0.0) == int.to_string()
        }
        (Value::Float(expected), Value::Float(actual)) if expected == actual => true,
        _ => is_same_json(expected, actual),
    }
}

fn is_same_json(expected: &Value, actual: &Value) -> bool {
    let expected = expected.to_json();
    expected == json_up_to(actual, expected.len() + 1)
}

/// The snippet chose the value, and its JSON can be many times its size.
fn json_up_to(value: &Value, max_bytes: usize) -> String {
    let mut json = Cursor::new(vec![0; max_bytes].into_boxed_slice());
    let more = serde_json::to_writer(&mut json, value).map_or("...", |()| "");
    let written = &json.get_ref()[..json.position() as usize];
    String::from_utf8_lossy(written).into_owned() + more
}

/// Whether each item of `expected` has an item of `actual` to itself.
fn match_unordered<T>(expected: &[T], actual: &[T], matches: impl Fn(&T, &T) -> bool) -> bool {
    let mut left: Vec<_> = actual.iter().collect();
    expected.len() == actual.len()
        && expected.iter().all(|wanted| {
            let position = left.iter().position(|item| matches(wanted, item));
            position
                .map(|position| left.swap_remove(position))
                .is_some()
        })
}
