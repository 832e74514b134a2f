//! An inline cache: each operation on an attribute remembers, for each class that it has met, how
//! the attribute is reached.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::descriptor::{PyMemberDescriptor, PyMethodDescriptor};
use rustpython_vm::builtins::{PyFrozenSet, PyStrInterned, PyType};
use rustpython_vm::function::{PyMethodDef, PyMethodFlags};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef};

use super::builtin_registry::BuiltinRegistry;
use super::retained::RetainedFunctions;
use crate::interpreter::executor::classes::{inherits, version};
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;

const MAX_CLASSES: usize = 12;

pub struct AttributeCache {
    pub name: &'static PyStrInterned,
    /// By the class's version, oldest first.
    by_version: RefCell<Vec<(u32, Access)>>,
    /// The quickest case: the last version that meant `Retained` with this index, or else
    /// `Instance`.
    last: Cell<(u32, Option<usize>)>,
    /// For `super`: the address of the class that the search starts after.
    after: Cell<usize>,
}

/// How an attribute is reached on the instances of one class.
#[derive(Clone)]
pub enum Access {
    /// The class has no such attribute, so it is in the instance's dict or nowhere.
    Instance,
    /// This Python function, unless the instance's dict hides it.
    Function(PyObjectRef),
    /// The same, by its index in `RetainedFunctions`.
    Retained(usize),
    /// The same, for a native method.
    Native(&'static PyMethodDef, Option<KnownBuiltin>),
    /// Some other attribute of the class, which is looked up each time. The instance's dict may
    /// hide it.
    Shared,
    /// A native descriptor that reads or writes a field, and runs no other code.
    Field(PyObjectRef),
    Property,
    /// The owner is itself a class, and its metaclass has no such attribute.
    OfClass,
    /// Only the slow path will do.
    Other,
}

impl AttributeCache {
    pub fn new(name: &'static PyStrInterned) -> Self {
        Self {
            name,
            by_version: RefCell::default(),
            last: Cell::default(),
            after: Cell::default(),
        }
    }

    /// The cached access for this class. On a miss, `resolve` works it out.
    #[inline(always)]
    pub fn access(&self, class: &Py<PyType>, resolve: impl FnOnce() -> Access) -> Access {
        let version = version(class);
        match self.last.get() {
            (known, index) if known == version && version != 0 => {
                index.map_or(Access::Instance, Access::Retained)
            }
            _ => self.search(class, resolve),
        }
    }

    #[inline(never)]
    fn search(&self, class: &Py<PyType>, resolve: impl FnOnce() -> Access) -> Access {
        let version = version(class);
        let known = self.by_version.borrow();
        if let Some((_, access)) = known.iter().find(|(known, _)| *known == version) {
            match access {
                Access::Instance => self.last.set((version, None)),
                Access::Retained(index) => self.last.set((version, Some(*index))),
                _ => {}
            }
            return access.clone();
        }
        drop(known);
        self.remember(class, resolve())
    }

    /// For `super`, whose answer also depends on the class that it starts after.
    pub fn access_after(
        &self,
        class: &Py<PyType>,
        after: &Py<PyType>,
        resolve: impl FnOnce() -> Access,
    ) -> Access {
        if self.after.replace(after.get_id()) != after.get_id() {
            self.by_version.take();
            self.last.take();
        }
        self.access(class, resolve)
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
        registry: &BuiltinRegistry,
        retained: &RetainedFunctions,
        vm: RestrictedVm<'_>,
    ) -> Access {
        let (names, types) = (&vm.ctx().names, &vm.ctx().types);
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
        // Compare slots, since a native type can override one and have no `__getattribute__`.
        let slot = |class: &Py<PyType>| class.slots().getattro.load().map(|slot| slot as usize);
        if slot(class) != slot(types.object_type) && !class.is(types.module_type) {
            return Access::Other;
        }
        match found {
            None => Access::Instance,
            Some(found) if is_field(&found, vm) => Access::Field(found),
            Some(found) if found.class().is(types.property_type) => Access::Property,
            Some(found) => native_method(&found, class, registry)
                .or_else(|| function(found, retained, vm))
                .unwrap_or(Access::Shared),
        }
    }

