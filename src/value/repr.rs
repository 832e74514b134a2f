//! A value as Python's `repr` prints it.

use std::fmt::{self, Display, Formatter};

use rustpython_literal::escape::{AsciiEscape, UnicodeEscape};
use rustpython_literal::float;

use super::{Date, Time, TimeDelta, TimeZone, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(number) => f.write_str(&float::to_string(*number)),
            Self::Str(text) => quoted(text).fmt(f),
            Self::Bytes(bytes) => AsciiEscape::new_repr(bytes).bytes_repr().write(f),
            Self::List(items) => write_items(f, "[", items, "]"),
            Self::Tuple(items) | Self::NamedTuple(items, _) if items.len() == 1 => {
                write_items(f, "(", items, ",)")
            }
            Self::Tuple(items) | Self::NamedTuple(items, _) => write_items(f, "(", items, ")"),
            Self::Set(items) if items.is_empty() => f.write_str("set()"),
            Self::Set(items) => write_items(f, "{", items.iter().map(as_key), "}"),
            Self::Dict(pairs) | Self::Record(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| {
                    fmt::from_fn(move |f| write!(f, "{}: {value}", as_key(key)))
                });
                write_items(f, "{", pairs, "}")
            }
            Self::Date(date) => write!(f, "datetime.date({})", day(*date)),
            Self::Time(time) => {
                write!(
                    f,
                    "datetime.time({}{}{})",
                    clock(time),
                    tzinfo(time),
                    fold(time)
                )
            }
            Self::DateTime(both) => {
                let (day, time) = (day(both.date()), both.time());
                let (clock, fold, tzinfo) = (clock(time), fold(time), tzinfo(time));
                write!(f, "datetime.datetime({day}, {clock}{fold}{tzinfo})")
            }
            Self::TimeDelta(delta) => write_delta(f, *delta),
            Self::Decimal(decimal) => write!(f, "Decimal('{decimal}')"),
            Self::Uuid(uuid) => write!(f, "UUID('{uuid}')"),
            Self::Other { repr, .. } => f.write_str(repr),
        }
    }
}

fn quoted(text: &str) -> impl Display {
    fmt::from_fn(move |f| UnicodeEscape::new_repr(text.into()).str_repr().write(f))
}

fn day(date: Date) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{}, {}, {}", date.year(), date.month(), date.day()))
}

fn clock(time: &Time) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{}, {}", time.hour(), time.minute())?;
        match (time.second(), time.microsecond()) {
            (0, 0) => Ok(()),
            (second, 0) => write!(f, ", {second}"),
            (second, microsecond) => write!(f, ", {second}, {microsecond}"),
        }
    })
}

fn fold(time: &Time) -> &'static str {
    if time.fold() { ", fold=1" } else { "" }
}

fn tzinfo(time: &Time) -> impl Display {
    fmt::from_fn(move |f| match time.zone() {
        None => Ok(()),
        Some(zone) if *zone == TimeZone::UTC => f.write_str(", tzinfo=datetime.timezone.utc"),
        Some(zone) if let Some(key) = zone.key() => {
            write!(f, ", tzinfo=zoneinfo.ZoneInfo(key={})", quoted(key))
        }
        Some(zone) => {
            let offset = zone.offset().map(Value::from);
            let arguments = offset.into_iter().chain(zone.name().map(Value::from));
            write_items(f, ", tzinfo=datetime.timezone(", arguments, ")")
        }
    })
}

fn write_delta(f: &mut Formatter<'_>, delta: TimeDelta) -> fmt::Result {
    if delta == TimeDelta::ZERO {
        return f.write_str("datetime.timedelta(0)");
    }
    let parts = [
        ("days", i64::from(delta.days())),
        ("seconds", delta.seconds().into()),
        ("microseconds", delta.microseconds().into()),
    ];
    let parts = parts.into_iter().filter(|(_, count)| *count != 0);
    let parts = parts.map(|(unit, count)| format!("{unit}={count}"));
    write_items(f, "datetime.timedelta(", parts, ")")
}

/// A key or a set's member, where a set can only be a frozen one.
fn as_key(value: &Value) -> impl Display {
    fmt::from_fn(move |f| match value {
        Value::Set(items) if items.is_empty() => f.write_str("frozenset()"),
        Value::Set(_) => write!(f, "frozenset({value})"),
        _ => value.fmt(f),
    })
}

fn write_items(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item: Display>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        let separator = if index == 0 { "" } else { ", " };
        write!(f, "{separator}{item}")?;
    }
    f.write_str(close)
}
