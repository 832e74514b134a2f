//! `collections.OrderedDict`. RustPython's searches from the start for each step of an iteration,
//! and keeps a record of every key that it has ever held.

#![allow(unsafe_code)]

mod iterator;
mod methods;
mod views;

use std::any::TypeId;
use std::sync::OnceLock;

use rustpython_vm::builtins::PyDict;
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::object::{MaybeTraverse, TraverseFn};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Context, PyObject, PyObjectRef, PyPayload};

use super::classes::ClassBuilder;
use super::linked_map::LinkedMap;
use crate::interpreter::vm::native_types::NativeType;

/// RustPython reads an instance as a `PyDict`, so that field must come first.
#[derive(Debug, Default)]
#[repr(C)]
pub struct OrderedDict {
    items: PyDict,
    order: PyMutex<LinkedMap<()>>,
}

/// This is what `#[pyclass(base = PyDict)]` would write.
impl PyPayload for OrderedDict {
    const PAYLOAD_TYPE_ID: TypeId = PyDict::PAYLOAD_TYPE_ID;

    // SAFETY: the chain of bases decides an object's layout, and only `methods::new` can make an
    // instance of a class that has ours in its chain: `dict.__new__` refuses another size.
    unsafe fn validate_downcastable_from(object: &PyObject) -> bool {
        let is_ours = |own: &NativeType| object.class().iter_base_chain().any(|it| it.is(*own));
        CLASS.get().is_some_and(is_ours)
    }

    fn class(_: &Context) -> NativeType {
        ClassBuilder::new("collections.OrderedDict", methods::define)
            .base(|context| context.types.dict_type)
            .flags(&[
                PyTypeFlags::BASETYPE,
                PyTypeFlags::HAS_DICT,
                PyTypeFlags::HAS_WEAKREF,
            ])
            .constructor(methods::new)
            .build::<Self>(&CLASS)
    }
}

static CLASS: OnceLock<NativeType> = OnceLock::new();

impl MaybeTraverse for OrderedDict {
    const HAS_TRAVERSE: bool = true;
    const HAS_CLEAR: bool = true;

    fn try_traverse(&self, visit: &mut TraverseFn<'_>) {
        self.items.try_traverse(visit);
        for entry in self.order.lock().entries() {
            visit(&entry.key);
        }
    }

    fn try_clear(&mut self, released: &mut Vec<PyObjectRef>) {
        self.items.try_clear(released);
        released.extend(
            self.order
                .get_mut()
                .clear()
                .into_iter()
                .map(|entry| entry.key),
        );
    }
}
