//! Remembers how an attribute is reached, for each class that an operation has met.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::descriptor::{PyMemberDescriptor, PyMethodDescriptor};
use rustpython_vm::builtins::{PyStrInterned, PyType};
use rustpython_vm::function::{PyMethodDef, PyMethodFlags};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use super::classes::{inherits, version};
use super::natives::Natives;
use super::pins::Pins;
use crate::interpreter::executor::values::shortcut::Shortcut;

const MAX_CLASSES: usize = 12;

pub struct Attribute {
    pub name: &'static PyStrInterned,
    by_version: RefCell<Vec<(u32, Access)>>,
    /// The version that was last found to mean `Instance`, or else this pin.
    last: Cell<(u32, Option<usize>)>,
    after: Cell<usize>,
}

#[derive(Clone)]
pub enum Access {
    /// The class has nothing to say, so it is in the instance's dict or nowhere.
    Instance,
    /// Unless the instance's dict hides it, it is this function.
    Function(PyObjectRef),
    Pinned(usize),
    Native(&'static PyMethodDef, Option<Shortcut>),
    /// Unless the instance's dict hides it, it is some other attribute of the class.
    Shared,
    /// A descriptor that reads a field, and runs no other code.
    Field(PyObjectRef),
    Property,
    /// The owner is a class, and its metaclass has nothing to say.
    OfClass,
    Other,
}

impl Attribute {
    pub fn new(name: &'static PyStrInterned) -> Self {
        Self {
            name,
            by_version: RefCell::default(),
            last: Cell::default(),
            after: Cell::default(),
        }
    }

    #[inline(always)]
    pub fn access(&self, class: &Py<PyType>, study: impl FnOnce() -> Access) -> Access {
        let version = version(class);
        match self.last.get() {
            (known, pin) if known == version && version != 0 => {
                pin.map_or(Access::Instance, Access::Pinned)
            }
            _ => self.search(class, study),
        }
    }

    #[inline(never)]
    fn search(&self, class: &Py<PyType>, study: impl FnOnce() -> Access) -> Access {
        let version = version(class);
        let known = self.by_version.borrow();
        if let Some((_, access)) = known.iter().find(|(known, _)| *known == version) {
            match access {
                Access::Instance => self.last.set((version, None)),
                Access::Pinned(pin) => self.last.set((version, Some(*pin))),
                _ => {}
            }
            return access.clone();
        }
        drop(known);
        self.remember(class, study())
    }

    /// For `super`, whose answer also depends on the class that it starts after.
    pub fn access_after(
        &self,
        class: &Py<PyType>,
        after: &Py<PyType>,
        study: impl FnOnce() -> Access,
    ) -> Access {
        if self.after.replace(after.get_id()) != after.get_id() {
            self.by_version.take();
            self.last.take();
        }
        self.access(class, study)
    }

    #[cold]
    fn remember(&self, class: &Py<PyType>, access: Access) -> Access {
        let version = version(class);
        if version != 0 {
            let mut known = self.by_version.borrow_mut();
            let oldest = (known.len() == MAX_CLASSES).then(|| known.remove(0));
            known.push((version, access.clone()));
            drop(known);
            drop(oldest);
        }
        access
    }

    #[cold]
    pub fn for_reading(
        &self,
        class: &Py<PyType>,
        natives: &Natives,
        pins: &Pins,
        vm: &VirtualMachine,
    ) -> Access {
        let (names, types) = (&vm.ctx.names, &vm.ctx.types);
        let reads_like = |base| inherits(class, base, names.__getattribute__);
        let found = class.get_attr(self.name);
        if class.is_subtype(types.type_type) {
            let is_plain = found.is_none() && reads_like(types.type_type);
            return if is_plain {
                Access::OfClass
            } else {
                Access::Other
            };
        }
        // A native type can have a slot of its own, and no method to show for it.
        let slot = |class: &Py<PyType>| class.slots().getattro.load().map(|slot| slot as usize);
        if slot(class) != slot(types.object_type) && !class.is(types.module_type) {
            return Access::Other;
        }
        match found {
            None => Access::Instance,
            Some(found) if is_field(&found, vm) => Access::Field(found),
            Some(found) if found.class().is(types.property_type) => Access::Property,
            Some(found) => native_method(&found, class, natives)
                .or_else(|| function(found, pins, vm))
                .unwrap_or(Access::Shared),
        }
    }

