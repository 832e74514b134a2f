//! Methods of `bytes` and `bytearray` in which RustPython takes the bytes for UTF-8 or Latin-1.

use rustpython_vm::builtins::{PyByteArray, PyBytes};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::PySequence;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::messages;
use crate::interpreter::limits::estimate::{native_base, with_bytes};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

pub fn strip<const START: bool, const END: bool>(
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    let (object, unwanted) = match &arguments.args[..] {
        _ if !arguments.kwargs.is_empty() => return original(arguments),
        [object] => (object, None),
        [object, unwanted] => (object, Some(unwanted).filter(|it| !vm.is_none(it))),
        _ => return original(arguments),
    };
    let given = unwanted
        .map(|it| it.try_bytes_like(vm, <[u8]>::to_vec))
        .transpose()?;
    let unwanted = given.as_deref().unwrap_or(b" \t\n\r\x0b\x0c");
    let mut is_unwanted = [false; 256];
    unwanted
        .iter()
        .for_each(|&byte| is_unwanted[usize::from(byte)] = true);
    let stripped = with_bytes(object, |whole| {
        let mut rest = whole;
        while let (true, [first, after @ ..]) = (START, rest)
            && is_unwanted[usize::from(*first)]
        {
            rest = after;
        }
        while let (true, [before @ .., last]) = (END, rest)
            && is_unwanted[usize::from(*last)]
        {
            rest = before;
        }
        if object.downcastable::<PyByteArray>() {
            vm.ctx.new_bytearray(rest.to_vec()).into()
        } else if rest.len() == whole.len() && object.downcast_ref_if_exact::<PyBytes>(vm).is_some()
        {
            object.clone()
        } else {
            vm.ctx.new_bytes(rest.to_vec()).into()
        }
    });
    stripped.map_or_else(|| original(arguments), Ok)
}

/// Wraps a test such as `isalpha`, which is false for any byte past ASCII.
pub fn ascii_only(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [object] if with_bytes(object, <[u8]>::is_ascii) == Some(false) => Ok(vm.new_pyobj(false)),
        _ => original(arguments),
    }
}

pub fn index(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    original(arguments).inspect_err(|error| {
        if messages::of_fresh(error).is_some_and(|message| message == "substring not found") {
            messages::replace(error, "subsection not found".into(), vm);
        }
    })
}

slot_wrapper!(concatenate, one, |bytes: PySequence<'_>, other: &PyObject; vm| -> PyObjectRef {
    if other.class().slots().as_buffer.load().is_none() {
        let (kind, other) = (native_base(bytes.obj).name(), other.class().slot_name());
        return Err(vm.new_type_error(format!("can't concat {other} to {kind}")));
    }
});
