//! The native half of `patch_abc.py`.

use rustpython_vm::builtins::{PyType, PyTypeRef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObjectRef, PyResult, VirtualMachine};

use super::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::ownership::{is_mutable_class, is_snippet_class};

/// Calls `register(base, class)` without its side effect of flagging `class` as a sequence or a
/// mapping for `match` statements. That flag would outlast the run, unless the class is the
/// snippet's own.
pub fn register_unflagged(
    register: PyObjectRef,
    base: PyTypeRef,
    class: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult {
    // A native base, such as `list`, has no registry, and every interpreter reads its flags.
    if !is_mutable_class(base.as_object()) {
        return register.call((base, class), vm);
    }
    let flags = base.slots().flags.load();
    if let Some(class) = class
        .downcast_ref::<PyType>()
        .filter(|it| !is_snippet_class(it))
    {
        base.slots().flags.remove_masked(PyTypeFlags::COLLECTION);
        if Library::of(vm)?.is_loading() {
            mark(class, flags & PyTypeFlags::COLLECTION, vm);
        }
    }
    let result = register.call((base.clone(), class), vm);
    base.slots()
        .flags
        .replace_masked(PyTypeFlags::COLLECTION, flags);
    result
}

/// Flags `class` as a sequence or a mapping. RustPython's own method also invalidates the attribute
/// cache. Every interpreter shares a native class, and one that used the cache just then would find
/// that a list has no `append`.
fn mark(class: &Py<PyType>, kind: PyTypeFlags, vm: &VirtualMachine) {
    let types = &vm.ctx.types;
    let text = [types.str_type, types.bytes_type, types.bytearray_type];
    if is_mutable_class(class.as_object()) {
        class.set_abc_collection_flags_recursive(kind);
    } else if !kind.is_empty() && !text.iter().any(|it| class.is(*it)) {
        (class.slots().flags).replace_masked(PyTypeFlags::COLLECTION, kind);
    }
}
