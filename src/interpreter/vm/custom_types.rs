//! Defines our own native types and functions.
//!
//! RustPython's `#[pyclass]` compiles only if both crates agree on debug assertions, and a profile
//! that optimises dependencies breaks that.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyType, PyTypeRef};
use rustpython_vm::function::{IntoPyNativeFn, ItemDoc, PyMethodFlags};
use rustpython_vm::types::{PyTypeFlags, PyTypeSlots};
use rustpython_vm::vm::thread;
use rustpython_vm::{AsObject, Context, Py, PyObjectRef, VirtualMachine};

use super::native_types::NativeType;
use super::type_lock;
use crate::allocator;

/// Makes `$payload` the data of a Python class, which `$define` fills in on first use.
macro_rules! python_class {
    ($payload:ident, $name:literal, $define:expr) => {
        impl rustpython_vm::object::MaybeTraverse for $payload {
            fn try_traverse(&self, _: &mut rustpython_vm::object::TraverseFn<'_>) {}
        }

        impl rustpython_vm::PyPayload for $payload {
            fn class(
                context: &rustpython_vm::Context,
            ) -> $crate::interpreter::vm::native_types::NativeType {
                static CLASS: std::sync::OnceLock<
                    $crate::interpreter::vm::native_types::NativeType,
                > = std::sync::OnceLock::new();
                $crate::interpreter::vm::custom_types::class(
                    &CLASS,
                    $name,
                    context.types.object_type,
                    $define,
                )
            }
        }
    };
}
pub(crate) use python_class;

/// Puts native functions into a module's dict.
macro_rules! define {
    ($vm:ident, $members:ident: $($name:literal => $function:expr,)*) => {
        $($members.set_item($name, $vm.new_function($name, $function).into(), $vm)?;)*
    };
}
pub(crate) use define;

/// The class in `cell`, which `make` creates on first use. The whole process shares it, so its
/// memory is charged to no run.
#[inline]
pub fn make_once(cell: &OnceLock<NativeType>, make: impl FnOnce() -> NativeType) -> NativeType {
    cell.get().copied().unwrap_or_else(|| {
        let _lock = type_lock::acquire();
        *cell.get_or_init(|| allocator::uncounted(make))
    })
}

pub fn class(
    cell: &OnceLock<NativeType>,
    name: &'static str,
    base: &Py<PyType>,
    define: impl FnOnce(NativeType, &Context),
) -> NativeType {
    make_once(cell, || {
        let context = Context::genesis();
        let flags = PyTypeFlags::from_slice(&[
            PyTypeFlags::IMMUTABLETYPE,
            PyTypeFlags::DISALLOW_INSTANTIATION,
        ]);
        let metaclass = context.types.type_type.to_owned();
        let class = PyType::new_static(
            base.to_owned(),
            Default::default(),
            PyTypeSlots::new(context.intern_str(name).as_str(), flags),
            metaclass,
        );
        let class: &'static PyTypeRef = Box::leak(Box::new(
            class.expect("a class with one base has an order of bases"),
        ));
        class.as_object().make_immortal();
        define(class, context);
        rustpython_vm::class::add_operators(class, context, &[]);
        let (own, inherited) = (class.slots(), base.slots());
        macro_rules! inherit {
            ($($slot:ident),*) => { $(own.$slot.store(own.$slot.load().or(inherited.$slot.load()));)* };
        }
        inherit!(getattro, setattro, hash, richcompare, repr, str);
        class
    })
}

pub fn add_method<Kind>(class: NativeType, name: &'static str, method: impl IntoPyNativeFn<Kind>) {
    let context = Context::genesis();
    let definition = context.new_method_def(name, method, PyMethodFlags::METHOD, ItemDoc::NONE);
    let method = thread::with_current_vm(|vm| definition.build_method(class, vm));
    // The executor calls an immortal method without binding it first.
    method.as_object().make_immortal();
    class.set_str_attr(name, method, context);
}

/// A native function whose first argument is always `first`. RustPython never frees a closure, so
/// one that captured `first` would leak it.
pub fn bound_function<Kind>(
    name: &'static str,
    function: impl IntoPyNativeFn<Kind>,
    first: PyObjectRef,
    vm: &VirtualMachine,
) -> PyObjectRef {
    let definition = vm
        .ctx
        .new_method_def(name, function, PyMethodFlags::empty(), ItemDoc::NONE);
    definition.build_function(vm, Some(first)).into()
}