    #[cold]
    pub fn for_writing(&self, class: &Py<PyType>, vm: &VirtualMachine) -> Access {
        let slot = |class: &Py<PyType>| class.slots().setattro.load().map(|slot| slot as usize);
        let found = class.get_attr(self.name);
        match found {
            _ if slot(class) != slot(vm.ctx.types.object_type) => Access::Other,
            None => Access::Instance,
            Some(found) if is_field(&found, vm) => Access::Field(found),
            Some(_) => Access::Shared,
        }
    }

    /// The `__init__` of a class whose instances need nothing else.
    #[cold]
    pub fn for_constructing(&self, class: &Py<PyType>, pins: &Pins, vm: &VirtualMachine) -> Access {
        let (names, object) = (&vm.ctx.names, vm.ctx.types.object_type);
        let new = |class: &Py<PyType>| class.slots().new.load().map(|slot| slot as usize);
        let abstract_methods = class.get_attr(names.__abstractmethods__);
        let is_concrete = |methods: PyObjectRef| {
            methods.class().is(vm.ctx.types.frozenset_type)
                && methods.length(vm).is_ok_and(|it| it == 0)
        };
        let is_plain = class.slots().flags.has_feature(PyTypeFlags::HEAPTYPE)
            && new(class) == new(object)
            && abstract_methods.is_none_or(is_concrete);
        let init = class.get_attr(self.name).filter(|_| is_plain);
        init.and_then(|init| function(init, pins, vm))
            .unwrap_or(Access::Other)
    }

    /// The method that `super(after, instance)` finds for an instance of `class`.
    #[cold]
    pub fn for_super(
        &self,
        class: &Py<PyType>,
        after: &PyObject,
        pins: &Pins,
        vm: &VirtualMachine,
    ) -> Access {
        // This gives the class a version.
        class.get_attr(self.name);
        let order = class.mro_collect();
        let mut later = order.iter().skip_while(|base| !base.is(after)).skip(1);
        let found = later.find_map(|base| base.get_direct_attr(self.name));
        found
            .and_then(|found| function(found, pins, vm))
            .unwrap_or(Access::Other)
    }
}

/// A name in `__slots__`, or a named tuple's. The guarded ones have been replaced by other kinds.
fn is_field(descriptor: &PyObject, vm: &VirtualMachine) -> bool {
    let class = descriptor.class();
    // An instance's dict is handed out only the general way, which `Fields` relies on.
    let member = descriptor.downcast_ref_if_exact::<PyMemberDescriptor>(vm);
    member.is_some_and(|member| member.common.name.as_str() != "__dict__")
        || class.heaptype_ext().is_none() && &*class.name() == "_tuplegetter"
}

fn native_method(found: &PyObject, class: &Py<PyType>, natives: &Natives) -> Option<Access> {
    let descriptor = found.downcast_ref::<PyMethodDescriptor>()?;
    let (method, owner) = (descriptor.method, descriptor.common.typ);
    let is_plain = !method
        .flags
        .intersects(PyMethodFlags::CLASS | PyMethodFlags::STATIC);
    // Only the methods of sealed types live for good.
    (is_plain && found.is_immortal() && class.is_subtype(owner)).then_some(())?;
    let is_native = owner.heaptype_ext().is_none();
    let shortcut = Shortcut::of_method(&owner.name(), method.name).filter(|_| is_native);
    shortcut.inspect(|shortcut| natives.note_method(*shortcut, method));
    Some(Access::Native(method, shortcut))
}

/// Only a function that holds nothing of note may be remembered, since it may leave its class.
fn function(found: PyObjectRef, pins: &Pins, vm: &VirtualMachine) -> Option<Access> {
    let may_keep = pins.may_keep(found.downcast_ref()?, vm);
    Some(match pins.add(&found, vm) {
        Some(pin) => Access::Pinned(pin),
        None if may_keep => Access::Function(found),
        None => Access::Shared,
    })
}
