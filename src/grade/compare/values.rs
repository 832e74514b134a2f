//! Compares a call's result as data.
//!
//! The rule is Python's `==`, widened for what JSON loses: a tuple equals a list, and a key equals
//! the string that JSON makes of it.

use std::collections::HashMap;

use super::numbers::Number;
use super::shown;
use crate::value::Value;

/// The first difference, if there is one.
pub fn difference(actual: &Value, expected: &Value, tolerance: Option<f64>) -> Option<String> {
    let found = compare(actual, expected, tolerance.unwrap_or(0.0)).err()?;
    let path = shown(String::from_iter(found.path.into_iter().rev()));
    let (actual, expected) = (describe(found.actual), shown(found.expected));
    Some(format!(
        "the result{path} is {actual}, and should be {expected}"
    ))
}

/// Why `value` cannot be judged, if a part of it left the sandbox as text only.
pub fn opaque_part(value: &Value) -> Option<String> {
    match Shape::of(value) {
        Shape::Sequence(items) | Shape::Set(items) => items.iter().find_map(opaque_part),
        Shape::Dict(pairs) => (pairs.iter().flat_map(|(k, v)| [k, v])).find_map(opaque_part),
        Shape::Opaque => Some(format!("the result holds {}", describe(value))),
        Shape::Number(_) | Shape::Plain => None,
    }
}

/// An object's `repr` is never shown, since it can look just like the expected data.
fn describe(value: &Value) -> String {
    match Shape::of(value) {
        Shape::Opaque => format!("a {} object, which is not data", shown(value.type_name())),
        _ => shown(value),
    }
}

enum Shape<'a> {
    Number(Number<'a>),
    Sequence(&'a [Value]),
    Set(&'a [Value]),
    Dict(&'a [(Value, Value)]),
    /// It equals nothing.
    Opaque,
    /// It equals the same value of its own type.
    Plain,
}

impl<'a> Shape<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::List(items) | Value::Tuple(items) | Value::NamedTuple(items, _) => {
                Self::Sequence(items)
            }
            Value::Set(items) => Self::Set(items),
            Value::Dict(pairs) | Value::Record(pairs) => Self::Dict(pairs),
            Value::Other { .. } => Self::Opaque,
            _ => Number::of(value).map_or(Self::Plain, Self::Number),
        }
    }
}

struct Mismatch<'a> {
    actual: &'a Value,
    expected: &'a Value,
    /// The subscripts that lead there, innermost first.
    path: Vec<String>,
}

impl Mismatch<'_> {
    fn under(mut self, subscript: impl std::fmt::Display) -> Self {
        self.path.push(format!("[{}]", shown(subscript)));
        self
    }
}

fn compare<'a>(actual: &'a Value, expected: &'a Value, tolerance: f64) -> Result<(), Mismatch<'a>> {
    let is_match = match (Shape::of(actual), Shape::of(expected)) {
        (Shape::Number(found), Shape::Number(wanted)) => {
            let is_bool = |value| matches!(value, &Value::Bool(_));
            let is_exact = is_bool(actual) || is_bool(expected);
            found.matches(&wanted, if is_exact { 0.0 } else { tolerance })
        }
        (Shape::Sequence(found), Shape::Sequence(wanted)) if found.len() == wanted.len() => {
            for (index, (found, wanted)) in found.iter().zip(wanted).enumerate() {
                compare(found, wanted, tolerance).map_err(|it| it.under(index))?;
            }
            true
        }
        (Shape::Set(found), Shape::Set(wanted)) if found.len() == wanted.len() => {
            let mut pairs = sorted(found).into_iter().zip(sorted(wanted));
            pairs.all(|(found, wanted)| compare(found, wanted, tolerance).is_ok())
        }
        (Shape::Dict(found), Shape::Dict(wanted)) if let Some(pairs) = pair_up(found, wanted) => {
            for (key, found, wanted) in pairs {
                compare(found, wanted, tolerance).map_err(|it| it.under(key))?;
            }
            true
        }
        (Shape::Plain, Shape::Plain) => actual == expected,
        _ => false,
    };
    is_match.then_some(()).ok_or(Mismatch {
        actual,
        expected,
        path: Vec::new(),
    })
}

/// Each key with its actual and its expected value, if both dicts have the same keys.
fn pair_up<'a>(
    actual: &'a [(Value, Value)],
    expected: &'a [(Value, Value)],
) -> Option<Vec<(&'a Value, &'a Value, &'a Value)>> {
    let entry = |(key, value): &'a (Value, Value)| Some((Key::of(key)?, value));
    let mut expected: HashMap<_, _> = expected.iter().map(entry).collect::<Option<_>>()?;
    let pair = |(key, found): &'a (Value, Value)| {
        let wanted = expected.remove(&Key::of(key)?);
        let wanted = wanted.or_else(|| expected.remove(&Key::Text(json_key(key)?)))?;
        Some((key, found, wanted))
    };
    let pairs = actual.iter().map(pair).collect::<Option<_>>()?;
    expected.is_empty().then_some(pairs)
}

/// The string that Python's `json` writes for a key that is none.
fn json_key(key: &Value) -> Option<String> {
    match key {
        Value::None | Value::Bool(_) | Value::Int(_) => Some(key.to_json()),
        Value::Float(_) => Some((key.to_string().replace("inf", "Infinity")).replace("nan", "NaN")),
        _ => None,
    }
}

/// A set's members in an order in which those that match have the same place.
fn sorted(members: &[Value]) -> Vec<&Value> {
    let mut members = Vec::from_iter(members);
    members.sort_by_cached_key(|member| Key::of(member));
    members
}

/// A key or a set's member, in a form that is the same for all that are equal.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Key {
    /// The nearest float's place among all floats, and the integer that the number equals.
    Number(i64, Option<malachite_bigint::BigInt>),
    Text(String),
    Sequence(Vec<Key>),
    Set(Vec<Key>),
    Repr(String),
}

impl Key {
    fn of(value: &Value) -> Option<Self> {
        let all = |items: &[Value]| items.iter().map(Self::of).collect::<Option<Vec<_>>>();
        Some(match (Shape::of(value), value) {
            (_, Value::Str(text)) => Self::Text(text.clone()),
            (Shape::Number(number), _) => {
                let float = number.rounded();
                let size = float.abs().to_bits().cast_signed();
                let place = if float < 0.0 { -size } else { size };
                Self::Number(place, number.whole().map(|int| int.into_owned()))
            }
            (Shape::Sequence(items), _) => Self::Sequence(all(items)?),
            (Shape::Set(items), _) => {
                let mut members = all(items)?;
                members.sort();
                Self::Set(members)
            }
            (Shape::Plain, _) => Self::Repr(value.to_string()),
            (Shape::Dict(_) | Shape::Opaque, _) => return None,
        })
    }
}
