//! A value as Python's `repr` prints it.

use std::fmt::{self, Display, Formatter};

use rustpython_literal::escape::{AsciiEscape, UnicodeEscape};
use rustpython_literal::float;

use super::Value;

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(number) => f.write_str(&float::to_string(*number)),
            Self::Str(text) => UnicodeEscape::new_repr(text.as_str().into())
                .str_repr()
                .write(f),
            Self::Bytes(bytes) => AsciiEscape::new_repr(bytes).bytes_repr().write(f),
            Self::List(items) => write_items(f, "[", items, "]"),
            Self::Tuple(items) if items.len() == 1 => write_items(f, "(", items, ",)"),
            Self::Tuple(items) => write_items(f, "(", items, ")"),
            Self::Set(items) if items.is_empty() => f.write_str("set()"),
            Self::Set(items) => write_items(f, "{", items.iter().map(hashed), "}"),
            Self::Dict(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| {
                    fmt::from_fn(move |f| write!(f, "{}: {value}", hashed(key)))
                });
                write_items(f, "{", pairs, "}")
            }
            Self::Other { repr, .. } => f.write_str(repr),
        }
    }
}

/// A key or a set's member, where a set can only be a frozen one.
fn hashed(value: &Value) -> impl Display {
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
