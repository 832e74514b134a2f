//! Searching, slicing and comparing sequences.

use rustpython_vm::builtins::{PyDict, PyInt, PyList, PyMemoryView, PyRange, PySlice, PyStr};
use rustpython_vm::common::wtf8::{CodePoint, Wtf8, Wtf8Buf};
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue};
use rustpython_vm::protocol::{PyBuffer, PyMapping};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyResult, TryFromBorrowedObject, VirtualMachine,
};

use super::messages;
use crate::interpreter::limits::estimate::native_base;
use crate::interpreter::limits::memory::reserve;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

pub fn index(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match list_and_item(&arguments) {
        Some((list, item)) => Ok(vm.new_pyobj(position(list, item, "index", vm)?)),
        None => search_index(arguments, original, vm),
    }
}

pub fn remove(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let Some((list, item)) = list_and_item(&arguments) else {
        return original(arguments);
    };
    let index = position(list, item, "remove", vm)?;
    let mut items = list.borrow_vec_mut();
    // Comparing may have shortened the list, and the item's `__del__` may read it: drop the item
    // after the borrow.
    let removed = (index < items.len()).then(|| items.remove(index));
    drop((items, removed));
    Ok(vm.ctx.none())
}

fn list_and_item(arguments: &FuncArgs) -> Option<(&Py<PyList>, &PyObject)> {
    match &arguments.args[..] {
        [list, item] if arguments.kwargs.is_empty() => Some((list.downcast_ref()?, item)),
        _ => None,
    }
}

/// RustPython's own search calls `str` on an item that it does not find.
fn position(
    list: &Py<PyList>,
    item: &PyObject,
    method: &str,
    vm: &VirtualMachine,
) -> PyResult<usize> {
    for index in 0.. {
        let Some(candidate) = list.borrow_vec().get(index).cloned() else {
            break;
        };
        if vm.identical_or_equal(&candidate, item)? {
            return Ok(index);
        }
    }
    Err(vm.new_value_error(format!("list.{method}(x): x not in list")))
}

fn search_index(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let [sequence, item, ..] = &arguments.args[..] else {
        return original(arguments);
    };
    if sequence.downcastable::<PyRange>()
        && !item.downcastable::<PyInt>()
        && arguments.args.len() == 2
    {
        return range_position(sequence, item, vm);
    }
    let sequence = sequence.clone();
    original(arguments).inspect_err(|error| {
        let kind = native_base(&sequence).name().to_string();
        let is_missing = |message: String| message.ends_with(&format!(" not in {kind}"));
        if error.traceback().is_none()
            && error
                .get_arg(0)
                .and_then(|it| text::of(&it))
                .is_some_and(is_missing)
        {
            messages::replace(error, format!("{kind}.index(x): x not in {kind}"), vm);
        }
    })
}

/// `range.index` of an item that is no `int`, for which RustPython gives 0 if it is there at all.
fn range_position(range: &PyObject, item: &PyObject, vm: &VirtualMachine) -> PyResult {
    for (index, number) in range.get_iter(vm)?.into_iter::<PyObjectRef>(vm).enumerate() {
        if vm.bool_eq(&*number?, item)? {
            return Ok(vm.new_pyobj(index));
        }
    }
    Err(vm.new_value_error("sequence.index(x): x not in sequence"))
}

/// Gives an `IndexError` the name of the type, as in "bytearray index out of range".
fn name_sequence<T>(result: PyResult<T>, sequence: &PyObject, vm: &VirtualMachine) -> PyResult<T> {
    result.inspect_err(|error| {
        let Some(message) = messages::of_fresh(error) else {
            return;
        };
        let kind = native_base(sequence).name().to_string();
        match (&*message, &*kind) {
            ("index out of range", _) | ("assignment index out of range", "bytearray") => {
                messages::replace(error, format!("{kind} index out of range"), vm);
            }
            ("assignment index out of range", _) => {
                messages::replace(error, format!("{kind} {message}"), vm)
            }
            _ => {}
        }
    })
}

