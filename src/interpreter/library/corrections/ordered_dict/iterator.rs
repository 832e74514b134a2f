//! Iterates over an `OrderedDict` from either end.

use rustpython_vm::builtins::PyTupleRef;
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::protocol::PyIterReturn;
use rustpython_vm::{Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::OrderedDict;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::library::corrections::linked_map::End;
use crate::interpreter::library::loader::Library;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::engine_local::EngineLocal;

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Keys,
    Values,
    Items,
}

#[derive(Debug)]
pub struct OrderedDictIter {
    dict: PyRef<OrderedDict>,
    part: Part,
    start: End,
    /// How often the order had changed when the iteration began.
    changes: u64,
    next: PyMutex<Option<usize>>,
}

native_class!(
    OrderedDictIter,
    ClassBuilder::new("odict_iterator", define),
    holds | it | [&it.dict]
);

fn define(class: Members) {
    class.slots().iter.store(Some(|iterator, _| Ok(iterator)));
    class.slots().iternext.store(Some(|iterator, vm| {
        let item = iterator.try_downcast_ref::<OrderedDictIter>(vm)?.next(vm)?;
        Ok(item.map_or(PyIterReturn::StopIteration(None), PyIterReturn::Return))
    }));
    class.method("__reduce__", reduce);
}

impl OrderedDictIter {
    pub fn over(dict: &Py<OrderedDict>, part: Part, start: End) -> Self {
        let order = dict.order.lock();
        Self {
            dict: dict.to_owned(),
            part,
            start,
            changes: order.changes(),
            next: order.end(start).into(),
        }
    }

    pub fn next(&self, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
        checkpoint(vm)?;
        let Some(index) = self.next.lock().take() else {
            return Ok(None);
        };
        let order = self.dict.order.lock();
        if order.changes() != self.changes {
            drop(order);
            return Err(vm.new_runtime_error("OrderedDict mutated during iteration"));
        }
        let key = order.entries()[index].key.clone();
        *self.next.lock() = order.after(index, self.start);
        drop(order);
        Ok(Some(match self.part {
            Part::Keys => key,
            Part::Values => self.dict.value(&key, vm)?,
            Part::Items => vm.new_pyobj((key.clone(), self.dict.value(&key, vm)?)),
        }))
    }
}

impl OrderedDict {
    /// Raises `KeyError` if a method of `dict`, called directly, has removed the key but left it in
    /// the order.
    pub(super) fn value(&self, key: &PyObject, vm: &VirtualMachine) -> PyResult {
        let value = self.items.inner_getitem_opt(key, vm)?;
        value.ok_or_else(|| vm.new_key_error(key.to_owned()))
    }
}

fn reduce(iterator: &Py<OrderedDictIter>, vm: &VirtualMachine) -> PyResult<PyTupleRef> {
    let next = *iterator.next.lock();
    let copy = OrderedDictIter {
        dict: iterator.dict.clone(),
        part: iterator.part,
        start: iterator.start,
        changes: iterator.changes,
        next: next.into(),
    };
    let rest: Vec<_> = std::iter::from_fn(|| copy.next(vm).transpose()).collect::<PyResult<_>>()?;
    let iterate = Library::of(vm)?.native_builtins.get_item("iter", vm)?;
    Ok(vm.new_tuple((iterate, (rest,))))
}
