//! Calls this engine's `_pydecimal`, the pure Python implementation.

use rustpython_vm::builtins::{PyDictRef, PyStrInterned};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::library::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;

/// A name that is interned once, so that a lookup need not hash it.
macro_rules! name {
    ($name:literal) => {{
        use rustpython_vm::builtins::PyStrInterned;
        static NAME: std::sync::LazyLock<&PyStrInterned> =
            std::sync::LazyLock::new(|| rustpython_vm::Context::genesis().intern_str($name));
        *NAME
    }};
}
pub(super) use name;

pub fn item(
    dict: &PyDictRef,
    name: &'static PyStrInterned,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    dict.inner_getitem_opt(name, vm).ok()?
}

pub fn globals(vm: &VirtualMachine) -> Option<PyDictRef> {
    item(&Library::current()?.modules, name!("_pydecimal"), vm)?.dict()
}

pub fn global(name: &'static PyStrInterned, vm: &VirtualMachine) -> PyResult {
    let found = globals(vm).and_then(|globals| item(&globals, name, vm));
    found.ok_or_else(|| vm.new_runtime_error("decimal is not loaded"))
}

/// `_pydecimal`'s own `Decimal` class, which `patch_decimal.py` has saved.
pub fn class(vm: &VirtualMachine) -> PyResult {
    global(name!("_PureDecimal"), vm)
}

pub fn call(method: &'static str, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let method = class(vm)?.get_attr(method, vm)?;
    without_digit_limit(vm, || method.call(arguments, vm))
}

/// Runs `call` without the limit on an `int`'s digits. `_pydecimal` converts digits to an `int` and
/// back, however many there are.
pub fn without_digit_limit(vm: &VirtualMachine, call: impl FnOnce() -> PyResult) -> PyResult {
    let limit = vm.state.int_max_str_digits.swap(0);
    let result = call();
    vm.state.int_max_str_digits.store(limit);
    result
}
