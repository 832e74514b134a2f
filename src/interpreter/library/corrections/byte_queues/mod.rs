//! Deletes from the front of a long `bytearray` without moving the rest each time.
//!
//! RustPython keeps the bytes in a `Vec`, which has no start offset. So the deleted bytes stay for
//! a while, and `limits::side_table` holds their number. The operations that a queue needs skip
//! them, and every other slot and method first *compacts* the array, which removes them.
//!
//! **Native code that downcasts to `PyByteArray` must call [`compact`] before it reads.** The
//! buffer protocol does so already. Of RustPython's own readers, `%` and `pickle` are wrapped, and
//! `int` and `float` reject the array, since [`Queue::delete`] sets its first stored byte to 0xff.

mod iterator;
mod queue;

use rustpython_vm::builtins::{PyBytes, PyInt, PyStr};
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue};
use rustpython_vm::protocol::{BufferFlags, PyBuffer, PyMapping, PySequence};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::{Original, slot_wrapper};
pub use iterator::replace_iterator;
use queue::Queue;
pub use queue::{compact, compact_all};

/// Wraps a method that knows nothing of deleted bytes.
pub fn compacted(arguments: FuncArgs, original: Original<'_>, _: &VirtualMachine) -> PyResult {
    arguments.args.first().inspect(|array| compact(array));
    original(arguments)
}

// Shows a copy instead of compacting: `int` asks for the `repr` while it has the array locked.
slot_wrapper!(text, one, |array: &PyObject; vm, original| -> PyRef<PyStr> {
    let rest = Queue::of(array).map(|queue| queue.array.borrow_buf()[queue.deleted..].to_vec());
    let rest = rest.map(|rest| vm.ctx.new_bytearray(rest));
    original(rest.as_ref().map_or(array, AsObject::as_object), vm)
});
slot_wrapper!(initialise, one, |array: &PyObject, arguments: FuncArgs; vm| -> () { compact(array) });
slot_wrapper!(buffer, one, |array: &PyObject, flags: BufferFlags; vm| -> PyBuffer { compact(array) });
slot_wrapper!(concatenate, one, |array: PySequence<'_>, other: &PyObject; vm| -> PyObjectRef { compact(array.obj) });
slot_wrapper!(repeat, one, |array: PySequence<'_>, times: isize; vm| -> PyObjectRef { compact(array.obj) });
slot_wrapper!(item, one, |array: PySequence<'_>, index: isize; vm| -> PyObjectRef { compact(array.obj) });
slot_wrapper!(set_item, one, |array: PySequence<'_>, index: isize, value: Option<PyObjectRef>; vm| -> () { compact(array.obj) });
slot_wrapper!(interpolate, one, |format: &PyObject, values: &PyObject; vm| -> PyObjectRef { compact_all() });
slot_wrapper!(compare, one, |array: &PyObject, other: &PyObject, op: PyComparisonOp; vm| -> Either<PyObjectRef, PyComparisonValue> {
    if let (Some(queue), Some(bytes)) = (Queue::of(array), other.downcast_ref::<PyBytes>()) {
        let order = queue.array.borrow_buf()[queue.deleted..].cmp(bytes.as_bytes());
        return Ok(Either::B(op.eval_ord(order).into()));
    }
    compact(array)
});

slot_wrapper!(length, one, |array: PySequence<'_>; vm| -> usize {
    if let Some(queue) = Queue::of(array.obj) {
        return Ok(queue.length);
    }
});
slot_wrapper!(mapping_length, one, |array: PyMapping<'_>; vm| -> usize {
    if let Some(queue) = Queue::of(array.obj) {
        return Ok(queue.length);
    }
});
slot_wrapper!(get, one, |array: PyMapping<'_>, key: &PyObject; vm| -> PyObjectRef {
    if let Some(queue) = Queue::of(array.obj) {
        match queue.get(key, vm) {
            Some(found) => return Ok(found),
            None => compact(array.obj),
        }
    }
});
slot_wrapper!(set, one, |array: PyMapping<'_>, key: &PyObject, value: Option<PyObjectRef>; vm, original| -> () {
    if value.as_ref().is_some_and(|value| value.downcastable::<PyInt>()) {
        if let Some(place) = Queue::of(array.obj).and_then(|queue| queue.place(key)) {
            return original(array, &vm.new_pyobj(place), value, vm);
        }
    } else if let Some(queue) = Queue::long(array.obj)
        && queue.cut_by(key, value.as_deref(), vm).is_some_and(|count| queue.delete(count))
    {
        return Ok(());
    }
    compact(array.obj);
    original(array, key, value, vm)
});
slot_wrapper!(contains, one, |array: PySequence<'_>, part: &PyObject; vm| -> bool {
    if let (Some(queue), Some(part)) = (Queue::of(array.obj), part.downcast_ref::<PyBytes>()) {
        return Ok(memchr::memmem::find(&queue.array.borrow_buf()[queue.deleted..], part.as_bytes()).is_some());
    }
    compact(array.obj)
});

pub fn pop(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if let ([array, index], true) = (&arguments.args[..], arguments.kwargs.is_empty())
        && let Some(queue) = Queue::long(array)
        && queue.place(index) == Some(queue.deleted)
        && let Some(first) = queue.get(index, vm)
        && queue.delete(1)
    {
        return Ok(first);
    }
    compacted(arguments, original, vm)
}

/// Wraps `find`, `startswith` and similar methods, and shifts their bounds past the deleted bytes.
pub fn search(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let shifted = || {
        let ([array, part, bounds @ ..], true) = (&arguments.args[..], arguments.kwargs.is_empty())
        else {
            return None;
        };
        let is_plain = part.downcastable::<PyBytes>() || part.downcastable::<PyInt>();
        let queue = Queue::of(array).filter(|_| is_plain && bounds.len() <= 2)?;
        let start = queue
            .bound(bounds.first(), 0, vm)
            .filter(|it| *it < queue.deleted + queue.length)?;
        let end = queue.bound(bounds.get(1), queue.length, vm)?;
        Some((
            vec![
                array.clone(),
                part.clone(),
                vm.new_pyobj(start),
                vm.new_pyobj(end),
            ],
            queue.deleted,
        ))
    };
    let Some((shifted, deleted)) = shifted() else {
        return compacted(arguments, original, vm);
    };
    let found = original(shifted.into())?;
    // Only a position is shifted back, not a `bool` or -1.
    let place = found
        .downcast_ref::<PyInt>()
        .filter(|_| found.class().is(vm.ctx.types.int_type));
    let place = place.and_then(|place| usize::try_from(place.as_bigint()).ok());
    Ok(place.map_or(found, |place| vm.new_pyobj(place - deleted)))
}

/// `extend` touches only the array's end, so it needs no compaction unless it is given the array
/// itself.
pub fn extend(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [array, more] if array.is(more) => compacted(arguments, original, vm),
        _ => original(arguments),
    }
}
