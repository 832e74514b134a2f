//! Size checks on `*`, `+`, `%`, `**` and `<<`, and on the length that an iterable announces.

use std::cell::Cell;

use malachite_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};
use rustpython_vm::builtins::{PyInt, PyRange, PyTuple};
use rustpython_vm::protocol::{PyMapping, PySequence};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::{self, POINTER, size_of};
use crate::interpreter::limits::memory::reserve;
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
slot_wrapper!(range_iterator, few, |range: PyObjectRef; vm| -> PyObjectRef {
    LAST_ITERATED.set((items_in(&range) > 0).then(|| (range.get_id(), position(vm))))
});
slot_wrapper!(range_length, few, |range: PySequence<'_>; vm| -> usize { refuse_room_for(range.obj, vm)? });
slot_wrapper!(range_mapping_length, few, |range: PyMapping<'_>; vm| -> usize { refuse_room_for(range.obj, vm)? });

fn int(object: &PyObject) -> Option<&BigInt> {
    object.downcast_ref::<PyInt>().map(|int| int.as_bigint())
}

fn interpolated_size(format: &PyObject, values: &PyObject, vm: &VirtualMachine) -> u64 {
    let values = values
        .downcast_ref::<PyTuple>()
        .map_or(&[][..], |values| values.as_slice());
    let padding = estimate::with_bytes(format, |format| estimate::percent_padding(format, values));
    padding.map_or(0, |padding| {
        padding.max(values.iter().map(|value| size_of(value, vm)).sum())
    })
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

/// A frame and an instruction in it.
type Position = Option<(usize, usize)>;

thread_local! {
    /// The huge range that was last asked for an iterator, and by which instruction.
    static LAST_ITERATED: Cell<Option<(usize, Position)>> = const { Cell::new(None) };
}

fn position(vm: &VirtualMachine) -> Position {
    caller_position(vm).map(|(frame, index)| (frame.get_id(), index))
}

/// Zero for a range too short to matter.
fn items_in(range: &PyObject) -> u64 {
    let Some(range) = range.downcast_ref::<PyRange>() else {
        return 0;
    };
    let [start, stop, step] = [&range.start, &range.stop, &range.step].map(|int| int.as_bigint());
    if stop.bits().max(start.bits()) < 18 {
        return 0;
    }
    ((stop - start) / step).to_u64().unwrap_or(0)
}

/// `list(range(n))` and its kin ask for an iterator, then for the length, and take room for it all
/// at once. A plain `len` does not follow `iter` within one instruction.
fn refuse_room_for(range: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    match LAST_ITERATED.take() {
        Some((id, at)) if id == range.get_id() && at == position(vm) => {
            reserve(items_in(range).saturating_mul(POINTER), vm)
        }
        _ => Ok(()),
    }
}
