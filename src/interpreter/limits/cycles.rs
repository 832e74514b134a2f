//! Finds garbage that RustPython's collector takes for live, because it cannot traverse every type.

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

/// For each type, the attributes that each hold exactly one reference that the collector misses.
const HIDDEN_REFERENCES: &[(&str, &[&str])] = &[
    ("method-wrapper", &["__self__"]),
    ("GenericAlias", &["__origin__", "__args__"]),
];
const DICT_VIEWS: &[&str] = &["dict_keys", "dict_values", "dict_items"];

/// Keeps objects from being frozen or unfrozen while `unfrozen` lists them.
static LISTS: Mutex<()> = Mutex::new(());

fn hold_lists() -> MutexGuard<'static, ()> {
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Exempts every object that this interpreter has made so far from collections.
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
    // `get_objects` also lists objects that any thread made outside a VM, such as another engine's
    // first modules. Leave those out.
    let others: Vec<_> = (0..=2)
        .flat_map(|generation| gc_state().get_objects(Some(generation), NO_OWNER))
        .collect();
    drop(lists);
    let others: HashSet<_> = others.iter().map(AsObject::get_id).collect();
    objects.retain(|object| !others.contains(&object.get_id()));
    objects
}

/// The objects that are referred to only by each other.
pub fn unreachable(vm: &VirtualMachine) -> Vec<PyObjectRef> {
    let mut objects = unfrozen(&vm.state);
    let mut indices: HashMap<_, _> = objects.iter().map(AsObject::get_id).zip(0..).collect();
    // For each object, the references to it that are accounted for: those from the other objects,
    // and the one in `objects`.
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
        // Reading an attribute of a class defined in Python could run a snippet's code.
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

/// Removes from `objects` each one that is reachable from `roots`.
pub fn drop_reachable(objects: &mut Vec<PyObjectRef>, mut roots: Vec<PyObjectRef>) {
    let mut seen = HashSet::new();
    while let Some(object) = roots.pop() {
        if seen.insert(object.get_id()) {
            roots.extend(object.gc_get_referents());
        }
    }
    objects.retain(|object| !seen.contains(&object.get_id()));
}

/// Clears each object's references, which breaks every cycle among them. Nothing may use the
/// objects again, and no VM may be entered.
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

/// Empties a plain dict, list or set, and returns whether `object` is one. Native code may hold one
/// unseen, so it must stay usable, which `gc_clear` does not promise.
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
