//! Indexes and slices of lists, tuples and strings.

use std::ops::Range;

use rustpython_vm::builtins::{PyList, PySlice, PyStr, PyTuple};
use rustpython_vm::{PyObject, PyObjectRef};

use super::value::Value;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};

/// Counts a negative index from the end. The result may be out of range.
#[inline(always)]
pub fn position(index: i64, length: usize) -> usize {
    match index < 0 {
        true => length.wrapping_add(index as usize),
        false => index as usize,
    }
}

/// The ends of a slice that has no step.
#[derive(Clone, Copy)]
pub struct Bounds {
    start: i64,
    stop: i64,
}

impl Bounds {
    #[inline]
    pub fn new(start: &Value, stop: &Value, vm: RestrictedVm<'_>) -> Option<Self> {
        let end = |end: &Value, default| match end {
            Value::None => Some(default),
            _ => end.int(vm),
        };
        Some(Self {
            start: end(start, 0)?,
            stop: end(stop, i64::MAX)?,
        })
    }

    /// `None` if the slice has a step, or an end that is no small int.
    pub fn of(slice: &PySlice, vm: RestrictedVm<'_>) -> Option<Self> {
        slice
            .step
            .as_ref()
            .is_none_or(|step| vm.is_none(step))
            .then_some(())?;
        let start = slice
            .start
            .as_ref()
            .map_or(Value::None, |start| Value::unboxed(start, vm));
        Self::new(&start, &Value::unboxed(&slice.stop, vm), vm)
    }

    /// The indexes that the slice covers in a sequence of this length.
    pub fn within(self, length: usize) -> Range<usize> {
        let clamp = |end: i64| match end < 0 {
            true => length.saturating_sub(end.unsigned_abs() as usize),
            false => length.min(end as usize),
        };
        let start = clamp(self.start);
        start..clamp(self.stop).max(start)
    }

    /// Slices a list, a tuple or an ASCII string. A whole tuple or string is its own slice.
    pub fn slice_of(self, sequence: &PyObject, vm: RestrictedVm<'_>) -> Option<PyObjectRef> {
        if let Some(list) = sequence.exact::<PyList>(vm) {
            let items = list.borrow_vec();
            return Some(
                vm.ctx()
                    .new_list(items[self.within(items.len())].to_vec())
                    .into(),
            );
        }
        if let Some(text) = sequence.exact::<PyStr>(vm) {
            let ascii = text.kind().is_ascii().then_some(text.as_wtf8())?;
            let range = self.within(ascii.len());
            return Some(match range.len() == ascii.len() {
                true => sequence.to_owned(),
                false => vm.ctx().new_str(&ascii[range]).into(),
            });
        }
        let items = sequence.exact::<PyTuple>(vm)?.as_slice();
        let range = self.within(items.len());
        Some(match range.len() == items.len() {
            true => sequence.to_owned(),
            false => vm.ctx().new_tuple(items[range].to_vec()).into(),
        })
    }
}
