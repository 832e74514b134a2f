//! The native half of `patch_abc.py`.

use rustpython_vm::builtins::{PyType, PyTypeRef};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use super::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::ownership::{is_mutable_class, is_own_class};

/// Calls `register(abstract, class)`. That also marks `class` as a sequence or a mapping for `match`
/// statements, which would last beyond the run unless the class is the snippet's own.
pub fn register_unflagged(
    register: PyObjectRef,
    base: PyTypeRef,
    class: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult {
    let is_own = class.downcast_ref::<PyType>().is_none_or(is_own_class);
    let flags = base.slots().flags.load();
    // To mark `dict` again would reset the cached attributes of its subclasses in every engine, and
    // a thread that is reading one just then would find none.
    let wanted = flags & PyTypeFlags::COLLECTION;
    let is_marked =
        |class: &Py<PyType>| class.slots().flags.load() & PyTypeFlags::COLLECTION == wanted;
    let is_shared_and_marked =
        !is_mutable_class(&class) && class.downcast_ref().is_some_and(is_marked);
    if is_shared_and_marked || !is_own && !Library::of(vm)?.is_loading() {
        base.slots().flags.remove_masked(PyTypeFlags::COLLECTION);
    }
    let result = register.call((base.clone(), class), vm);
    base.slots()
        .flags
        .replace_masked(PyTypeFlags::COLLECTION, flags);
    result
}
