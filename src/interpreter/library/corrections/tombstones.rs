//! Compacts a dict or a set that has many tombstones: the entries that deleting leaves behind.
//!
//! RustPython does that only when the table grows, and re-adding a key never makes it grow. So a
//! search that adds and removes the same few keys would fill memory, and each iteration over them
//! would take longer than the last.

use std::sync::LazyLock;

use rustpython_vm::builtins::descriptor::PyMethodDescriptor;
use rustpython_vm::builtins::{PyDict, PySet};
use rustpython_vm::function::{Callee, FuncArgs, PyMethodDef};
use rustpython_vm::protocol::PyMapping;
use rustpython_vm::{Context, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

/// So few tombstones are not worth removing.
const FEW: usize = 64;
/// More than a set without tombstones ever takes for an item.
const BYTES_PER_ITEM: usize = 128;
const BYTES_PER_TOMBSTONE: usize = 24;

slot_wrapper!(delete, one, |dict: PyMapping<'_>, key: &PyObject, value: Option<PyObjectRef>; vm, original| -> () {
    if value.is_some() {
        return original(dict, key, value, vm);
    }
    original(dict, key, None, vm)?;
    compact(dict.obj, vm)
});

/// Wraps a method that removes items.
pub fn after_removal(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let container = arguments.args.first().cloned();
    let result = original(arguments)?;
    container.map_or(Ok(()), |container| compact(&container, vm))?;
    Ok(result)
}

pub fn compact(container: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    if let Some(dict) = container.downcast_ref::<PyDict>() {
        let size = dict.size();
        if size.entries_size > 2 * size.used + FEW {
            // Neither step hashes a key again.
            let items = dict.copy().into_pyobject(vm);
            dict.clear();
            dict.merge_object(items, vm)?;
        }
    } else if container.downcastable::<PySet>() {
        static SIZE: SetMethod = LazyLock::new(|| set_method("__sizeof__"));
        // With no operand, `intersection_update` replaces the table with a compact copy.
        static REBUILD: SetMethod = LazyLock::new(|| set_method("intersection_update"));
        let call = |method: &PyMethodDef| {
            (method.func)(
                vm,
                vec![container.to_owned()].into(),
                Callee::named(method.name),
            )
        };
        let bytes = estimate::count(&*call(*SIZE)?) as usize;
        let Some(for_items) = bytes.checked_sub(FEW * BYTES_PER_TOMBSTONE) else {
            return Ok(());
        };
        let length = vm.ctx.types.set_type.slots().as_sequence.length.load();
        if for_items
            > BYTES_PER_ITEM
                * length.expect("a set has a length")(container.sequence_unchecked(), vm)?
        {
            call(*REBUILD)?;
        }
    }
    Ok(())
}

type SetMethod = LazyLock<&'static PyMethodDef>;

fn set_method(name: &str) -> &'static PyMethodDef {
    let context = Context::genesis();
    let member = context.types.set_type.get_attr(context.intern_str(name));
    let method = member.and_then(|it| Some(it.downcast_ref::<PyMethodDescriptor>()?.method));
    method.expect("a set has this method")
}
