//! Methods of strings, mostly of ASCII ones. `None` leaves the call to the original.

use rustpython_vm::builtins::PyStr;
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::{Py, PyObjectRef, PyResult};

use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::run::frame::{FastResult, OrSlowPath, Runner};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::value::Value;

/// A longer string is left to the slow path, which ends with a checkpoint.
const MAX_LENGTH: usize = 4096;

/// A method that takes no argument.
pub fn method(builtin: KnownBuiltin, receiver: &Value, vm: RestrictedVm<'_>) -> Option<Value> {
    let text = short_ascii(receiver, vm)?;
    let all =
        |test: fn(&u8) -> bool| Value::bool(!text.is_empty() && text.as_bytes().iter().all(test));
    let any = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let new = |text: PyStr| Value::Object(vm.ctx().new_str(text).into());
    Some(match builtin {
        KnownBuiltin::IsAlnum => all(u8::is_ascii_alphanumeric),
        KnownBuiltin::IsAlpha => all(u8::is_ascii_alphabetic),
        KnownBuiltin::IsDigit => all(u8::is_ascii_digit),
        KnownBuiltin::IsSpace => all(is_space),
        KnownBuiltin::IsLower => {
            Value::bool(any(u8::is_ascii_lowercase) && !any(u8::is_ascii_uppercase))
        }
        KnownBuiltin::IsUpper => {
            Value::bool(any(u8::is_ascii_uppercase) && !any(u8::is_ascii_lowercase))
        }
        KnownBuiltin::Lower => new(text.to_ascii_lowercase().into()),
        KnownBuiltin::Upper => new(text.to_ascii_uppercase().into()),
        _ => {
            return strip(
                builtin,
                receiver,
                text,
                |letter| is_space(&(letter as u8)),
                vm,
            );
        }
    })
}

/// A method that takes another string.
pub fn method_with_argument(
    builtin: KnownBuiltin,
    receiver: &Value,
    other: &Value,
    vm: RestrictedVm<'_>,
) -> Option<Value> {
    let (text, other) = (short_ascii(receiver, vm)?, short_ascii(other, vm)?);
    (!other.is_empty()).then_some(())?;
    match builtin {
        KnownBuiltin::Find => Some(Value::Int(find(text, other).map_or(-1, |at| at as i64))),
        KnownBuiltin::Count => Some(Value::Int(pieces(text, other).count() as i64 - 1)),
        _ => strip(builtin, receiver, text, |letter| other.contains(letter), vm),
    }
}

fn short_ascii<'a>(value: &'a Value, vm: RestrictedVm<'_>) -> Option<&'a str> {
    let text = value
        .exact::<PyStr>(vm)
        .filter(|it| it.kind().is_ascii())?
        .to_str()?;
    (text.len() <= MAX_LENGTH).then_some(text)
}

fn strip(
    builtin: KnownBuiltin,
    receiver: &Value,
    text: &str,
    is_cut: impl Fn(char) -> bool,
    vm: RestrictedVm<'_>,
) -> Option<Value> {
    let inner = match builtin {
        KnownBuiltin::Strip => text.trim_matches(is_cut),
        KnownBuiltin::LeftStrip => text.trim_start_matches(is_cut),
        KnownBuiltin::RightStrip => text.trim_end_matches(is_cut),
        _ => return None,
    };
    Some(match inner.len() == text.len() {
        true => receiver.copy(),
        false => Value::Object(vm.ctx().new_str(inner).into()),
    })
}

fn find(text: &str, wanted: &str) -> Option<usize> {
    match wanted.as_bytes() {
        [byte] => memchr::memchr(*byte, text.as_bytes()),
        wanted => memchr::memmem::find(text.as_bytes(), wanted),
    }
}

/// Like `str::split`, whose setup takes longer than searching a short text. The separator must not
/// be empty.
fn pieces<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = find(text, separator);
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

pub fn replace([receiver, old, new]: [&Value; 3], vm: RestrictedVm<'_>) -> Option<Value> {
    const MAX_NEW: usize = 16;
    let (text, old, new) = (
        short_ascii(receiver, vm)?,
        short_ascii(old, vm)?,
        short_ascii(new, vm)?,
    );
    (!old.is_empty() && new.len() <= MAX_NEW).then_some(())?;
    let mut pieces = pieces(text, old);
    let Some(first) = pieces.next().filter(|first| first.len() < text.len()) else {
        return Some(receiver.copy());
    };
    let mut replaced = String::with_capacity(text.len());
    replaced.push_str(first);
    pieces.for_each(|piece| replaced.extend([new, piece]));
    Some(Value::Object(vm.ctx().new_str(replaced).into()))
}

impl Runner<'_> {
    #[inline(never)]
    pub(super) fn split(self, text: &Value, separator: Option<&Value>) -> FastResult<Value> {
        let vm = self.vm;
        let text = text.exact::<PyStr>(vm).filter(|it| it.kind().is_ascii());
        let text = text.and_then(|it| it.to_str()).or_slow_path()?;
        let new = |piece: &str| self.checkpoint().map(|()| vm.ctx().new_str(piece).into());
        let items: PyResult<_> = match separator {
            Some(separator) => {
                let separator = short_ascii(separator, vm)
                    .filter(|it| !it.is_empty())
                    .or_slow_path()?;
                pieces(text, separator).map(new).collect()
            }
            None => text
                .split(|letter| is_space(&(letter as u8)))
                .filter(|it| !it.is_empty())
                .map(new)
                .collect(),
        };
        Ok(Value::Object(vm.ctx().new_list(items?).into()))
    }
}

/// `str.isspace` for ASCII, which includes the four separator controls.
fn is_space(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | 0x1c..=b' ')
}

pub fn starts_or_ends_with(
    builtin: KnownBuiltin,
    text: &Value,
    part: &Value,
    vm: RestrictedVm<'_>,
) -> Option<Value> {
    let part = part.exact::<PyStr>(vm)?.as_bytes();
    let has = |text: &[u8]| match builtin {
        KnownBuiltin::StartsWith => text.starts_with(part),
        _ => text.ends_with(part),
    };
    Some(Value::bool(match text {
        Value::Builder(text) => text.read(|contents| has(contents.as_bytes())),
        _ => has(text.exact::<PyStr>(vm)?.as_bytes()),
    }))
}

/// The size of `separator.join(parts)`. `None` unless there are two or more parts, all exact
/// strings.
pub fn joined_size(
    separator: &Py<PyStr>,
    parts: &[PyObjectRef],
    vm: RestrictedVm<'_>,
) -> Option<usize> {
    let separators = parts
        .len()
        .checked_sub(2)?
        .checked_add(1)?
        .checked_mul(separator.as_bytes().len())?;
    let add = |size: usize, part: &PyObjectRef| {
        size.checked_add(part.exact::<PyStr>(vm)?.as_bytes().len())
    };
    parts.iter().try_fold(separators, add)
}

pub fn join(
    separator: &Py<PyStr>,
    parts: &[PyObjectRef],
    size: usize,
    vm: RestrictedVm<'_>,
) -> PyResult<Value> {
    vm.reserve_memory(size)?;
    let mut joined = Wtf8Buf::with_capacity(size);
    for (index, part) in parts
        .iter()
        .filter_map(|it| it.downcast_ref::<PyStr>())
        .enumerate()
    {
        if index > 0 && !separator.as_bytes().is_empty() {
            joined.push_wtf8(separator.as_wtf8());
        }
        joined.push_wtf8(part.as_wtf8());
    }
    Ok(Value::Object(vm.ctx().new_str(joined).into()))
}
