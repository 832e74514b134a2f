//! Migrates a run that was saved in version 1. That differs from version 2 only in having a date,
//! time, decimal or UUID as a [`Value::Other`], in one of two forms:
//!
//! | where | type name | text |
//! |---|---|---|
//! | an input or an answer | `datetime.date` | its fields: `2024 2 29` |
//! | a call's argument | `date` | its `repr`: `datetime.date(2024, 2, 29)` |

use super::Saved;
use super::journal::{Entry, reader, take_entry};
use crate::request::HostReply;
use crate::value::codec::Result;
use crate::value::{DateTime, TimeDelta, TimeZone, Value};

pub fn migrate(saved: &mut Saved, max_memory: u64) -> Result<()> {
    for (_, input) in &mut saved.start.request.inputs {
        replace_others(input, parse_fields);
    }
    let journal = &mut saved.journal;
    let old = std::mem::take(journal);
    let mut rest = &old.0.0[..];
    while !rest.is_empty() {
        let mut reader = reader(rest, max_memory);
        match take_entry(&mut reader)? {
            Entry::Call(mut call) => {
                let keywords = call.kwargs.iter_mut().map(|(_, value)| value);
                for argument in call.args.iter_mut().chain(keywords) {
                    replace_others(argument, parse_repr);
                }
                journal.add_call(&call);
            }
            Entry::Answer(number, HostReply::Return(mut value)) => {
                replace_others(&mut value, parse_fields);
                journal.add_answer(number, &HostReply::Return(value));
            }
            _ => _ = journal.0.raw(&rest[..rest.len() - reader.rest.len()]),
        }
        rest = reader.rest;
    }
    Ok(())
}

fn replace_others(value: &mut Value, parse: fn(&str, &str) -> Option<Value>) {
    match value {
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            items.iter_mut().for_each(|it| replace_others(it, parse));
        }
        Value::Dict(pairs) => {
            let parts = pairs.iter_mut().flat_map(|(key, value)| [key, value]);
            parts.for_each(|it| replace_others(it, parse));
        }
        Value::Other { type_name, repr } if let Some(new) = parse(type_name, repr) => *value = new,
        _ => {}
    }
}

/// A decimal's or a UUID's text, or else numbers with spaces between. A zone follows them as
/// `;offset;key;name`.
fn parse_fields(type_name: &str, text: &str) -> Option<Value> {
    let number = |text: &str| text.parse::<i64>().ok().map(Value::from);
    let type_name = match type_name {
        "decimal.Decimal" => return text.parse().ok().map(Value::Decimal),
        "uuid.UUID" => return text.parse().ok().map(Value::Uuid),
        _ => type_name.strip_prefix("datetime.")?,
    };
    let parts = Vec::from_iter(text.splitn(4, ';'));
    let numbers = parts[0].splitn(8, ' ').map(number);
    let mut fields = numbers.collect::<Option<Vec<_>>>()?;
    match parts[1..] {
        _ if matches!(type_name, "date" | "timedelta") => {}
        [] => fields.extend([Value::None, Value::None, Value::None]),
        [offset, key, _] if TimeZone::is_key(key) => {
            fields.extend([number(offset)?, Value::None, key.into()]);
        }
        // An interpreter that lacked a key made it the name of a fixed zone.
        [offset, "", name] | [offset, name, _] => {
            let name = Some(name).filter(|it| !it.is_empty());
            fields.extend([number(offset)?, optional(name), Value::None]);
        }
        _ => return None,
    }
    Value::from_fields(type_name, &fields).ok()
}

fn optional(text: Option<&str>) -> Value {
    text.map_or(Value::None, Value::from)
}

/// Picks the fields out of a `repr` loosely, and keeps the result only if it has the same `repr`.
fn parse_repr(type_name: &str, repr: &str) -> Option<Value> {
    let (code, quoted) = match repr.split_once(['\'', '"']) {
        Some((code, rest)) => (code, Some(&rest[..rest.rfind(['\'', '"'])?])),
        None => (repr, None),
    };
    let words = || code.split(['(', ')', ',', ' ']);
    let delta = || {
        let count = |unit| words().find_map(|word| word.strip_prefix(unit)?.parse().ok());
        let [days, seconds, micros] = ["days=", "seconds=", "microseconds="].map(count);
        TimeDelta::new(days.unwrap_or(0), seconds.unwrap_or(0), micros.unwrap_or(0)).ok()
    };
    let numbers = words().map(str::parse::<u32>).filter_map(|it| it.ok());
    let mut numbers = numbers.chain(std::iter::repeat(0)).map(Value::from);
    let mut take = |count| Vec::from_iter(numbers.by_ref().take(count));
    let time = |mut fields: Vec<Value>| {
        let fold = code.contains("fold=1") || repr.ends_with("fold=1)");
        let text = optional(quoted);
        fields.push(u8::from(fold).into());
        fields.extend(match code.split_once("tzinfo=") {
            None => [Value::None, Value::None, Value::None],
            Some((_, zone)) if zone.contains("ZoneInfo") => [Value::None, Value::None, text],
            Some(_) => [delta()?.total_microseconds().into(), text, Value::None],
        });
        Value::from_fields("time", &fields).ok()
    };
    let value = match type_name {
        "Decimal" => Value::Decimal(quoted?.parse().ok()?),
        "UUID" => Value::Uuid(quoted?.parse().ok()?),
        "timedelta" => delta()?.into(),
        "date" => Value::from_fields("date", &take(3)).ok()?,
        "time" => time(take(4))?,
        "datetime" => {
            let (date, time) = (Value::from_fields("date", &take(3)).ok()?, time(take(4))?);
            Value::DateTime(DateTime::new(date.to_serde().ok()?, time.to_serde().ok()?).ok()?)
        }
        _ => return None,
    };
    // A context without `capitals` writes a decimal's exponent with `e`.
    value
        .to_string()
        .eq_ignore_ascii_case(repr)
        .then_some(value)
}
