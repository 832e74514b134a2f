//! RustPython's native types, which every interpreter in the process shares.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use rustpython_vm::builtins::{PyGetSet, PyStr, PyStrInterned, PyType, PyTypeRef};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Context, Py, PyObjectRef, PyPayload, PyResult, VirtualMachine};

pub type NativeType = &'static Py<PyType>;

/// Every native type that has its overrides and is immutable, and the ids of those types.
static SEALED: Mutex<(Vec<NativeType>, BTreeSet<usize>)> =
    Mutex::new((Vec::new(), BTreeSet::new()));

/// Calls `apply_overrides` on each native type that has appeared since the last call, and then
/// makes the type immutable. RustPython creates most types on first import.
pub fn seal_new(mut apply_overrides: impl FnMut(NativeType), vm: &VirtualMachine) {
    let _lock = super::type_lock::acquire();
    let (sealed, seen) = &mut *SEALED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut seal = |class: PyTypeRef| {
        let class: NativeType = Box::leak(Box::new(class));
        apply_overrides(class);
        pin_module_name(class, vm);
        class.slots().flags.insert(PyTypeFlags::IMMUTABLETYPE);
        // Every thread uses these attributes, and would otherwise contend for their reference
        // counts.
        for (_, attribute) in class.attributes().entries() {
            attribute.make_immortal();
        }
        class
    };
    if seen.insert(vm.ctx.types.object_type.get_id()) {
        sealed.push(seal(vm.ctx.types.object_type.to_owned()));
    }
    let mut next = 0;
    while let Some(&base) = sealed.get(next) {
        next += 1;
        for class in subclasses(base) {
            if class.heaptype_ext().is_none() && seen.insert(class.get_id()) {
                sealed.push(seal(class));
            }
        }
    }
}

/// Makes `__module__` an accessor. Otherwise each interpreter that imports a native module sets it
/// again, which gives the class a new version tag and can make a lookup on another thread fail.
fn pin_module_name(class: NativeType, vm: &VirtualMachine) {
    let key = vm.ctx.names.__module__;
    // RustPython reads `__module__` of these classes directly, and needs a string there.
    let needs_text = class.slots().flags.has_feature(PyTypeFlags::HEAPTYPE)
        || class.is_subtype(vm.ctx.types.tuple_type);
    let name = class.attributes().get(key);
    let Some(name) = name.filter(|name| name.downcastable::<PyStr>() && !needs_text) else {
        return;
    };
    // An instance may have its own `__module__`, as `functools.wraps` gives it.
    let get = move |owner: PyObjectRef, vm: &VirtualMachine| -> PyResult {
        let own = owner.dict().map(|own| own.get_item_opt(key, vm));
        Ok(own.transpose()?.flatten().unwrap_or_else(|| name.clone()))
    };
    let set = move |owner: PyObjectRef, value: PySetterValue, vm: &VirtualMachine| match (
        owner.dict(),
        value,
    ) {
        (Some(own), PySetterValue::Assign(value)) => own.set_item(key, value, vm),
        (Some(own), PySetterValue::Delete) if own.contains_key(key, vm) => own.del_item(key, vm),
        _ => Err(vm.new_attribute_error("attribute '__module__' is read-only")),
    };
    let accessor = PyGetSet::new("__module__", class, &vm.ctx);
    class.set_attr(key, accessor.with_get(get).with_set(set).into_pyobject(vm));
}

pub fn sealed() -> Vec<NativeType> {
    SEALED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .0
        .clone()
}

pub fn subclasses(class: &Py<PyType>) -> Vec<PyTypeRef> {
    let links = class.subclasses.read().clone();
    links
        .iter()
        .filter_map(|link| link.upgrade()?.downcast().ok())
        .collect()
}

/// Each class that a snippet makes leaves a weak reference in its bases' lists of subclasses, which
/// RustPython never removes.
pub fn forget_dead_subclasses() {
    for class in sealed() {
        class
            .subclasses
            .write()
            .retain(|link| link.upgrade().is_some());
    }
}

/// Recreates the special methods of replaced slots. A method such as `list.__mul__` keeps its own
/// copy of the old slot function, and subclasses fill their slots from it.
pub fn refresh_methods(class: NativeType, methods: &[&str], vm: &VirtualMachine) {
    let is_final = !class.slots().flags.has_feature(PyTypeFlags::BASETYPE);
    // No subclass can copy the old slot, and a native loop over `iterator.__next__` goes through
    // another iterator, which has its own checkpoint.
    if is_final && methods == ["__next__"] {
        return;
    }
    let attributes = class.attributes();
    let is_copy = |name: &&'static PyStrInterned| {
        attributes
            .get(name)
            .is_some_and(|old| old.class().is(vm.ctx.types.wrapper_descriptor_type))
    };
    let names = methods.iter().map(|method| vm.ctx.intern_str(*method));
    let copies: Vec<_> = names.filter(is_copy).collect();
    if copies.is_empty() {
        return;
    }
    let own: HashSet<usize> = attributes
        .interned_names(&vm.ctx)
        .iter()
        .map(|name| name.get_id())
        .collect();
    copies
        .into_iter()
        .for_each(|name| drop(attributes.remove(name)));
    rustpython_vm::class::add_operators(class, Context::genesis(), &[]);
    // `add_operators` also added methods for inherited slots. Under multiple inheritance they would
    // hide those of a later base.
    for name in attributes.interned_names(&vm.ctx) {
        if !own.contains(&name.get_id()) {
            attributes.remove(name);
        }
    }
    class.modified();
}
