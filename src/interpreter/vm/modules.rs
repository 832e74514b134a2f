//! Makes module objects.

use once_cell::race::OnceBox;
use rustpython_vm::builtins::{PyDictRef, PyModule, PyStrInterned};
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use crate::allocator;

/// A module with these members. Every run makes several, and RustPython's constructor would
/// allocate and hash `__doc__` and the other special names each time.
pub fn new(name: &str, members: PyDictRef, vm: &VirtualMachine) -> PyResult {
    const UNSET: [&str; 4] = ["__doc__", "__package__", "__loader__", "__spec__"];
    static KEYS: OnceBox<[&PyStrInterned; UNSET.len()]> = OnceBox::new();
    let intern = || allocator::uncounted(|| Box::new(UNSET.map(|key| vm.ctx.intern_str(key))));
    members.set_item(
        vm.ctx.names.__name__,
        vm.ctx.intern_str(name).to_object(),
        vm,
    )?;
    for &key in KEYS.get_or_init(intern) {
        members.set_item(key, vm.ctx.none(), vm)?;
    }
    let class = vm.ctx.types.module_type.to_owned();
    Ok(PyRef::new_ref(PyModule::new(), class, Some(members)).into())
}
