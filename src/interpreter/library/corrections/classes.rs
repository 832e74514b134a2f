//! Defines the native classes that replace RustPython's. Unlike those of `vm::custom_types`, they can
//! be called and subclassed, and the collector can traverse them.

use std::fmt::Debug;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyGenericAlias, PyGetSet, PyType, PyTypeRef};
use rustpython_vm::convert::ToPyResult;
use rustpython_vm::function::{FuncArgs, IntoPyNativeFn, ItemDoc, PyMethodDef, PyMethodFlags};
use rustpython_vm::types::{PyTypeFlags, PyTypeSlots};
use rustpython_vm::{
    AsObject, Context, Py, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use crate::interpreter::vm::custom_types;
use crate::interpreter::vm::native_types::NativeType;

/// Makes `$payload` the data of a class. `holds` lists its Python references, for the collector. A
/// class whose instance can refer to itself also needs `releases`, which takes them out to break
/// the cycle.
macro_rules! native_class {
    ($payload:ident, $builder:expr $(, holds |$it:ident| $held:expr)? $(, releases |$own:ident| $released:expr)?) => {
        impl rustpython_vm::object::MaybeTraverse for $payload {
            $(const HAS_TRAVERSE: bool = !stringify!($it).is_empty();)?

            $(const HAS_CLEAR: bool = true;

            fn try_clear(&mut self, released: &mut Vec<rustpython_vm::PyObjectRef>) {
                let $own = self;
                released.extend($released);
            })?

            fn try_traverse(&self, _visit: &mut rustpython_vm::object::TraverseFn<'_>) {
                $(let $it = self;
                for held in $held {
                    _visit(rustpython_vm::AsObject::as_object(held));
                })?
            }
        }

        impl rustpython_vm::PyPayload for $payload {
            fn class(_: &rustpython_vm::Context) -> $crate::interpreter::vm::native_types::NativeType {
                static CLASS: std::sync::OnceLock<$crate::interpreter::vm::native_types::NativeType> =
                    std::sync::OnceLock::new();
                CLASS.get().copied().unwrap_or_else(|| $builder.build::<Self>(&CLASS))
            }
        }
    };
}
pub(crate) use native_class;

type Constructor = fn(PyTypeRef, FuncArgs, &VirtualMachine) -> PyResult;

pub struct ClassBuilder {
    /// The name with its module, as in `re.Match`.
    name: &'static str,
    base: fn(&Context) -> NativeType,
    flags: &'static [u8],
    constructor: Option<Constructor>,
    define: fn(Members),
}

impl ClassBuilder {
    pub fn new(name: &'static str, define: fn(Members)) -> Self {
        Self {
            name,
            base: |context| context.types.object_type,
            flags: &[],
            constructor: None,
            define,
        }
    }

    pub fn base(self, base: fn(&Context) -> NativeType) -> Self {
        Self { base, ..self }
    }

    pub fn flags(self, flags: &'static [u8]) -> Self {
        Self { flags, ..self }
    }

    pub fn constructor(mut self, constructor: Constructor) -> Self {
        self.constructor = Some(constructor);
        self
    }

    #[cold]
    pub fn build<T: PyPayload>(self, cell: &OnceLock<NativeType>) -> NativeType {
        custom_types::make_once(cell, || self.make(size_of::<Py<T>>()))
    }

    fn make(self, size: usize) -> NativeType {
        let context = Context::genesis();
        let base = (self.base)(context);
        // RustPython's `__name__` panics unless the short name is interned.
        context.intern_str(self.name.rsplit('.').next().unwrap_or_default());
        let mut slots = PyTypeSlots::new(self.name, PyTypeFlags::from_slice(self.flags));
        slots.basicsize = size.max(base.slots().basicsize);
        slots.flags.insert(PyTypeFlags::IMMUTABLETYPE);
        match self.constructor {
            Some(constructor) => slots.new.store(Some(constructor)),
            None => drop(slots.flags.insert(PyTypeFlags::DISALLOW_INSTANTIATION)),
        }
        let metaclass = context.types.type_type.to_owned();
        let class = PyType::new_static(base.to_owned(), Default::default(), slots, metaclass);
        let class = class.expect("a class with one base has an order of bases");
        let class: &'static PyTypeRef = Box::leak(Box::new(class));
        class.as_object().make_immortal();
        let members = Members(class);
        (self.define)(members);
        if let Some(constructor) = self.constructor {
            members.add(
                "__new__",
                PyMethodFlags::STATIC,
                move |arguments: FuncArgs, vm: &VirtualMachine| {
                    let (subclass, arguments): (PyTypeRef, FuncArgs) = arguments.bind(vm)?;
                    constructor(subclass, arguments, vm)
                },
            );
        }
        class.set_str_attr("__doc__", context.none(), context);
        rustpython_vm::class::add_operators(class, context, &[]);
        let (own, inherited) = (class.slots(), base.slots());
        macro_rules! inherit {
            ($($($slot:ident).+),*) => { $(own.$($slot).+.store(own.$($slot).+.load().or(inherited.$($slot).+.load()));)* };
        }
        inherit!(
            getattro,
            setattro,
            hash,
            richcompare,
            repr,
            str,
            init,
            iter,
            iternext,
            del,
            as_mapping.length,
            as_mapping.subscript,
            as_sequence.contains
        );
        class
    }
}

/// Adds members to a class that is being defined.
#[derive(Clone, Copy)]
pub struct Members(NativeType);

impl Members {
    pub fn slots(self) -> &'static PyTypeSlots {
        self.0.slots()
    }

    pub fn method<Kind>(self, name: &'static str, method: impl IntoPyNativeFn<Kind>) {
        self.add(name, PyMethodFlags::METHOD, method);
    }

    pub fn class_method<Kind>(self, name: &'static str, method: impl IntoPyNativeFn<Kind>) {
        self.add(name, PyMethodFlags::CLASS, method);
    }

    pub fn getter<T: PyPayload + Debug, R: ToPyResult + 'static>(
        self,
        name: &'static str,
        get: fn(&Py<T>, &VirtualMachine) -> R,
    ) {
        let get = move |owner: PyRef<T>, vm: &VirtualMachine| get(&owner, vm);
        self.accessor(name, |accessor| accessor.with_get(get));
    }

    pub fn accessor(self, name: &'static str, complete: impl FnOnce(PyGetSet) -> PyGetSet) {
        let context = Context::genesis();
        let accessor = complete(PyGetSet::new(name, self.0, context));
        self.0
            .set_str_attr(name, accessor.into_ref(context), context);
    }

    /// Allows `Class[str]`.
    pub fn generic(self) {
        self.class_method(
            "__class_getitem__",
            |class: PyTypeRef, item: PyObjectRef, vm: &VirtualMachine| {
                PyGenericAlias::from_args(class, item, vm)
            },
        );
    }

    /// Makes `copy` and `deepcopy` return the instance itself.
    pub fn never_copied(self) {
        self.method("__copy__", |it: PyObjectRef| it);
        self.method("__deepcopy__", |it: PyObjectRef, _memo: PyObjectRef| it);
    }

    fn add<Kind>(
        self,
        name: &'static str,
        flags: PyMethodFlags,
        method: impl IntoPyNativeFn<Kind>,
    ) {
        let context = Context::genesis();
        let mut definition = PyMethodDef::new_const(name, || (), flags, ItemDoc::NONE);
        definition.func = Box::leak(Box::new(move |vm: &VirtualMachine, arguments, callee| {
            method.call(vm, arguments, callee)
        }));
        let method = Box::leak(Box::new(definition)).to_proper_method(self.0, context);
        // The executor calls an immortal method without binding it first.
        method.make_immortal();
        self.0.set_str_attr(name, method, context);
    }
}

/// Adds a method to one of RustPython's types, and returns whether the type lacked one of that
/// name.
pub fn add_missing(
    class: NativeType,
    name: &'static str,
    method: fn(FuncArgs, &VirtualMachine) -> PyResult,
) -> bool {
    let is_missing = !class
        .attributes()
        .contains(Context::genesis().intern_str(name));
    Members(class).method(name, method);
    is_missing
}
