//! Finds garbage that RustPython's collector takes for live, since it cannot look into every object.

#![allow(unsafe_code)]

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustpython_vm::builtins::descriptor::PyMemberDescriptor;
use rustpython_vm::builtins::{PyDict, PyList, PySet, PyTuple, PyType};
use rustpython_vm::gc_state::gc_state;
use rustpython_vm::vm::PyGlobalState;
use rustpython_vm::{AsObject, Context, PyObject, PyObjectRef, VirtualMachine};

use crate::interpreter::vm::descriptors;
use crate::interpreter::vm::ownership::{bound_object, is_mutable_class};

/// Attributes that each stand for exactly one reference which the collector does not see.
const HIDDEN_REFERENCES: &[(&str, &[&str])] = &[
    ("method-wrapper", &["__self__"]),
    ("GenericAlias", &["__origin__", "__args__"]),
];
const DICT_VIEWS: &[&str] = &["dict_keys", "dict_values", "dict_items"];

/// Keeps objects from moving in and out of the frozen list while they are listed.
static LISTS: Mutex<()> = Mutex::new(());

fn hold_lists() -> MutexGuard<'static, ()> {
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Exempts all that this interpreter has made so far from collections.
pub fn freeze(interpreter: &PyGlobalState) {
    let _lists = hold_lists();
    interpreter.gc.freeze();
}

pub fn unfreeze(interpreter: &PyGlobalState) {
    let _lists = hold_lists();
    interpreter.gc.unfreeze();
}

/// The objects that this interpreter has made and the collector tracks, but for the frozen ones.
pub fn unfrozen(interpreter: &PyGlobalState) -> Vec<PyObjectRef> {
    const NO_OWNER: u16 = 0;
    let lists = hold_lists();
    let own = (0..=2).flat_map(|generation| interpreter.gc.get_objects(Some(generation)));
    let mut objects: Vec<_> = own.collect();
    // That also lists what any thread has made outside a VM, such as another engine's first modules.
    let others: Vec<_> = (0..=2)
        .flat_map(|generation| gc_state().get_objects(Some(generation), NO_OWNER))
        .collect();
    drop(lists);
    let others: HashSet<_> = others.iter().map(AsObject::get_id).collect();
    objects.retain(|object| !others.contains(&object.get_id()));
    objects
}

/// The objects that nothing refers to but each other.
pub fn unreachable(vm: &VirtualMachine) -> Vec<PyObjectRef> {
    let mut objects = unfrozen(&vm.state);
    let mut indices: HashMap<_, _> = objects.iter().map(AsObject::get_id).zip(0..).collect();
    // The references from these objects to each, and the one in `objects`.
    let mut known = vec![1; objects.len()];
    let mut next = 0;
    while let Some(object) = objects.get(next) {
        next += 1;
        for referent in all_referents(object, vm) {
            if let Some(&index) = indices.get(&referent.get_id()) {
                known[index] += 1;
            } else if !referent.is_gc_tracked() && !all_referents(&referent, vm).is_empty() {
                indices.insert(referent.get_id(), objects.len());
                objects.push(referent);
                known.push(2);
            }
        }
    }
    let is_held = |index: &usize| objects[*index].strong_count() != known[*index];
    let mut pending: Vec<_> = (0..objects.len()).filter(is_held).collect();
    while let Some(index) = pending.pop() {
        if indices.remove(&objects[index].get_id()).is_some() {
            let referents = all_referents(&objects[index], vm);
            pending.extend(referents.iter().filter_map(|it| indices.get(&it.get_id())));
        }
    }
    objects.retain(|object| indices.contains_key(&object.get_id()));
    objects
}

fn all_referents(object: &PyObject, vm: &VirtualMachine) -> Vec<PyObjectRef> {
    let mut referents = object.gc_get_referents();
    let class = object.class();
    let read = |name: &str| {
        let descriptor = class.get_attr(vm.ctx.intern_str(name))?;
        descriptors::read(&descriptor, object, vm).ok()
    };
    if class.heaptype_ext().is_some() {
        // Its attributes could be a snippet's code.
    } else if class.is(vm.ctx.types.builtin_function_or_method_type) && referents.is_empty() {
        referents.extend(bound_object(object, vm));
    } else if let Some(slot) = object.downcast_ref::<PyMemberDescriptor>() {
        referents.push(slot.common.typ.clone().into());
    } else if DICT_VIEWS.contains(&&*class.name()) {
        referents.extend(
            read("mapping")
                .iter()
                .flat_map(|proxy| proxy.gc_get_referents()),
        );
    } else if let Some((_, names)) = HIDDEN_REFERENCES
        .iter()
        .find(|(name, _)| *name == &*class.name())
    {
        referents.extend(names.iter().filter_map(|name| read(name)));
    }
    referents
}

/// Takes out of `objects` all that `roots` lead to.
pub fn drop_reachable(objects: &mut Vec<PyObjectRef>, mut roots: Vec<PyObjectRef>) {
    let mut seen = HashSet::new();
    while let Some(object) = roots.pop() {
        if seen.insert(object.get_id()) {
            roots.extend(object.gc_get_referents());
        }
    }
    objects.retain(|object| !seen.contains(&object.get_id()));
}

/// Makes each object let go of what it holds, which breaks every cycle among them. Nothing may ever
/// use them again, and no VM may be entered.
pub fn empty_all(garbage: Vec<PyObjectRef>) {
    for object in &garbage {
        drop(object.gc_clear_weakrefs_collect_callbacks());
    }
    for object in &garbage {
        if let Some(class) = object.downcast_ref::<PyType>() {
            if is_mutable_class(object) {
                class.modified();
                class
                    .attributes()
                    .as_dict()
                    .inspect(|members| members.clear());
            }
        } else if !empty_container(object)
            && object.gc_has_clear()
            && !object.downcastable::<PyTuple>()
        {
            // SAFETY: RustPython's collector does the same to its garbage, and this thread holds
            // no borrow of the object.
            drop(unsafe { object.gc_clear() });
        }
    }
}

/// Native code can keep one of these where we cannot see it, so each stays fit for use.
fn empty_container(object: &PyObject) -> bool {
    if object.class().heaptype_ext().is_some() {
        return false;
    } else if let Some(dict) = object
        .downcast_ref::<PyDict>()
        .filter(|dict| dict.class().is(Context::genesis().types.dict_type))
    {
        dict.clear();
    } else if let Some(list) = object.downcast_ref::<PyList>() {
        drop(std::mem::take(&mut *list.borrow_vec_mut()));
    } else if let Some(set) = object.downcast_ref::<PySet>() {
        set.clear();
    } else {
        return false;
    }
    true
}