    #[cold]
    pub fn for_writing(&self, class: &Py<PyType>, vm: RestrictedVm<'_>) -> Access {
        let slot = |class: &Py<PyType>| class.slots().setattro.load().map(|slot| slot as usize);
        let found = class.get_attr(self.name);
        match found {
            _ if slot(class) != slot(vm.ctx().types.object_type) => Access::Other,
            None => Access::Instance,
            Some(found) if is_field(&found, vm) => Access::Field(found),
            Some(_) => Access::Shared,
        }
    }

    /// The `__init__` of a class that has no `__new__` of its own and no abstract method.
    #[cold]
    pub fn for_constructing(
        &self,
        class: &Py<PyType>,
        retained: &RetainedFunctions,
        vm: RestrictedVm<'_>,
    ) -> Access {
        let (names, object) = (&vm.ctx().names, vm.ctx().types.object_type);
        let new = |class: &Py<PyType>| class.slots().new.load().map(|slot| slot as usize);
        let abstract_methods = class.get_attr(names.__abstractmethods__);
        let is_concrete = |methods: PyObjectRef| {
            methods
                .exact::<PyFrozenSet>(vm)
                .is_some_and(|it| it.elements().is_empty())
        };
        let is_plain = class.slots().flags.has_feature(PyTypeFlags::HEAPTYPE)
            && new(class) == new(object)
            && abstract_methods.is_none_or(is_concrete);
        let init = class.get_attr(self.name).filter(|_| is_plain);
        init.and_then(|init| function(init, retained, vm))
            .unwrap_or(Access::Other)
    }

    /// The method that `super(after, instance)` finds for an instance of `class`.
    #[cold]
    pub fn for_super(
        &self,
        class: &Py<PyType>,
        after: &PyObject,
        retained: &RetainedFunctions,
        vm: RestrictedVm<'_>,
    ) -> Access {
        // A lookup gives the class a version, without which nothing is cached.
        class.get_attr(self.name);
        let order = class.mro_collect();
        let mut later = order.iter().skip_while(|base| !base.is(after)).skip(1);
        let found = later.find_map(|base| base.get_direct_attr(self.name));
        found
            .and_then(|found| function(found, retained, vm))
            .unwrap_or(Access::Other)
    }
}

/// Whether it is the descriptor of a name in `__slots__`, or of a named tuple's field. Guarded
/// attributes never match, since their descriptors have been replaced.
fn is_field(descriptor: &PyObject, vm: RestrictedVm<'_>) -> bool {
    let class = descriptor.class();
    // `InstanceCache` relies on `__dict__` being read only on the slow path, after a write-back.
    let member = descriptor.exact::<PyMemberDescriptor>(vm);
    member.is_some_and(|member| member.common.name.as_str() != "__dict__")
        || class.heaptype_ext().is_none() && &*class.name() == "_tuplegetter"
}

fn native_method(
    found: &PyObject,
    class: &Py<PyType>,
    registry: &BuiltinRegistry,
) -> Option<Access> {
    let descriptor = found.downcast_ref::<PyMethodDescriptor>()?;
    let (method, owner) = (descriptor.method, descriptor.common.typ);
    let is_plain = !method
        .flags
        .intersects(PyMethodFlags::CLASS | PyMethodFlags::STATIC);
    // Only a method of an immutable native type lives long enough to be cached by reference.
    (is_plain && found.is_immortal() && class.is_subtype(owner)).then_some(())?;
    let is_native = owner.heaptype_ext().is_none();
    let builtin = KnownBuiltin::of_method(&owner.name(), method.name).filter(|_| is_native);
    builtin.inspect(|builtin| registry.register_method(*builtin, method));
    Some(Access::Native(method, builtin))
}

/// The cache outlives a function's removal from its class, so it holds only one that may be
/// retained.
fn function(
    found: PyObjectRef,
    retained: &RetainedFunctions,
    vm: RestrictedVm<'_>,
) -> Option<Access> {
    let may_retain = retained.may_retain(found.downcast_ref()?, vm);
    Some(match retained.add(&found, vm) {
        Some(index) => Access::Retained(index),
        None if may_retain => Access::Function(found),
        None => Access::Shared,
    })
}
