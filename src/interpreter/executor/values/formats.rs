//! A fast path for the commonest format specifications: `[<>][0][width][.precision][dfs]`.

use std::fmt::Write;

use rustpython_vm::builtins::PyStr;

use super::numbers::Number;
use super::value::Value;
use crate::interpreter::executor::restricted_vm::RestrictedVm;

/// A larger width or precision goes to RustPython, where the size checks see it.
const MAX_WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub struct Format {
    alignment: Option<u8>,
    pads_with_zeros: bool,
    width: usize,
    precision: Option<usize>,
    kind: Option<u8>,
}

impl Format {
    /// `None` for any other specification.
    pub fn parse(mut text: &[u8]) -> Option<Self> {
        let alignment = one_of(b"<>", &mut text);
        let pads_with_zeros = alignment.is_none() && one_of(b"0", &mut text).is_some();
        let width = match text.first() {
            Some(b'1'..=b'9') => digits(&mut text)?,
            _ => 0,
        };
        let precision = match one_of(b".", &mut text) {
            Some(_) => Some(digits(&mut text)?),
            None => None,
        };
        let kind = one_of(b"dfs", &mut text);
        text.is_empty().then_some(Self {
            alignment,
            pads_with_zeros,
            width,
            precision,
            kind,
        })
    }

    /// `None` if the value's type needs RustPython, or does not suit the specification.
    pub fn apply(self, value: &Value, vm: RestrictedVm<'_>) -> Option<String> {
        let mut text = String::with_capacity(self.width.max(16));
        let number = Number::of(value, vm).filter(|_| !matches!(value, Value::True | Value::False));
        match (number, self.kind, self.precision) {
            (Some(Number::Int(int)), None | Some(b'd'), None) => write!(text, "{int}").ok()?,
            (Some(number), Some(b'f'), precision) if number.to_float().is_finite() => {
                write!(text, "{:.*}", precision.unwrap_or(6), number.to_float()).ok()?;
            }
            (None, None | Some(b's'), None) if !self.pads_with_zeros => {
                let ascii = value
                    .exact::<PyStr>(vm)
                    .filter(|text| text.kind().is_ascii())?;
                text.push_str(ascii.to_str()?);
            }
            _ => return None,
        }
        let (filler, at) = match self.alignment {
            _ if self.pads_with_zeros => ('0', usize::from(text.starts_with('-'))),
            Some(b'<') => (' ', text.len()),
            None if number.is_none() => (' ', text.len()),
            _ => (' ', 0),
        };
        (text.len()..self.width).for_each(|_| text.insert(at, filler));
        Some(text)
    }
}

/// A float's `repr`, if it has no exponent.
pub fn plain_float(value: &Value, vm: RestrictedVm<'_>) -> Option<String> {
    let Number::Float(float) = Number::of(value, vm)? else {
        return None;
    };
    let is_plain = (1e-4..1e15).contains(&float.abs());
    // `serde_json` prints as Python does: the fewest digits, and a tie goes to the even one.
    Some(
        serde_json::Number::from_f64(float)
            .filter(|_| is_plain)?
            .to_string(),
    )
}

fn one_of(choices: &[u8], text: &mut &[u8]) -> Option<u8> {
    let (first, rest) = text
        .split_first()
        .filter(|(first, _)| choices.contains(first))?;
    *text = rest;
    Some(*first)
}

fn digits(text: &mut &[u8]) -> Option<usize> {
    let mut number = usize::from(one_of(b"0123456789", text)? - b'0');
    while let Some(digit) = one_of(b"0123456789", text) {
        number = Some(number * 10 + usize::from(digit - b'0')).filter(|it| *it <= MAX_WIDTH)?;
    }
    Some(number)
}
