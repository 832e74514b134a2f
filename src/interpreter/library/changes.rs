//! Records what a run assigns to the library's classes and modules.
//!
//! The changes are *suspended* while a module loads: undone before, and redone after. So the module
//! comes out as it would have before the run, and no hook of the snippet's sees its classes before
//! their patch is in place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use rustpython_vm::builtins::{PyDictRef, PyStr, PyStrInterned, PyStrRef, PyType, PyTypeRef};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::SetAttr;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::environment::host::HostConnection;
use crate::interpreter::vm::disabled_guard::is_guard_disabled;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::ownership::is_library_class;
use crate::interpreter::vm::wrappers::slot_wrapper;
use crate::interpreter::vm::{descriptors, text};

#[derive(Clone)]
enum Owner {
    Class(PyTypeRef),
    /// A class, and the descriptor of its `__class__` or `__bases__`.
    Inheritance(PyObjectRef, PyObjectRef),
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
    /// For each changed attribute, the change that restores its first value.
    undo: Vec<Change>,
    /// The ids of the owner and the name of each entry in `undo`.
    recorded: BTreeSet<(usize, usize)>,
}

thread_local! {
    static LOG: RefCell<Log> = RefCell::default();
    static ARE_SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

slot_wrapper!(set_on_class, one, |class: &PyObject, name: &Py<PyStr>, value: PySetterValue; vm| -> () {
    if let Some(class) = class.downcast_ref::<PyType>().filter(|class| is_library_class(class)) {
        record_attribute(class, name, vm);
    }
});

slot_wrapper!(set_native, few, |setter: &PyObject, class: PyObjectRef, value: PySetterValue; vm| -> () {
    if class.downcast_ref().is_some_and(is_library_class) {
        record_inheritance(setter, &class, vm)?;
    }
});

/// Records a change of `__class__` or `__bases__`: another metaclass or base could bring hooks of
/// its own.
fn record_inheritance(setter: &PyObject, class: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    let name = text::of(&*setter.get_attr("__name__", vm)?).unwrap_or_default();
    if name == "__class__" || name == "__bases__" {
        let name = vm.ctx.intern_str(name);
        let value = descriptors::read(setter, class, vm)?;
        let owner = Owner::Inheritance(class.to_owned(), setter.to_owned());
        record(class.get_id(), owner, name, Some(value));
    }
    Ok(())
}

fn record_attribute(class: &Py<PyType>, name: &Py<PyStr>, vm: &VirtualMachine) {
    let name = vm.ctx.intern_str(name.as_wtf8());
    let setter = class.class().get_attr(name);
    // Skip a name that the metaclass has a setter for, such as `__name__`: it is not in the class's
    // dict.
    if setter.is_none_or(|it| it.class().slots().descr_set.load().is_none()) {
        let value = class.attributes().get(name);
        record(class.get_id(), Owner::Class(class.to_owned()), name, value);
    }
}

/// Records the value of `globals[name]`. Call it before a run assigns or deletes that entry. It
/// also works on an instance's dict.
pub fn record_global(globals: PyDictRef, name: PyStrRef, vm: &VirtualMachine) -> PyResult<()> {
    let name = vm.ctx.intern_str(name.as_wtf8());
    let value = globals.get_item_opt(name, vm)?;
    record(globals.get_id(), Owner::Module(globals), name, value);
    Ok(())
}

fn record(id: usize, owner: Owner, name: &'static PyStrInterned, value: Option<PyObjectRef>) {
    if HostConnection::current().is_some()
        && !are_suspended()
        && LOG.with_borrow_mut(|log| log.recorded.insert((id, name.get_id())))
    {
        LOG.with_borrow_mut(|log| log.undo.push(Change { owner, name, value }));
    }
}

/// A module's members, and the original values of those that the run has replaced or deleted.
pub fn current_and_original_members(module: &PyObject) -> Vec<(PyObjectRef, PyObjectRef)> {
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

/// Drops the recorded changes. No VM may be entered.
pub fn forget_all() {
    LOG.take();
}

/// Runs `work` with [`are_suspended`] set but nothing undone. This is for the reset, during which
/// no code of the snippet's may run either.
pub fn as_if_suspended<T>(work: impl FnOnce() -> T) -> T {
    let were_suspended = ARE_SUSPENDED.replace(true);
    let result = work();
    ARE_SUSPENDED.set(were_suspended);
    result
}

/// Whether a module is loading during a run, or the library is being reset.
#[inline]
pub fn are_suspended() -> bool {
    ARE_SUSPENDED.get()
}

pub(super) fn suspend_during(load: impl FnOnce() -> PyResult, vm: &VirtualMachine) -> PyResult {
    if HostConnection::current().is_none()
        || is_guard_disabled("loading")
        || ARE_SUSPENDED.replace(true)
    {
        return load();
    }
    // While tracing, RustPython sends every call through the slots, where `guards::loading` sees
    // it.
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
    ARE_SUSPENDED.set(false);
    redone.and(loaded)
}

impl Change {
    /// Makes this change, and returns the change that undoes it.
    fn apply(&self, vm: &VirtualMachine) -> PyResult<Self> {
        let (owner, name) = (self.owner.clone(), self.name);
        let value = match &owner {
            Owner::Class(class) => class.attributes().get(name),
            Owner::Inheritance(class, setter) => Some(descriptors::read(setter, class, vm)?),
            Owner::Module(globals) => globals.get_item_opt(name, vm)?,
        };
        let (new, id) = (self.value.clone(), |it: &Option<PyObjectRef>| {
            it.as_ref().map(AsObject::get_id)
        });
        match (
            &owner,
            new.map_or(PySetterValue::Delete, PySetterValue::Assign),
        ) {
            // Nothing to do: the run restored the value itself, or its assignment failed.
            _ if id(&value) == id(&self.value) => {}
            (Owner::Class(class), new) => <PyType as SetAttr>::setattro(class, name, new, vm)?,
            (Owner::Inheritance(class, setter), new) => {
                descriptors::write(setter, class.clone(), new, vm)?
            }
            (Owner::Module(globals), PySetterValue::Assign(new)) => {
                globals.set_item(name, new, vm)?
            }
            (Owner::Module(globals), PySetterValue::Delete) => globals.del_item(name, vm)?,
        }
        Ok(Self { owner, name, value })
    }
}
