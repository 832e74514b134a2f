//! Methods of strings, mostly of ASCII ones.

use rustpython_vm::builtins::PyStr;
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::memory;

/// A longer one is left to RustPython, which a checkpoint follows.
const MAX_LENGTH: usize = 4096;

/// One that takes no argument.
pub fn method(shortcut: Shortcut, receiver: &Value, vm: &VirtualMachine) -> Option<Value> {
    let text = receiver
        .exact::<PyStr>(vm)
        .filter(|it| it.kind().is_ascii())?
        .to_str();
    let text = text.filter(|text| text.len() <= MAX_LENGTH)?;
    let all =
        |test: fn(&u8) -> bool| Value::bool(!text.is_empty() && text.as_bytes().iter().all(test));
    let any = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let new = |text: PyStr| Value::Object(vm.ctx.new_str(text).into());
    Some(match shortcut {
        Shortcut::IsAlnum => all(u8::is_ascii_alphanumeric),
        Shortcut::IsAlpha => all(u8::is_ascii_alphabetic),
        Shortcut::IsDigit => all(u8::is_ascii_digit),
        Shortcut::IsSpace => all(is_space),
        Shortcut::IsLower => {
            Value::bool(any(u8::is_ascii_lowercase) && !any(u8::is_ascii_uppercase))
        }
        Shortcut::IsUpper => {
            Value::bool(any(u8::is_ascii_uppercase) && !any(u8::is_ascii_lowercase))
        }
        Shortcut::Lower => new(text.to_ascii_lowercase().into()),
        Shortcut::Upper => new(text.to_ascii_uppercase().into()),
        Shortcut::Strip => match text.trim_matches(|letter| is_space(&(letter as u8))) {
            inner if inner.len() == text.len() => receiver.copy(),
            inner => new(inner.into()),
        },
        _ => return None,
    })
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | 0x1c..=b' ')
}

pub fn has_end(
    shortcut: Shortcut,
    text: &Value,
    part: &Value,
    vm: &VirtualMachine,
) -> Option<Value> {
    let part = part.exact::<PyStr>(vm)?.as_bytes();
    let has = |text: &[u8]| match shortcut {
        Shortcut::StartsWith => text.starts_with(part),
        _ => text.ends_with(part),
    };
    Some(Value::bool(match text {
        Value::Text(text) => text.read(|contents| has(contents.as_bytes())),
        _ => has(text.exact::<PyStr>(vm)?.as_bytes()),
    }))
}

/// `None` unless there are several parts, and all are plain strings.
pub fn joined_size(
    separator: &Py<PyStr>,
    parts: &[PyObjectRef],
    vm: &VirtualMachine,
) -> Option<usize> {
    let separators = parts
        .len()
        .checked_sub(2)?
        .checked_add(1)?
        .checked_mul(separator.as_bytes().len())?;
    let add = |size: usize, part: &PyObjectRef| {
        size.checked_add(part.downcast_ref_if_exact::<PyStr>(vm)?.as_bytes().len())
    };
    parts.iter().try_fold(separators, add)
}

pub fn join(
    separator: &Py<PyStr>,
    parts: &[PyObjectRef],
    size: usize,
    vm: &VirtualMachine,
) -> PyResult<Value> {
    memory::reserve(size as u64, vm)?;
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
    Ok(Value::Object(vm.ctx.new_str(joined).into()))
}
