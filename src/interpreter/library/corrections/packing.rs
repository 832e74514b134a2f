//! The errors of `struct` and `array`, which pack values into C's types.

use num_traits::{Signed, ToPrimitive};
use rustpython_vm::buffer::{FormatSpec, new_struct_error};
use rustpython_vm::builtins::{PyBaseExceptionRef, PyInt, PyList, PyStr, PyTuple, PyTypeRef};
use rustpython_vm::function::{ArgMemoryBuffer, FuncArgs};
use rustpython_vm::protocol::PyMapping;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::many_arguments;
use super::messages::{self, parts};
use crate::interpreter::library::Library;
use crate::interpreter::limits::estimate::{size_of, struct_format, with_bytes};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

pub fn pack(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    packing("pack", 1, arguments, original, vm)
}

pub fn pack_into(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    // A buffer of the wrong type stays a `TypeError`.
    if let Some(buffer) = arguments.args.get(1) {
        buffer.clone().try_into_value::<ArgMemoryBuffer>(vm)?;
    }
    packing("pack_into", 3, arguments, original, vm)
}

/// The first argument is a format or a `Struct`, and the values start at `first_value`.
fn packing(
    name: &str,
    first_value: usize,
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    let Some(count) = arguments.args.len().checked_sub(first_value) else {
        return original(arguments);
    };
    let layout = arguments.args[0].clone();
    let packed = match count > many_arguments::FEW && arguments.kwargs.is_empty() {
        true => pack_many(first_value, arguments, original, vm),
        false => original(arguments),
    };
    packed.map_err(|error| {
        let complaint = || {
            let message = messages::of_fresh(&error)?;
            let format = struct_format(&layout, vm)?;
            Some(if message.starts_with("pack expected") {
                let wanted = FormatSpec::parse(&format, vm).ok()?.arg_count;
                format!("{name} expected {wanted} items for packing (got {count})")
            } else if message.starts_with("must be real number")
                || message.starts_with("int too large to convert to float")
            {
                "required argument is not a float".to_owned()
            } else if message.starts_with("a bytes-like object is required") {
                let code = if format.contains(&b's') { 's' } else { 'p' };
                format!("argument for '{code}' must be a bytes object")
            } else {
                parts("Expected type 'bytes' but '{}' found.", &message)?;
                "char format requires a bytes object of length 1".to_owned()
            })
        };
        complaint().map_or(error.clone(), |message| new_struct_error(vm, message))
    })
}

/// Packs very many values at once, avoiding the slowness that [`many_arguments`] describes.
fn pack_many(
    first_value: usize,
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    let Some(format) = struct_format(&arguments.args[0], vm) else {
        return original(arguments);
    };
    let values = arguments.args.split_off(first_value);
    let packed = FormatSpec::parse(&format, vm)?.pack(values, vm)?;
    let as_one_value = format!("{}s", packed.len());
    let packed = vm.ctx.new_bytes(packed);
    match &arguments.args[..] {
        [_, buffer, offset] => {
            let arguments = (as_one_value, buffer.clone(), offset.clone(), packed);
            Library::call("_struct", "pack_into", arguments, vm)
        }
        _ => Ok(packed.into()),
    }
}

/// A method of `array` whose last argument is an item, or several.
pub fn store(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let items = arguments.args.last().cloned();
    original(arguments).inspect_err(|error| name_bound(error, items, vm))
}

slot_wrapper!(new_array, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let items = arguments.args.last().cloned();
    let source = arguments.args.get(1).filter(|it| !it.downcastable::<PyStr>()).cloned();
    let array = original(class, arguments, vm).inspect_err(|error| name_bound(error, items, vm))?;
    let length = source.and_then(|it| with_bytes(&it, <[u8]>::len));
    match length.is_some_and(|length| length as u64 != size_of(&array, vm)) {
        true => Err(vm.new_value_error("bytes length not a multiple of item size")),
        false => Ok(array),
    }
});
slot_wrapper!(set_item, one, |array: PyMapping<'_>, key: &PyObject, item: Option<PyObjectRef>; vm, original| -> () {
    original(array, key, item.clone(), vm).inspect_err(|error| name_bound(error, item, vm))
});

#[cold]
fn name_bound(error: &PyBaseExceptionRef, items: Option<PyObjectRef>, vm: &VirtualMachine) {
    if let Some(message) = items.and_then(|items| broken_bound(error, &items, vm)) {
        messages::replace(error, message, vm);
    }
}

fn broken_bound(
    error: &PyBaseExceptionRef,
    items: &PyObject,
    vm: &VirtualMachine,
) -> Option<String> {
    error
        .class()
        .is(vm.ctx.exceptions.overflow_error)
        .then_some(())?;
    let message = messages::of_fresh(error)?;
    let kind = parts("Python int too large to convert to Rust {}", &message)?[0];
    let (is_signed, bits) = (kind.starts_with('i'), kind.get(1..)?.parse::<u32>().ok()?);
    let least = if is_signed {
        -(1_i128 << (bits - 1))
    } else {
        0
    };
    let items = match (
        items.downcast_ref::<PyList>(),
        items.downcast_ref::<PyTuple>(),
    ) {
        (Some(list), _) => list.borrow_vec().to_vec(),
        (_, Some(tuple)) => tuple.as_slice().to_vec(),
        _ => vec![items.to_owned()],
    };
    let mut numbers = items
        .iter()
        .filter_map(|item| Some(item.downcast_ref::<PyInt>()?.as_bigint()));
    let culprit = numbers.find(|it| {
        it.to_i128()
            .is_none_or(|it| !(least..least + (1 << bits)).contains(&it))
    });
    let is_below = culprit.is_some_and(Signed::is_negative);
    let name = match kind {
        "i8" => "signed char",
        "u8" => "unsigned byte integer",
        "i16" => "signed short integer",
        "u16" => "unsigned short",
        "i32" => "signed integer",
        "u32" if is_below => return Some("can't convert negative value to unsigned int".into()),
        "u32" => "unsigned int",
        "u64" if is_below => return Some("can't convert negative int to unsigned".into()),
        _ => return Some("int too big to convert".into()),
    };
    let bound = if is_below {
        "less than minimum"
    } else {
        "greater than maximum"
    };
    Some(format!("{name} is {bound}"))
}