slot_wrapper!(named_get, one, |sequence: PyMapping<'_>, key: &PyObject; vm, original| -> PyObjectRef {
    name_sequence(original(sequence, key, vm), sequence.obj, vm)
});
slot_wrapper!(named_set, one, |sequence: PyMapping<'_>, key: &PyObject, value: Option<PyObjectRef>; vm, original| -> () {
    name_sequence(original(sequence, key, value, vm), sequence.obj, vm)
});

pub fn reversed(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let object = arguments.args.first().cloned();
    original(arguments).inspect_err(|error| {
        if let (Some(object), Some(message)) = (object, messages::of_fresh(error))
            && message == "argument to reversed() must be a sequence"
        {
            let message = format!("'{}' object is not reversible", object.class().slot_name());
            messages::replace(error, message, vm);
        }
    })
}

// As in CPython, a slice of all of an immutable sequence is the same object.
slot_wrapper!(whole_slice, one, |sequence: PyMapping<'_>, key: &PyObject; vm| -> PyObjectRef {
    if let Some(slice) = key.downcast_ref::<PySlice>()
        && is_whole(slice, sequence, vm)
    {
        return Ok(sequence.obj.to_owned());
    }
});

fn is_whole(slice: &Py<PySlice>, sequence: PyMapping<'_>, vm: &VirtualMachine) -> bool {
    let number =
        |bound: &PyObject| usize::try_from(bound.downcast_ref::<PyInt>()?.as_bigint()).ok();
    let is = |bound: &Option<PyObjectRef>, wanted| {
        bound
            .as_deref()
            .is_none_or(|bound| vm.is_none(bound) || number(bound) == Some(wanted))
    };
    let types = &vm.ctx.types;
    let reaches_end = || {
        let covers = |stop| sequence.length(vm).is_ok_and(|length| stop >= length);
        vm.is_none(&slice.stop) || number(&slice.stop).is_some_and(covers)
    };
    is(&slice.start, 0)
        && is(&slice.step, 1)
        && [types.str_type, types.bytes_type, types.tuple_type]
            .iter()
            .any(|it| sequence.obj.class().is(*it))
        && reaches_end()
}

slot_wrapper!(compare_lists, one, |left: &PyObject, right: &PyObject, op: PyComparisonOp; vm, original| -> Either<PyObjectRef, PyComparisonValue> {
    match (left.downcast_ref::<PyList>(), right.downcast_ref::<PyList>()) {
        (Some(left), Some(right)) => compare(left, right, op, vm),
        _ => original(left, right, op, vm),
    }
});

