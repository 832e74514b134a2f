//! A `bytearray` without the deleted bytes that are still stored at its front.

use std::ops::Range;

use rustpython_vm::builtins::{PyByteArray, PyInt, PySlice, PyStr};
use rustpython_vm::protocol::BufferResizeGuard;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use crate::interpreter::limits::estimate::with_bytes;
use crate::interpreter::limits::side_table;

/// Moving this many bytes takes no longer than the instruction that asks for it.
const SHORT: usize = 8 << 10;

/// An array that has deleted bytes at its front.
#[derive(Clone, Copy)]
pub struct Queue<'a> {
    pub array: &'a Py<PyByteArray>,
    pub deleted: usize,
    /// The number of bytes that are not deleted.
    pub length: usize,
}

impl<'a> Queue<'a> {
    /// Any long array, even with nothing deleted.
    #[inline]
    pub fn long(object: &'a PyObject) -> Option<Self> {
        let array = object.downcast_ref::<PyByteArray>()?;
        let stored = Some(array.borrow_buf().len()).filter(|stored| *stored > SHORT)?;
        let deleted = side_table::get(object).map_or(0, |deleted| deleted as usize);
        Some(Self {
            array,
            deleted,
            length: stored.checked_sub(deleted)?,
        })
    }

    #[inline]
    pub fn of(object: &'a PyObject) -> Option<Self> {
        side_table::get(object).and_then(|_| Self::long(object))
    }

    /// Marks `count` more bytes as deleted. Returns `false` if the caller must really delete them.
    pub fn delete(self, count: usize) -> bool {
        let (deleted, left) = (self.deleted + count, self.length - count);
        let is_worth_it = count > 0 && left > SHORT.max(deleted);
        let is_done = is_worth_it
            && self.array.class().heaptype_ext().is_none()
            && self.array.try_resizable_opt().is_some()
            && side_table::set(self.array.as_object(), deleted as i64);
        if is_done {
            self.array.borrow_buf_mut()[0] = u8::MAX;
        }
        is_done
    }

    /// The position of `index` in the stored bytes, if it is in range.
    pub fn place(self, index: &PyObject) -> Option<usize> {
        let index = isize::try_from(index.downcast_ref::<PyInt>()?.as_bigint()).ok()?;
        let index = if index < 0 {
            self.length.checked_add_signed(index)?
        } else {
            index as usize
        };
        (index < self.length).then_some(self.deleted + index)
    }

    /// The position of a slice's bound in the stored bytes. `None` if working it out could run
    /// Python.
    pub fn bound(
        self,
        bound: Option<&PyObjectRef>,
        default: usize,
        vm: &VirtualMachine,
    ) -> Option<usize> {
        let Some(bound) = bound.filter(|bound| !vm.is_none(bound)) else {
            return Some(self.deleted + default);
        };
        let bound = isize::try_from(bound.downcast_ref::<PyInt>()?.as_bigint()).ok()?;
        let bound = if bound < 0 {
            self.length.saturating_add_signed(bound)
        } else {
            bound as usize
        };
        Some(self.deleted + bound.min(self.length))
    }

    fn range(self, key: &PyObject, vm: &VirtualMachine) -> Option<Range<usize>> {
        let slice = key.downcast_ref::<PySlice>()?;
        slice
            .step
            .as_ref()
            .is_none_or(|step| vm.is_none(step))
            .then_some(())?;
        let start = self.bound(slice.start.as_ref(), 0, vm)?;
        Some(start..self.bound(Some(&slice.stop), self.length, vm)?.max(start))
    }

    pub fn get(self, key: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
        Some(match self.place(key) {
            Some(place) => vm.new_pyobj(self.array.borrow_buf()[place]),
            None => vm
                .ctx
                .new_bytearray(self.array.borrow_buf()[self.range(key, vm)?].to_vec())
                .into(),
        })
    }

    /// How many bytes assigning `value` to `key`, or deleting `key`, removes from the front. `None`
    /// if it does anything else.
    pub fn cut_by(
        self,
        key: &PyObject,
        value: Option<&PyObject>,
        vm: &VirtualMachine,
    ) -> Option<usize> {
        let range = match (self.place(key), value) {
            (Some(place), None) => place..place + 1,
            (_, Some(value))
                if with_bytes(value, <[u8]>::len) != Some(0) || value.downcastable::<PyStr>() =>
            {
                return None;
            }
            _ => self.range(key, vm)?,
        };
        (range.start == self.deleted).then_some(range.len())
    }
}

pub fn compact(object: &PyObject) {
    if let Some(Queue { array, deleted, .. }) = Queue::of(object) {
        side_table::take(object);
        array.borrow_buf_mut().drain(..deleted);
    }
}

/// Compacts every array, for code that may read any of them.
pub fn compact_all() {
    side_table::objects()
        .iter()
        .for_each(|object| compact(object));
}
