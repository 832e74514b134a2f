//! Fits the guards and limits into RustPython's native types.
//!
//! Those types are shared by every interpreter in the process, so each is changed once and then
//! made immutable. The changes do nothing on a thread that is not an engine's.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rustpython_vm::builtins::descriptor::{PyClassMethodDescriptor, PyMethodDescriptor};
use rustpython_vm::builtins::{PyStrInterned, PyType, PyTypeRef};
use rustpython_vm::function::{FuncArgs, PyMethodDef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Context, Py, PyResult, VirtualMachine};

use super::guards;
use super::library::surrogates;
use super::limits::{checkpoints, sizes};

pub(super) type NativeType = &'static Py<PyType>;

/// Every native type that has been fitted.
static FITTED: Mutex<Vec<NativeType>> = Mutex::new(Vec::new());

/// Fits the types that have appeared since the last call: RustPython makes most on first import.
pub(super) fn fit_new(vm: &VirtualMachine) {
    let mut fitted = FITTED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut seen: HashSet<usize> = fitted.iter().map(|class| class.get_id()).collect();
    if seen.insert(vm.ctx.types.object_type.get_id()) {
        fitted.push(fit(vm.ctx.types.object_type.to_owned(), vm));
    }
    let mut next = 0;
    while let Some(&base) = fitted.get(next) {
        next += 1;
        for class in subclasses(base) {
            if class.heaptype_ext().is_none() && seen.insert(class.get_id()) {
                fitted.push(fit(class, vm));
            }
        }
    }
}

fn fit(class: PyTypeRef, vm: &VirtualMachine) -> NativeType {
    let class: NativeType = Box::leak(Box::new(class));
    let name = class.name().to_string();
    let mut rewired = Rewired::default();
    checkpoints::install(class, &name, &mut rewired);
    sizes::install(class, &name, &mut rewired, vm);
    rewired.refresh_methods(class, vm);
    surrogates::install(class, &name, vm);
    guards::install(class, &name, vm);
    class.slots().flags.insert(PyTypeFlags::IMMUTABLETYPE);
    // Every thread calls these, and would otherwise contend for their counts.
    for (_, attribute) in class.attributes().entries() {
        attribute.make_immortal();
    }
    class
}

pub(super) fn subclasses(class: &Py<PyType>) -> Vec<PyTypeRef> {
    let links = class.subclasses.read().clone();
    links
        .iter()
        .filter_map(|link| link.upgrade()?.downcast().ok())
        .collect()
}

/// Each class that a snippet makes leaves a link in its bases, which RustPython never removes.
pub(super) fn forget_dead_subclasses() {
    let fitted = FITTED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    for class in fitted {
        class
            .subclasses
            .write()
            .retain(|link| link.upgrade().is_some());
    }
}

/// The special methods of a type whose slots have been replaced.
#[derive(Default)]
pub(super) struct Rewired(Vec<&'static str>);

impl Rewired {
    pub fn note<Slot>(&mut self, methods: &[&'static str], replaced: Option<Slot>) {
        if replaced.is_some() {
            self.0.extend(methods);
        }
    }

    /// `list.__mul__` keeps its own copy of the slot, and subclasses take theirs from it.
    fn refresh_methods(self, class: NativeType, vm: &VirtualMachine) {
        let is_final = !class.slots().flags.has_feature(PyTypeFlags::BASETYPE);
        // A loop over `iterator.__next__` is itself an iterator, which has its own checkpoint.
        if is_final && self.0 == ["__next__"] {
            return;
        }
        let attributes = class.attributes();
        let is_copy = |name: &&'static PyStrInterned| {
            attributes
                .get(name)
                .is_some_and(|old| old.class().is(vm.ctx.types.wrapper_descriptor_type))
        };
        let copies: Vec<_> = self
            .0
            .into_iter()
            .map(|method| vm.ctx.intern_str(method))
            .filter(is_copy)
            .collect();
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
        // That also made methods for inherited slots, which would hide those of a later base.
        for name in attributes.interned_names(&vm.ctx) {
            if !own.contains(&name.get_id()) {
                attributes.remove(name);
            }
        }
        class.modified();
    }
}

/// Calls the native function that a wrapper stands in for.
pub(super) type Original<'a> = &'a dyn Fn(FuncArgs) -> PyResult;

/// A native function like `original` that goes through `wrapper`. It is never freed.
pub(super) fn wrap_definition(
    original: &'static PyMethodDef,
    wrapper: impl Fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult + Send + Sync + 'static,
) -> &'static PyMethodDef {
    let mut definition = original.clone();
    definition.func = Box::leak(Box::new(move |vm: &VirtualMachine, arguments, callee| {
        wrapper(
            arguments,
            &|arguments| (original.func)(vm, arguments, callee),
            vm,
        )
    }));
    Box::leak(Box::new(definition))
}