/// Compares two lists. Identical items are skipped under one borrow of both, with no clone.
fn compare(
    left: &Py<PyList>,
    right: &Py<PyList>,
    op: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<Either<PyObjectRef, PyComparisonValue>> {
    let asks_equality = matches!(op, PyComparisonOp::Eq | PyComparisonOp::Ne);
    let mut next = 0;
    loop {
        let (ours, theirs) = {
            let (left, right) = (left.borrow_vec(), right.borrow_vec());
            let order = left.len().cmp(&right.len());
            let rest = |items| <[PyObjectRef]>::get(items, next..).unwrap_or_default();
            let mut pairs = rest(&left).iter().zip(rest(&right));
            let shared = (order.is_eq() || !asks_equality)
                .then(|| pairs.position(|(ours, theirs)| !ours.is(theirs)));
            let Some(shared) = shared.flatten() else {
                return Ok(Either::B(op.eval_ord(order).into()));
            };
            next += shared + 1;
            (left[next - 1].clone(), right[next - 1].clone())
        };
        if !vm.bool_eq(&ours, &theirs)? {
            return Ok(match asks_equality {
                true => Either::B((op == PyComparisonOp::Ne).into()),
                false => Either::A(ours.rich_compare(theirs, op, vm)?),
            });
        }
    }
}

slot_wrapper!(compare_memory, one, |view: &PyObject, other: &PyObject, op: PyComparisonOp; vm, original| -> Either<PyObjectRef, PyComparisonValue> {
    let flat = |object| {
        let buffer = PyBuffer::try_from_borrowed_object(vm, object).ok()?;
        (buffer.desc.format == "B" && buffer.desc.ndim() == 1).then_some(buffer)
    };
    if !matches!(op, PyComparisonOp::Eq | PyComparisonOp::Ne) {
        return Ok(Either::B(PyComparisonValue::NotImplemented));
    }
    let (Some(ours), Some(theirs), true) = (flat(view), flat(other), view.downcastable::<PyMemoryView>()) else {
        return original(view, other, op, vm);
    };
    let is_equal = ours.contiguous_or_collect(|ours| theirs.contiguous_or_collect(|theirs| ours == theirs));
    Ok(Either::B((is_equal == (op == PyComparisonOp::Eq)).into()))
});

pub fn translate(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    const SHORT: usize = 64;
    let ([text, table], true) = (&arguments.args[..], arguments.kwargs.is_empty()) else {
        return original(arguments);
    };
    let Some(text) = text.downcast_ref::<PyStr>() else {
        return original(arguments);
    };
    let is_long_ascii = text.as_bytes().len() > SHORT && text.kind().is_ascii();
    if let Some(table) = table
        .downcast_ref_if_exact::<PyDict>(vm)
        .filter(|_| is_long_ascii)
        && let Some(translated) = translate_ascii(text.as_bytes(), table, vm)?
    {
        return Ok(vm.new_pyobj(translated));
    }
    Ok(vm.new_pyobj(translate_any(text.as_wtf8(), table, vm)?))
}

/// RustPython's own has no checkpoint, and a table can make a long text of each character.
fn translate_any(text: &Wtf8, table: &PyObject, vm: &VirtualMachine) -> PyResult<Wtf8Buf> {
    let dict = table.downcast_ref_if_exact::<PyDict>(vm);
    let mut translated = Wtf8Buf::with_capacity(text.len());
    for point in text.code_points() {
        checkpoint(vm)?;
        let key = vm.new_pyobj(point.to_u32());
        let value = match dict {
            Some(dict) => dict.inner_getitem_opt(&*key, vm)?,
            None => match table.get_item(&*key, vm) {
                Err(error) if error.fast_isinstance(vm.ctx.exceptions.lookup_error) => None,
                found => Some(found?),
            },
        };
        let Some(value) = value else {
            translated.push(point);
            continue;
        };
        if let Some(text) = value.downcast_ref::<PyStr>() {
            reserve(text.as_bytes().len() as u64, vm)?;
            translated.push_wtf8(text.as_wtf8());
        } else if let Some(int) = value.downcast_ref::<PyInt>() {
            let point = u32::try_from(int.as_bigint())
                .ok()
                .and_then(CodePoint::from_u32);
            let refusal = "character mapping must be in range(0x110000)";
            translated.push(point.ok_or_else(|| vm.new_value_error(refusal))?);
        } else if !vm.is_none(&value) {
            return Err(vm.new_type_error("character mapping must return integer, None or str"));
        }
    }
    Ok(translated)
}

/// Translates with one lookup for each different character. `None` unless each maps to one ASCII
/// character, or is deleted.
fn translate_ascii(
    text: &[u8],
    table: &Py<PyDict>,
    vm: &VirtualMachine,
) -> PyResult<Option<String>> {
    // For each character that has been looked up, its replacement, or `None` if it is deleted.
    let mut known: [Option<Option<char>>; 128] = [None; _];
    let mut translated = String::with_capacity(text.len());
    for &byte in text {
        let entry = &mut known[usize::from(byte)];
        if entry.is_none() {
            checkpoint(vm)?;
            *entry = match table.inner_getitem_opt(&*vm.new_pyobj(byte), vm)? {
                None => Some(Some(byte.into())),
                Some(value) if vm.is_none(&value) => Some(None),
                Some(value) => ascii_character(&value).map(Some),
            };
        }
        let Some(character) = *entry else {
            return Ok(None);
        };
        translated.extend(character);
    }
    Ok(Some(translated))
}

fn ascii_character(value: &PyObject) -> Option<char> {
    let byte = match value.downcast_ref::<PyStr>().map(|text| text.as_bytes()) {
        Some(&[byte]) => byte,
        _ => u8::try_from(value.downcast_ref::<PyInt>()?.as_bigint()).ok()?,
    };
    byte.is_ascii().then_some(byte.into())
}
