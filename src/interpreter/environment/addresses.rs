//! Objects' addresses, which no replay would find again. A recorded run sees numbers in their place,
//! given in the order that it asks: in `id`, in a default `repr`, and in its own objects' hashes.

use std::cell::RefCell;
use std::collections::HashMap;

use rustpython_vm::builtins::{PyStr, PyType, PyWeak};
use rustpython_vm::common::hash::PyHash;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::clock::is_outside_run;
use crate::interpreter::vm::marks::Mark;
use crate::interpreter::vm::ownership::{bound_object, is_snippet_class, is_snippet_function};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

// Saved runs depend on these. The numbers look like addresses, and are no object's real one.
const BASE: u64 = 0x7a00_0000_0000;
const STEP: u64 = 16;

/// Hashes are counted apart, so that what a snippet prints does not depend on what it hashed.
#[derive(Clone, Copy)]
enum Use {
    Id,
    Hash,
}

#[derive(Default)]
struct Numbers {
    /// By real address and use. An entry outlives its object, whose successor there has no mark.
    given: HashMap<usize, [Option<u64>; 2]>,
    counts: [u64; 2],
}

thread_local! {
    static NUMBERS: RefCell<Option<Numbers>> = const { RefCell::new(None) };
}

/// From here until [`show_real`], which is after a session's last run.
pub(super) fn hide() {
    NUMBERS.with_borrow_mut(|numbers| _ = numbers.get_or_insert_default());
}

pub(super) fn show_real() {
    NUMBERS.take();
}

/// A module may or may not be loaded already, so what it asks while it loads must not count.
fn are_hidden() -> bool {
    NUMBERS.with_borrow(Option::is_some) && !is_outside_run()
}

fn number_of(object: &PyObject, purpose: Use) -> u64 {
    let is_known = Mark::Numbered.set(object);
    NUMBERS.with_borrow_mut(|numbers| {
        let Numbers { given, counts } = numbers.get_or_insert_default();
        let (entry, count) = (
            given.entry(object.get_id()).or_default(),
            &mut counts[purpose as usize],
        );
        if !is_known {
            *entry = [None; 2];
        }
        *entry[purpose as usize].get_or_insert_with(|| {
            *count += 1;
            BASE + *count * STEP
        })
    })
}

pub fn id(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [object] if are_hidden() && arguments.kwargs.is_empty() => {
            Ok(vm.new_pyobj(number_of(object, Use::Id)))
        }
        _ => original(arguments),
    }
}

slot_wrapper!(hash, one, |object: &PyObject; vm, original| -> PyHash {
    if is_outside_run() {
        Mark::HashedByAddress.set(object);
    } else if are_hidden() && has_own_hash(object, vm) {
        return Ok((number_of(object, Use::Hash) / STEP) as PyHash);
    }
    original(object, vm)
});

/// The library's tables outlive a run, so whatever they may have as a key keeps its real hash.
fn has_own_hash(object: &PyObject, vm: &VirtualMachine) -> bool {
    let is_own = || match object.downcast_ref::<PyType>() {
        Some(class) => is_snippet_class(class),
        None if object.class().is(vm.ctx.types.object_type) => true,
        None => is_snippet_class(object.class()) || is_snippet_function(object, vm),
    };
    // An object's class can change, and its hash must not.
    let was_given = || {
        let entry = NUMBERS.with_borrow(|it| it.as_ref()?.given.get(&object.get_id()).copied());
        Mark::Numbered.is_on(object) && entry.is_some_and(|it| it[Use::Hash as usize].is_some())
    };
    was_given() || !Mark::HashedByAddress.is_on(object) && is_own()
}

slot_wrapper!(repr, many, |object: &PyObject; vm, original| -> PyRef<PyStr> {
    let shown = original(object, vm)?;
    let text = shown.as_wtf8();
    if !text.as_bytes().starts_with(b"<") || !are_hidden() {
        return Ok(shown);
    }
    let mut text = text.to_owned();
    for object in [Some(object.to_owned()), other_shown(object, vm)].into_iter().flatten() {
        let real = format!(" {:#x}", object.get_id());
        if memchr::memmem::find(text.as_bytes(), real.as_bytes()).is_some() {
            let number = format!(" {:#x}", number_of(&object, Use::Id));
            text = text.replace(real.as_str().into(), number.as_str().into());
        }
    }
    Ok(vm.ctx.new_str(text))
});

/// The object whose address is in the `repr` of a bound native method, a weak reference or a cell.
fn other_shown(object: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let types = &vm.ctx.types;
    match object.class() {
        class if class.is(types.method_wrapper_type) => object.get_attr("__self__", vm).ok(),
        class if class.is(types.cell_type) => object.get_attr("cell_contents", vm).ok(),
        class if class.is_subtype(types.builtin_function_or_method_type) => {
            bound_object(object, vm)
        }
        _ => object.downcast_ref::<PyWeak>()?.upgrade(),
    }
}
