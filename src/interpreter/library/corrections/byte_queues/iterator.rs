//! Iterates over a `bytearray`, which may lose bytes from its front meanwhile.

use rustpython_vm::builtins::{PyByteArray, PyTupleRef};
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::protocol::PyIterReturn;
use rustpython_vm::{
    AsObject, Context, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::queue::Queue;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::library::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;

/// The array and the next index, or `None` once the iterator is exhausted.
#[derive(Debug)]
struct Bytes(PyMutex<Option<(PyRef<PyByteArray>, usize)>>);

native_class!(
    Bytes,
    ClassBuilder::new("bytearray_iterator", define),
    holds | it | it.0.lock().iter().map(|(array, _)| array.as_object())
);

pub fn replace_iterator(class: NativeType) -> bool {
    // Create the class now, so that it gets its overrides with the other native types.
    Bytes::class(Context::genesis());
    let iterate = |array: PyObjectRef, vm: &VirtualMachine| {
        Ok(Bytes(Some((array.try_downcast(vm)?, 0)).into()).into_pyobject(vm))
    };
    class.slots().iter.swap(Some(iterate)).is_some()
}

fn define(class: Members) {
    class.slots().iter.store(Some(|iterator, _| Ok(iterator)));
    class.slots().iternext.store(Some(next));
    class.method("__length_hint__", length_hint);
    class.method("__reduce__", reduce);
    class.method("__setstate__", set_state);
}

fn next(iterator: &PyObject, vm: &VirtualMachine) -> PyResult<PyIterReturn> {
    let mut state = iterator.try_downcast_ref::<Bytes>(vm)?.0.lock();
    if let Some((array, index)) = &mut *state {
        let deleted = Queue::of(array.as_object()).map_or(0, |queue| queue.deleted);
        if let Some(&byte) = array.borrow_buf().get(deleted + *index) {
            *index += 1;
            return Ok(PyIterReturn::Return(vm.new_pyobj(byte)));
        }
    }
    let finished = state.take();
    drop((state, finished));
    Ok(PyIterReturn::StopIteration(None))
}

fn length_hint(iterator: &Py<Bytes>) -> usize {
    iterator.0.lock().as_ref().map_or(0, |(array, index)| {
        let length = Queue::of(array.as_object()).map(|queue| queue.length);
        length
            .unwrap_or_else(|| array.borrow_buf().len())
            .saturating_sub(*index)
    })
}

fn reduce(iterator: &Py<Bytes>, vm: &VirtualMachine) -> PyResult<PyTupleRef> {
    let iterate = Library::of(vm)?.native_builtins.get_item("iter", vm)?;
    let state = iterator.0.lock().clone();
    Ok(match state {
        Some((array, index)) => vm.new_tuple((iterate, (array,), index)),
        None => vm.new_tuple((iterate, (vm.ctx.empty_tuple.clone(),))),
    })
}

fn set_state(iterator: &Py<Bytes>, position: isize) {
    if let Some((_, index)) = &mut *iterator.0.lock() {
        *index = position.max(0).unsigned_abs();
    }
}
