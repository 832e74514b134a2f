//! A value as Python's `repr` prints it.

use std::fmt::{self, Display, Formatter, Write};

use super::Value;

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) => write_float(f, *float),
            Self::Str(text) => write_quoted(f, text.chars(), is_printable),
            Self::Bytes(bytes) => {
                f.write_char('b')?;
                write_quoted(f, bytes.iter().map(|&byte| byte.into()), |_| false)
            }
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

fn write_float(f: &mut Formatter<'_>, float: f64) -> fmt::Result {
    if float.is_nan() {
        return f.write_str("nan");
    }
    // Rust switches to an exponent where Python does, but neither signs nor pads it.
    let text = format!("{float:?}");
    match text.split_once('e') {
        None => f.write_str(&text),
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => write!(f, "{digits}e-{exponent:0>2}"),
            None => write!(f, "{digits}e+{exponent:0>2}"),
        },
    }
}

/// `is_printable` decides for the characters beyond ASCII.
fn write_quoted(
    f: &mut Formatter<'_>,
    text: impl Iterator<Item = char> + Clone,
    is_printable: fn(char) -> bool,
) -> fmt::Result {
    let contains = |wanted| text.clone().any(|c| c == wanted);
    let quote = if contains('\'') && !contains('"') {
        '"'
    } else {
        '\''
    };
    f.write_char(quote)?;
    for c in text {
        match c {
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            _ if c == quote || c == '\\' => write!(f, "\\{c}")?,
            ' '..='~' => f.write_char(c)?,
            '\u{80}'.. if is_printable(c) => f.write_char(c)?,
            ..='\u{ff}' => write!(f, "\\x{:02x}", u32::from(c))?,
            '\u{100}'..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => write!(f, "\\U{:08x}", u32::from(c))?,
        }
    }
    f.write_char(quote)
}

/// Rust escapes the same Unicode categories as Python, and also a combining mark that comes
/// first, hence the letter in front.
fn is_printable(c: char) -> bool {
    let mut pair = [b'a'; 5];
    let length = 1 + c.encode_utf8(&mut pair[1..]).len();
    str::from_utf8(&pair[..length]).is_ok_and(|pair| pair.escape_debug().nth(1) == Some(c))
}
