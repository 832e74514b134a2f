//! Making a sequence longer.

use rustpython_vm::builtins::{PyByteArray, PyBytes, PyList, PyStr};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::PySequence;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::with_bytes;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

pub fn extend(arguments: FuncArgs, original: Original<'_>, _: &VirtualMachine) -> PyResult {
    arguments.args.first().inspect(|list| keep_room(list));
    original(arguments)
}

slot_wrapper!(add_in_place, one, |list: PySequence<'_>, more: &PyObject; vm| -> PyObjectRef { keep_room(list.obj) });

/// Reserves spare capacity. For an iterator's items RustPython allocates exactly what is needed,
/// and so moves the list each time.
fn keep_room(list: &PyObject) {
    const SHORT: usize = 256;
    if let Some(list) = list.downcast_ref::<PyList>() {
        let mut items = list.borrow_vec_mut();
        let length = items.len();
        if length > SHORT && items.capacity() - length < length / 32 {
            // If the allocation fails, `extend` itself raises the error.
            let _ = items.try_reserve_exact(length / 8);
        }
    }
}

// RustPython's `*` appends one copy at a time. The size check has run before this.
slot_wrapper!(repeat, one, |text: PySequence<'_>, times: isize; vm| -> PyObjectRef {
    if let Some(repeated) = repeated(text.obj, times, vm) {
        return Ok(repeated);
    }
});

fn repeated(text: &PyObject, times: isize, vm: &VirtualMachine) -> Option<PyObjectRef> {
    /// Leave a larger result to RustPython, which raises `MemoryError` where this code would panic.
    const LONGEST: usize = 1 << 30;
    let times = usize::try_from(times).ok().filter(|times| *times > 1)?;
    with_bytes(text, <[u8]>::len)?
        .checked_mul(times)
        .filter(|size| (1..LONGEST).contains(size))?;
    Some(match text.downcast_ref::<PyStr>() {
        Some(text) => vm.new_pyobj(text.to_str()?.repeat(times)),
        None => {
            let bytes = with_bytes(text, |bytes| bytes.repeat(times))?;
            match text.downcastable::<PyBytes>() {
                true => vm.ctx.new_bytes(bytes).into(),
                false => vm.new_pyobj(PyByteArray::from(bytes)),
            }
        }
    })
}
