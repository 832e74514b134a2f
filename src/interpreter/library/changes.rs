//! What a run has assigned to the library's classes and modules.
//!
//! The changes are set aside while a module loads. So the module comes out as it would have before
//! the run, and no hook of the snippet's sees its classes before their patch is in place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use rustpython_vm::builtins::{PyDictRef, PyStr, PyStrInterned, PyStrRef, PyType, PyTypeRef};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::SetAttr;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::lifted::is_lifted;
use crate::interpreter::vm::ownership::is_library_class;
use crate::interpreter::vm::wrappers::slot_wrapper;
use crate::interpreter::world::host::Line;

#[derive(Clone)]
enum Owner {
    Class(PyTypeRef),
    /// A module's globals.
    Module(PyDictRef),
}

#[derive(Clone)]
struct Change {
    owner: Owner,
    name: &'static PyStrInterned,
    /// `None` if there was no such attribute.
    value: Option<PyObjectRef>,
}

#[derive(Default)]
struct Log {
    /// Each puts one attribute back as it first was.
    undo: Vec<Change>,
    /// Their owners and names, by id.
    noted: BTreeSet<(usize, usize)>,
}

thread_local! {
    static LOG: RefCell<Log> = RefCell::default();
    static ARE_SET_ASIDE: Cell<bool> = const { Cell::new(false) };
}

slot_wrapper!(set_on_class, one, |class: &PyObject, name: &Py<PyStr>, value: PySetterValue; vm| -> () {
    if let Some(class) = class.downcast_ref::<PyType>().filter(|class| is_library_class(class)) {
        note_attribute(class, name, vm);
    }
});

fn note_attribute(class: &Py<PyType>, name: &Py<PyStr>, vm: &VirtualMachine) {
    let name = vm.ctx.intern_str(name.as_wtf8());
    let setter = class.class().get_attr(name);
    // Such as `__name__`, which is not among the class's attributes.
    if setter.is_none_or(|it| it.class().slots().descr_set.load().is_none()) {
        let value = class.attributes().get(name);
        note(class.get_id(), Owner::Class(class.to_owned()), name, value);
    }
}

/// Goes before a run assigns to one of a module's `globals`, or deletes it.
pub fn note_global(globals: PyDictRef, name: PyStrRef, vm: &VirtualMachine) -> PyResult<()> {
    let name = vm.ctx.intern_str(name.as_wtf8());
    let value = globals.get_item_opt(name, vm)?;
    note(globals.get_id(), Owner::Module(globals), name, value);
    Ok(())
}

fn note(id: usize, owner: Owner, name: &'static PyStrInterned, value: Option<PyObjectRef>) {
    if Line::current().is_some()
        && !are_set_aside()
        && LOG.with_borrow_mut(|log| log.noted.insert((id, name.get_id())))
    {
        LOG.with_borrow_mut(|log| log.undo.push(Change { owner, name, value }));
    }
}

/// A module's members, and those that the run has replaced or deleted.
pub fn members_then_and_now(module: &PyObject) -> Vec<(PyObjectRef, PyObjectRef)> {
    let Some(globals) = module.dict() else {
        return Vec::new();
    };
    let mut members = globals.items_vec();
    for Change { owner, name, value } in LOG.with_borrow(|log| log.undo.clone()) {
        if matches!(owner, Owner::Module(owner) if owner.is(&globals)) {
            members.extend(value.map(|value| (name.to_object(), value)));
        }
    }
    members
}

/// No VM may be entered.
pub fn forget_all() {
    LOG.take();
}

/// Whether a module is loading in the midst of a run.
#[inline]
pub fn are_set_aside() -> bool {
    ARE_SET_ASIDE.get()
}

pub(super) fn set_aside(load: impl FnOnce() -> PyResult, vm: &VirtualMachine) -> PyResult {
    if Line::current().is_none() || is_lifted("loading") || ARE_SET_ASIDE.replace(true) {
        return load();
    }
    // Only then does RustPython send every call through the slots, where `guards::loading` sees it.
    let was_tracing = vm.use_tracing.replace(true);
    let (undo, mut redo) = (LOG.with_borrow(|log| log.undo.clone()), Vec::new());
    let undone = undo.iter().rev().try_for_each(|change| {
        redo.push(change.apply(vm)?);
        Ok(())
    });
    let loaded = undone.and_then(|()| load());
    let mut redone = Ok(());
    for change in redo.iter().rev() {
        redone = redone.and(change.apply(vm).map(drop));
    }
    vm.use_tracing.set(was_tracing);
    ARE_SET_ASIDE.set(false);
    redone.and(loaded)
}

impl Change {
    /// Gives the change that undoes this one.
    fn apply(&self, vm: &VirtualMachine) -> PyResult<Self> {
        let (owner, name) = (self.owner.clone(), self.name);
        let value = match &owner {
            Owner::Class(class) => class.attributes().get(name),
            Owner::Module(globals) => globals.get_item_opt(name, vm)?,
        };
        match (&owner, self.value.clone()) {
            (_, None) if value.is_none() => {}
            (Owner::Class(class), new) => {
                let new = new.map_or(PySetterValue::Delete, PySetterValue::Assign);
                <PyType as SetAttr>::setattro(class, name, new, vm)?;
            }
            (Owner::Module(globals), Some(new)) => globals.set_item(name, new, vm)?,
            (Owner::Module(globals), None) => globals.del_item(name, vm)?,
        }
        Ok(Self { owner, name, value })
    }
}