/// Sends calls of a method that `class` itself defines through `wrapper`. `self` comes first.
pub(super) fn wrap_method(
    class: NativeType,
    name: &str,
    vm: &VirtualMachine,
    wrapper: impl Fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult + Send + Sync + 'static,
) {
    let name = vm.ctx.intern_str(name);
    let original = class.attributes().get(name).and_then(|method| {
        let plain = method
            .downcast_ref::<PyMethodDescriptor>()
            .map(|method| method.method);
        plain.or_else(|| Some(method.downcast_ref::<PyClassMethodDescriptor>()?.method))
    });
    if let Some(original) = original {
        class.set_attr(
            name,
            wrap_definition(original, wrapper).to_proper_method(class, &vm.ctx),
        );
    }
}

/// Defines a module whose `wrap` turns a slot function into one that runs `$before` first.
///
/// A slot is a bare function pointer, which cannot capture the original. So there is a row of
/// wrappers, each of which finds its original by its own index.
macro_rules! slot_wrapper {
    ($name:ident, few, $($rest:tt)*) => {
        slot_wrapper!($name, [0 1 2], $($rest)*);
    };
    ($name:ident, many, $($rest:tt)*) => {
        slot_wrapper!($name, [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15], $($rest)*);
    };
    ($name:ident, [$($row:literal)*], |$($argument:ident: $type:ty),*; $vm:ident| -> $output:ty { $($before:tt)* }) => {
        mod $name {
            use std::sync::OnceLock;

            use super::*;

            type Slot = fn($($type,)* &VirtualMachine) -> PyResult<$output>;

            const WRAPPERS: &[Slot] = [$([
                wrapper::<{ $row * 8 }>, wrapper::<{ $row * 8 + 1 }>, wrapper::<{ $row * 8 + 2 }>,
                wrapper::<{ $row * 8 + 3 }>, wrapper::<{ $row * 8 + 4 }>, wrapper::<{ $row * 8 + 5 }>,
                wrapper::<{ $row * 8 + 6 }>, wrapper::<{ $row * 8 + 7 }> as Slot,
            ]),*].as_flattened();
            static ORIGINALS: [OnceLock<Slot>; WRAPPERS.len()] = [const { OnceLock::new() }; _];
            /// One function can have several addresses, so compare with those handed out.
            static HANDED_OUT: [OnceLock<Slot>; WRAPPERS.len()] = [const { OnceLock::new() }; _];

            fn wrapper<const INDEX: usize>($($argument: $type,)* $vm: &VirtualMachine) -> PyResult<$output> {
                $($before)*;
                ORIGINALS[INDEX].wait()($($argument,)* $vm)
            }

            pub fn wrap(slot: Option<Slot>) -> Option<Slot> {
                let slot = slot?;
                let is_slot = |known: &Slot| std::ptr::fn_addr_eq(*known, slot);
                let index = (0..WRAPPERS.len()).find(|&index| {
                    HANDED_OUT[index].get().is_some_and(is_slot) || is_slot(ORIGINALS[index].get_or_init(|| slot))
                });
                let index = index.expect(concat!("too few wrappers for ", stringify!($name)));
                Some(*HANDED_OUT[index].get_or_init(|| WRAPPERS[index]))
            }
        }
    };
}
pub(super) use slot_wrapper;
