//! Wraps RustPython's native functions and slots in code of ours.

use rustpython_vm::builtins::descriptor::{PyClassMethodDescriptor, PyMethodDescriptor};
use rustpython_vm::function::{FuncArgs, PyMethodDef};
use rustpython_vm::{PyResult, VirtualMachine};

use super::native_types::NativeType;

/// Calls the native function that a wrapper has replaced.
pub type Original<'a> = &'a dyn Fn(FuncArgs) -> PyResult;

/// A native function like `original` that goes through `wrapper`. It is never freed.
pub fn wrap_definition(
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

/// Sends calls of a method that `class` itself defines through `wrapper`, with `self` as the first
/// argument. Returns whether there is such a method.
pub fn wrap_method(
    class: NativeType,
    name: &str,
    vm: &VirtualMachine,
    wrapper: impl Fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult + Send + Sync + 'static,
) -> bool {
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
    original.is_some()
}

/// Defines a module whose `wrap` turns a slot function into one that runs `$before` first. With
/// `vm, original`, the block replaces the slot instead, and may call `original`.
///
/// A slot is a bare function pointer, which cannot capture the original. So the module has a fixed
/// number of wrappers, each of which finds its original by index: `one`, `few` and `many` allow for
/// 8, 24 and 128 different originals.
macro_rules! slot_wrapper {
    ($name:ident, one, $($rest:tt)*) => {
        slot_wrapper!($name, [0], $($rest)*);
    };
    ($name:ident, few, $($rest:tt)*) => {
        slot_wrapper!($name, [0 1 2], $($rest)*);
    };
    ($name:ident, many, $($rest:tt)*) => {
        slot_wrapper!($name, [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15], $($rest)*);
    };
    ($name:ident, $rows:tt, |$($argument:ident: $type:ty),*; $vm:ident| -> $output:ty { $($before:tt)* }) => {
        slot_wrapper!($name, $rows, |$($argument: $type),*; $vm, original| -> $output {
            $($before)*;
            original($($argument,)* $vm)
        });
    };
    ($name:ident, [$($row:literal)*], |$($argument:ident: $type:ty),*; $vm:ident, $original:ident| -> $output:ty $body:block) => {
        pub mod $name {
            use std::sync::OnceLock;

            use super::*;

            pub type Slot = fn($($type,)* &VirtualMachine) -> PyResult<$output>;

            const WRAPPERS: &[Slot] = [$([
                wrapper::<{ $row * 8 }>, wrapper::<{ $row * 8 + 1 }>, wrapper::<{ $row * 8 + 2 }>,
                wrapper::<{ $row * 8 + 3 }>, wrapper::<{ $row * 8 + 4 }>, wrapper::<{ $row * 8 + 5 }>,
                wrapper::<{ $row * 8 + 6 }>, wrapper::<{ $row * 8 + 7 }> as Slot,
            ]),*].as_flattened();
            static ORIGINALS: [OnceLock<Slot>; WRAPPERS.len()] = [const { OnceLock::new() }; _];
            /// The wrappers that `wrap` has returned. One function can have several addresses, so
            /// only these recognise a slot that is wrapped already.
            static HANDED_OUT: [OnceLock<Slot>; WRAPPERS.len()] = [const { OnceLock::new() }; _];

            fn wrapper<const INDEX: usize>($($argument: $type,)* $vm: &VirtualMachine) -> PyResult<$output> {
                around(*ORIGINALS[INDEX].wait(), $($argument,)* $vm)
            }

            #[inline]
            fn around($original: Slot, $($argument: $type,)* $vm: &VirtualMachine) -> PyResult<$output> $body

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
pub(crate) use slot_wrapper;
