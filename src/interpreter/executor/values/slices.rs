//! Indexes and slices of lists, tuples and strings.

use std::ops::Range;

use rustpython_vm::builtins::{PyList, PySlice, PyStr, PyTuple};
use rustpython_vm::{PyObject, PyObjectRef, VirtualMachine};

use super::value::Value;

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
    pub fn new(start: &Value, stop: &Value, vm: &VirtualMachine) -> Option<Self> {
        let end = |end: &Value, default| match end {
            Value::None => Some(default),
            _ => end.int(vm),
        };
        Some(Self {
            start: end(start, 0)?,
            stop: end(stop, i64::MAX)?,
        })
    }

    pub fn of(slice: &PySlice, vm: &VirtualMachine) -> Option<Self> {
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

    pub fn within(self, length: usize) -> Range<usize> {
        let clamp = |end: i64| match end < 0 {
            true => length.saturating_sub(end.unsigned_abs() as usize),
            false => length.min(end as usize),
        };
        let start = clamp(self.start);
        start..clamp(self.stop).max(start)
    }

    pub fn cut(self, sequence: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
        if let Some(list) = sequence.downcast_ref_if_exact::<PyList>(vm) {
            let items = list.borrow_vec();
            return Some(
                vm.ctx
                    .new_list(items[self.within(items.len())].to_vec())
                    .into(),
            );
        }
        if let Some(text) = sequence.downcast_ref_if_exact::<PyStr>(vm) {
            let ascii = text.kind().is_ascii().then_some(text.as_wtf8())?;
            let range = self.within(ascii.len());
            return Some(match range.len() == ascii.len() {
                true => sequence.to_owned(),
                false => vm.ctx.new_str(&ascii[range]).into(),
            });
        }
        let items = sequence.downcast_ref_if_exact::<PyTuple>(vm)?.as_slice();
        let range = self.within(items.len());
        Some(match range.len() == items.len() {
            true => sequence.to_owned(),
            false => vm.ctx.new_tuple(items[range].to_vec()).into(),
        })
    }
}
