//! Puts a checkpoint into native code that loops or recurses without running an instruction.
//!
//! Such code reaches the next object through a slot of its type. A checkpoint in the slot stops an
//! endless loop, and turns deep nesting into `RecursionError`.

use rustpython_vm::builtins::{PyStr, PyType};
use rustpython_vm::common::hash::PyHash;
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue, PySetterValue};
use rustpython_vm::protocol::{PyIterReturn, PyMapping, PySequence};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{Context, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::stack;
use super::stop::checkpoint;
use crate::interpreter::native_types::{Rewired, slot_wrapper};

/// Types whose `repr`, `hash` or comparison visits their parts. Shared parts make that exponential.
const CONTAINERS: &[&str] = &[
    "tuple",
    "list",
    "dict",
    "set",
    "frozenset",
    "slice",
    "deque",
    "defaultdict",
    "OrderedDict",
    "SimpleNamespace",
    "GenericAlias",
    "Union",
    "mappingproxy",
    "method",
    "partial",
    "cell",
    "staticmethod",
    "classmethod",
    "repeat",
    "itemgetter",
    "methodcaller",
];

/// Types that pass a call on to an object that they hold.
const CALL_RELAYS: &[&str] = &[
    "method",
    "method-wrapper",
    "wrapper_descriptor",
    "partial",
    "staticmethod",
    "GenericAlias",
    "_lru_cache_wrapper",
    "methodcaller",
    "attrgetter",
    "itemgetter",
    "KeyWrapper",
    "type",
    "builtin_function_or_method",
    "method_descriptor",
];

/// Types that pass attribute access on to an object that they hold.
const ATTRIBUTE_RELAYS: &[&str] = &["method", "GenericAlias"];
const DESCRIPTOR_RELAYS: &[&str] = &["property", "classmethod"];
/// Types that pass subscripts, `len`, `in` and `iter` on to an object that they hold.
const MAPPING_RELAYS: &[&str] = &["mappingproxy"];

macro_rules! checked {
    ($name:ident, $capacity:tt, ($($argument:ident: $type:ty),*) -> $output:ty) => {
        slot_wrapper!($name, $capacity, |$($argument: $type),*; vm| -> $output { checkpoint(vm)? });
    };
}

checked!(next, many, (object: &PyObject) -> PyIterReturn);
checked!(text, few, (object: &PyObject) -> PyRef<PyStr>);
checked!(error_text, few, (object: &PyObject) -> PyRef<PyStr>);
checked!(hash, few, (object: &PyObject) -> PyHash);
checked!(compare, few, (object: &PyObject, other: &PyObject, op: PyComparisonOp) -> Either<PyObjectRef, PyComparisonValue>);
checked!(call, few, (object: &PyObject, arguments: FuncArgs) -> PyObjectRef);
checked!(vectorcall, few, (object: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>) -> PyObjectRef);
checked!(attribute, few, (object: &PyObject, name: &Py<PyStr>) -> PyObjectRef);
checked!(get, few, (object: &PyObject, instance: Option<&PyObject>, class: Option<&PyObject>) -> PyObjectRef);
checked!(set, few, (object: &PyObject, instance: PyObjectRef, value: PySetterValue) -> ());
checked!(iterate, few, (object: PyObjectRef) -> PyObjectRef);
checked!(subscript, few, (mapping: PyMapping<'_>, key: &PyObject) -> PyObjectRef);
checked!(length, few, (sequence: PySequence<'_>) -> usize);
checked!(contains, few, (sequence: PySequence<'_>, item: &PyObject) -> bool);

// Any native getter may read the same attribute of an object that its owner holds. RustPython
// counts on many of them never to fail, so this one raises only where nothing else has.
slot_wrapper!(native_get, few, |object: &PyObject, instance: Option<&PyObject>, class: Option<&PyObject>; vm| -> PyObjectRef {
    stack::check_last(vm)?
});

pub(in crate::interpreter) fn install(class: &Py<PyType>, name: &str, rewired: &mut Rewired) {
    let slots = class.slots();
    rewired.note(
        &["__next__"],
        slots.iternext.swap(next::wrap(slots.iternext.load())),
    );
    if CONTAINERS.contains(&name) {
        rewired.note(
            &["__repr__"],
            slots.repr.swap(text::wrap(slots.repr.load())),
        );
        // RustPython knows an unhashable type by its slot's address.
        if class
            .attributes
            .get(Context::genesis().names.__hash__)
            .is_some_and(|hash| hash.is_callable())
        {
            rewired.note(
                &["__hash__"],
                slots.hash.swap(hash::wrap(slots.hash.load())),
            );
        }
        let comparisons = &["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"];
        rewired.note(
            comparisons,
            slots
                .richcompare
                .swap(compare::wrap(slots.richcompare.load())),
        );
    }
    if class.is_subtype(Context::genesis().exceptions.base_exception_type) {
        rewired.note(
            &["__repr__"],
            slots.repr.swap(error_text::wrap(slots.repr.load())),
        );
        rewired.note(
            &["__str__"],
            slots.str.swap(error_text::wrap(slots.str.load())),
        );
    }
    if CALL_RELAYS.contains(&name) {
        rewired.note(
            &["__call__"],
            slots.call.swap(call::wrap(slots.call.load())),
        );
        slots
            .vectorcall
            .store(vectorcall::wrap(slots.vectorcall.load()));
    }
    if ATTRIBUTE_RELAYS.contains(&name) {
        rewired.note(
            &["__getattribute__"],
            slots.getattro.swap(attribute::wrap(slots.getattro.load())),
        );
    }
    if DESCRIPTOR_RELAYS.contains(&name) {
        rewired.note(
            &["__get__"],
            slots.descr_get.swap(get::wrap(slots.descr_get.load())),
        );
        rewired.note(
            &["__set__", "__delete__"],
            slots.descr_set.swap(set::wrap(slots.descr_set.load())),
        );
    }
    if name == "getset_descriptor" {
        slots
            .descr_get
            .store(native_get::wrap(slots.descr_get.load()));
    }
    if MAPPING_RELAYS.contains(&name) {
        let (mapping, sequence) = (&slots.as_mapping, &slots.as_sequence);
        slots.iter.store(iterate::wrap(slots.iter.load()));
        mapping
            .subscript
            .store(subscript::wrap(mapping.subscript.load()));
        sequence.length.store(length::wrap(sequence.length.load()));
        sequence
            .contains
            .store(contains::wrap(sequence.contains.load()));
    }
}
