//! Size checks on `*`, `+`, `%`, `**`, `<<` and `repr`, and on making a list of a compact sequence.

use std::cell::Cell;

use malachite_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};
use rustpython_vm::builtins::{PyDict, PyInt, PyRange, PyStr, PyTuple};
use rustpython_vm::protocol::{PyMapping, PySequence};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::{self, POINTER, size_of};
use crate::interpreter::limits::memory::{fits, reserve};
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::frames::caller_position;
use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(repeat, few, |sequence: PySequence<'_>, times: isize; vm| -> PyObjectRef {
    reserve(size_of(sequence.obj, vm).saturating_mul(times.max(0) as u64), vm)?
});
slot_wrapper!(concatenate, few, |sequence: PySequence<'_>, other: &PyObject; vm| -> PyObjectRef {
    reserve(size_of(sequence.obj, vm) + size_of(other, vm), vm)?
});
slot_wrapper!(extend, few, |sequence: PySequence<'_>, other: &PyObject; vm| -> PyObjectRef {
    reserve(size_of(other, vm), vm)?
});
slot_wrapper!(interpolate, few, |format: &PyObject, values: &PyObject; vm| -> PyObjectRef {
    reserve(interpolated_size(format, values, vm), vm)?
});
slot_wrapper!(show, few, |text: &PyObject; vm| -> PyRef<PyStr> { reserve(size_of(text, vm), vm)? });
slot_wrapper!(shift, few, |number: &PyObject, places: &PyObject; vm| -> PyObjectRef {
    if int(number).is_some_and(|number| !number.is_zero()) {
        reserve(estimate::count(places) / 8, vm)?
    }
});
slot_wrapper!(power, few, |base: &PyObject, exponent: &PyObject, modulus: &PyObject; vm| -> PyObjectRef {
    if let (Some(base), Some(exponent)) = (int(base), int(exponent)) {
        match int(modulus) {
            Some(modulus) if is_slow(exponent, modulus) => return modular_power(base, exponent, modulus, vm),
            Some(_) => {}
            None => reserve(power_size(base, exponent), vm)?,
        }
    }
});
slot_wrapper!(iterate, few, |sequence: PyObjectRef; vm| -> PyObjectRef {
    let room = list_size(&sequence, vm);
    LAST_ITERATED.set((!fits(room)).then(|| (sequence.get_id(), room, position(vm))))
});
slot_wrapper!(length, few, |sequence: PySequence<'_>; vm| -> usize { check_list_size(sequence.obj, vm)? });
slot_wrapper!(mapping_length, few, |sequence: PyMapping<'_>; vm| -> usize { check_list_size(sequence.obj, vm)? });

fn int(object: &PyObject) -> Option<&BigInt> {
    object.downcast_ref::<PyInt>().map(|int| int.as_bigint())
}

fn interpolated_size(format: &PyObject, values: &PyObject, vm: &VirtualMachine) -> u64 {
    let listed = values
        .downcast_ref::<PyTuple>()
        .map_or(&[][..], |values| values.as_slice());
    let size = |format: &[u8]| {
        let text = match values.downcast_ref_if_exact::<PyDict>(vm) {
            Some(dict) => named_size(format, dict, vm),
            None => listed.iter().map(|value| size_of(value, vm)).sum(),
        };
        text.max(estimate::percent_padding(format, listed))
    };
    // RustPython parses the whole format first, and keeps at least this many bytes for each field.
    const FIELD: u64 = 64;
    // Looking a key up can run Python, which must not find the `bytearray` locked. So copy it.
    let size = match format.downcastable::<PyStr>() {
        true => estimate::with_bytes(format, size),
        false => estimate::with_bytes(format, <[u8]>::to_vec).map(|format| size(&format)),
    };
    size.map_or(0, |size| size.saturating_add(listed.len() as u64 * FIELD))
}

/// The size of the values in `dict` that a string's `%(name)s` fields ask for.
fn named_size(format: &[u8], dict: &Py<PyDict>, vm: &VirtualMachine) -> u64 {
    let size = |at: usize| {
        let field = format[at + 1..].strip_prefix(b"(")?;
        let name = str::from_utf8(&field[..memchr::memchr(b')', field)?]).ok()?;
        let value = dict.inner_getitem_opt(name, vm).ok()??;
        Some(size_of(&value, vm))
    };
    memchr::memchr_iter(b'%', format).filter_map(size).sum()
}

fn power_size(base: &BigInt, exponent: &BigInt) -> u64 {
    if base.bits() <= 1 || !exponent.is_positive() {
        return 0;
    }
    let bits_per_factor = (base.bits() - 1) as f64;
    estimate::big_integer(bits_per_factor * exponent.to_f64().unwrap_or(f64::INFINITY))
}

fn is_slow(exponent: &BigInt, modulus: &BigInt) -> bool {
    const QUICK: u64 = 1 << 26;
    exponent.is_positive()
        && modulus.is_positive()
        && exponent.bits().saturating_mul(modulus.bits()) > QUICK
}

/// Square and multiply, with a checkpoint at each step.
fn modular_power(
    base: &BigInt,
    exponent: &BigInt,
    modulus: &BigInt,
    vm: &VirtualMachine,
) -> PyResult {
    let base = (base % modulus + modulus) % modulus;
    let mut result = BigInt::one() % modulus;
    for bit in (0..exponent.bits()).rev() {
        checkpoint(vm)?;
        result = &result * &result % modulus;
        if exponent.bit(bit) {
            result = result * &base % modulus;
        }
    }
    Ok(vm.ctx.new_int(result).into())
}

/// A frame's id, and the index of an instruction in it.
type Position = Option<(usize, usize)>;

thread_local! {
    /// The last sequence that was asked for an iterator, if a list of its items would not fit: its
    /// id, the size of that list, and the instruction that asked.
    static LAST_ITERATED: Cell<Option<(usize, u64, Position)>> = const { Cell::new(None) };
}

/// The executor calls this between its operations, since they all have the same [`Position`].
#[inline]
pub fn forget_iterated() {
    LAST_ITERATED.set(None);
}

fn position(vm: &VirtualMachine) -> Position {
    caller_position(vm).map(|(frame, index)| (frame.get_id(), index))
}

/// The size of a list of the sequence's items, or zero if it is plainly too short to matter.
#[inline]
fn list_size(sequence: &PyObject, vm: &VirtualMachine) -> u64 {
    let items = if let Some(range) = sequence.downcast_ref::<PyRange>() {
        let [start, stop, step] = [&range.start, &range.stop, &range.step].map(|it| it.as_bigint());
        let is_long = stop.bits().max(start.bits()) >= 18;
        is_long.then(|| ((stop - start) / step).to_u64()).flatten()
    } else {
        forget_iterated();
        estimate::native_length(sequence, vm)
    };
    items.unwrap_or(0).saturating_mul(POINTER)
}

/// `list(range(n))` and similar calls ask for an iterator, then for the length, and allocate the
/// whole list at once. A plain `len` never follows `iter` within one instruction.
#[inline]
fn check_list_size(sequence: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    match LAST_ITERATED.take() {
        Some((id, room, at)) if id == sequence.get_id() && at == position(vm) => reserve(room, vm),
        _ => Ok(()),
    }
}
