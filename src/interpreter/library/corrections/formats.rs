//! `__format__` of strings and numbers.

use rustpython_vm::builtins::{PyComplex, PyInt, PyStr};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyResult, VirtualMachine};

use super::{messages, numbers};
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::Original;

/// Makes the error for an invalid format specification name it, and the value's type.
pub fn name_fault(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let [value, specification] = &arguments.args[..] else {
        return original(arguments);
    };
    let (value, specification) = (value.clone(), specification.clone());
    original(arguments).inspect_err(|error| {
        let (Some(message), Some(specification)) =
            (messages::of_fresh(error), text::of(&specification))
        else {
            return;
        };
        let start = match message.split_once(" for object of type ") {
            Some((start, _)) => start.to_owned(),
            None if message == "Invalid format specifier" => format!("{message} '{specification}'"),
            None => return,
        };
        let kind = value.class().slot_name().to_string();
        messages::replace(error, format!("{start} for object of type '{kind}'"), vm);
    })
}

/// Formats a huge integer with a float's format by converting it to a float, which may overflow.
pub fn huge_int(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let is_huge = |int: &PyObject| {
        int.downcast_ref::<PyInt>()
            .is_some_and(|it| it.as_bigint().bits() >= 1024)
    };
    if let [int, specification] = &mut arguments.args[..]
        && is_huge(int)
        && let Some(specification) = specification.downcast_ref::<PyStr>()
        && specification
            .as_bytes()
            .last()
            .is_some_and(|it| b"eEfFgG%".contains(it))
        && let Some(float) = numbers::real(int, vm)
    {
        return Ok(vm
            .format(&vm.new_pyobj(float?), specification.to_owned())?
            .into());
    }
    original(arguments)
}

/// With no type and no precision, each part is written as `repr` would write it.
pub fn complex(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let given = match &arguments.args[..] {
        [number, text] => number
            .downcast_ref::<PyComplex>()
            .map(|it| it.as_complex())
            .zip(text::of(text)),
        _ => None,
    };
    // The original raises for an invalid specification.
    let formatted = original(arguments)?;
    let Some((number, specification)) = given.filter(|(_, text)| !text.is_empty()) else {
        return Ok(formatted);
    };
    let aligned = specification.rfind(['<', '>', '^']).map_or(0, |at| at + 1);
    let (alignment, rest) = specification.split_at(aligned);
    if rest.contains(|it: char| it == '.' || (it.is_alphabetic() && it != 'z')) {
        return Ok(formatted);
    }
    let (width, flags): (String, String) = rest.chars().partition(char::is_ascii_digit);
    let format = |value: &PyObject, text: String| vm.format(value, vm.ctx.new_str(text));
    let part = |part: f64, flags: String| -> PyResult<String> {
        let is_alternate = flags.contains('#');
        let text = text::lossy(&*format(&vm.new_pyobj(part), flags)?);
        let whole = text.strip_suffix(".0");
        Ok(whole.map_or(text.clone(), |whole| {
            format!("{whole}{}", if is_alternate { "." } else { "" })
        }))
    };
    let text = if number.re == 0.0 && number.re.is_sign_positive() {
        format!("{}j", part(number.im, flags)?)
    } else {
        let signed = format!("+{}", flags.trim_start_matches(['+', '-', ' ']));
        format!("({}{}j)", part(number.re, flags)?, part(number.im, signed)?)
    };
    let alignment = if alignment.is_empty() { ">" } else { alignment };
    Ok(format(&vm.new_pyobj(text), format!("{alignment}{width}"))?.into())
}
