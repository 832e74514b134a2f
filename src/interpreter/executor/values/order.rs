//! Compares numbers, strings and small tuples of them. `None` leaves the comparison to RustPython.

use std::cmp::Ordering;

use rustpython_vm::builtins::{PyStr, PyTuple};
use rustpython_vm::{AsObject, PyObject, PyObjectRef};

use super::numbers::Number;
use super::value::Value;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};

/// Bounds on tuples. There is no checkpoint here, so a comparison must be short.
const MAX_DEPTH: u8 = 3;
const MAX_ITEMS: usize = 16;

#[inline]
pub fn of_values(left: &Value, right: &Value, vm: RestrictedVm<'_>) -> Option<Ordering> {
    match (left, right) {
        (Value::Object(left), Value::Object(right)) => of_objects(left, right, vm),
        _ => Number::of(left, vm)?.order(Number::of(right, vm)?),
    }
}

#[inline]
pub fn of_objects(left: &PyObject, right: &PyObject, vm: RestrictedVm<'_>) -> Option<Ordering> {
    of_objects_within(MAX_DEPTH, left, right, vm)
}

#[inline(always)]
fn of_objects_within(
    depth: u8,
    left: &PyObject,
    right: &PyObject,
    vm: RestrictedVm<'_>,
) -> Option<Ordering> {
    if let Some(left) = left.exact::<PyStr>(vm) {
        let right = right.exact::<PyStr>(vm)?;
        Some(of_bytes(left.as_bytes(), right.as_bytes()))
    } else if let Some(left) = left.exact::<PyTuple>(vm) {
        let right = right.exact::<PyTuple>(vm)?;
        of_tuples(depth.checked_sub(1)?, left.as_slice(), right.as_slice(), vm)
    } else {
        Number::of_object(left, vm)?.order(Number::of_object(right, vm)?)
    }
}

/// Avoids a call to `memcmp`: most strings differ in their first byte, or have only one.
#[inline(always)]
pub fn of_bytes(left: &[u8], right: &[u8]) -> Ordering {
    match (left, right) {
        ([left], [right]) => left.cmp(right),
        ([left, ..], [right, ..]) if left != right => left.cmp(right),
        _ => left.cmp(right),
    }
}

fn of_tuples(
    depth: u8,
    left: &[PyObjectRef],
    right: &[PyObjectRef],
    vm: RestrictedVm<'_>,
) -> Option<Ordering> {
    (left.len().min(right.len()) <= MAX_ITEMS).then_some(())?;
    for (left, right) in left
        .iter()
        .zip(right)
        .filter(|(left, right)| !left.is(*right))
    {
        match of_objects_within(depth, left, right, vm)? {
            Ordering::Equal => {}
            order => return Some(order),
        }
    }
    Some(left.len().cmp(&right.len()))
}

/// `==`. Beyond [`of_values`], it knows that values of different [`Kind`]s are unequal.
#[inline]
pub fn are_equal(left: &Value, right: &Value, vm: RestrictedVm<'_>) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.exact::<PyStr>(vm), right.exact::<PyStr>(vm)) {
        let (one, other) = (left.as_bytes(), right.as_bytes());
        return Some(left.is(right) || one.len() == other.len() && of_bytes(one, other).is_eq());
    }
    if let Some(order) = of_values(left, right, vm) {
        return Some(order.is_eq());
    }
    match (Kind::of(left, vm)?, Kind::of(right, vm)?) {
        (Kind::None, Kind::None) => Some(true),
        (left, right) => (left != right).then_some(false),
    }
}

/// Whether `in` finds `wanted` at `item`: they are identical or equal.
#[inline]
pub fn is_match(wanted: &Value, item: &PyObject, vm: RestrictedVm<'_>) -> Option<bool> {
    match wanted {
        Value::Object(wanted) if wanted.is(item) => Some(true),
        Value::Object(wanted) => of_objects(wanted, item, vm).map(Ordering::is_eq),
        Value::None if vm.is_none(item) => Some(true),
        _ => Some(
            Number::of(wanted, vm)?
                .order(Number::of_object(item, vm)?)?
                .is_eq(),
        ),
    }
}

#[derive(PartialEq)]
enum Kind {
    None,
    Number,
    Text,
    Tuple,
}

impl Kind {
    fn of(value: &Value, vm: RestrictedVm<'_>) -> Option<Self> {
        match value {
            Value::None => Some(Self::None),
            Value::Builder(_) => Some(Self::Text),
            _ if value.exact::<PyStr>(vm).is_some() => Some(Self::Text),
            _ if value.exact::<PyTuple>(vm).is_some() => Some(Self::Tuple),
            _ => Number::of(value, vm).map(|_| Self::Number),
        }
    }
}
