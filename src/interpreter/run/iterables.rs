//! What a host function gets as a list or as text, though a run's result would show only its `repr`.

use rustpython_vm::builtins::PyCoroutine;
use rustpython_vm::protocol::PyIter;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

/// By name, so that no module is loaded. The Docker runner has this list too.
const COLLECTIONS: [&str; 11] = [
    "range",
    "deque",
    "dict_keys",
    "dict_values",
    "dict_items",
    "odict_keys",
    "odict_values",
    "odict_items",
    "KeysView",
    "ValuesView",
    "ItemsView",
];

pub enum Simpler {
    Items(PyIter),
    Path(PyObjectRef),
}

pub fn simpler(object: &PyObject, vm: &VirtualMachine) -> PyResult<Option<Simpler>> {
    let class = object.class();
    let is_collection = || {
        let mut bases = class.mro_collect().into_iter();
        bases.any(|base| COLLECTIONS.contains(&&*base.name()))
    };
    Ok(if object.downcastable::<PyCoroutine>() {
        return Err(vm.new_type_error("an argument is a coroutine; await it first"));
    } else if class.has_attr(vm.ctx.intern_str("__fspath__")) {
        Some(Simpler::Path(vm.call_method(object, "__fspath__", ())?))
    } else if class.has_attr(vm.ctx.names.__next__) || is_collection() {
        Some(Simpler::Items(object.get_iter(vm)?))
    } else {
        None
    })
}
