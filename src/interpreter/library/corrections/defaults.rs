//! Allows a function more defaults than parameters. CPython uses the last ones; RustPython panics.
//!
//! So a function holds only the defaults that it can use, in a subclass of `tuple` that keeps the
//! full tuple as an attribute.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyCode, PyTuple, PyTypeRef};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::classes::ClassBuilder;
use crate::interpreter::vm::descriptors;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::ownership::{Part, code_of, part_of, set_part};
use crate::interpreter::vm::wrappers::slot_wrapper;

/// That subclass of `tuple`. No snippet can obtain an instance.
static USABLE: OnceLock<NativeType> = OnceLock::new();
const ALL: &str = "all";

/// Reads `__defaults__`.
pub fn read(real: &PyObject, function: &PyObject, vm: &VirtualMachine) -> PyResult {
    descriptors::read(real, function, vm).and_then(|held| as_given(held, vm))
}

/// Writes `__defaults__` or `__code__`.
pub fn write(
    real: &PyObject,
    function: PyObjectRef,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    // Keep the old defaults alive: a `__del__` among them could call the function before its new
    // ones are trimmed.
    let _replaced = part_of(&function, Part::Defaults, vm);
    descriptors::write(real, function.clone(), value, vm)?;
    keep_usable(&function, vm)
}

slot_wrapper!(new_function, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let function = original(class, arguments, vm)?;
    keep_usable(&function, vm).map(|()| function)
});

fn as_given(held: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let is_cut = USABLE.get().is_some_and(|class| held.class().is(*class));
    match is_cut.then(|| held.dict()).flatten() {
        Some(attributes) => attributes.get_item(ALL, vm),
        None => Ok(held),
    }
}

fn keep_usable(function: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    let (Some(held), Some(code)) = (part_of(function, Part::Defaults, vm), code_of(function, vm))
    else {
        return Ok(());
    };
    let parameters = code.try_downcast_ref::<PyCode>(vm)?.arg_count as usize;
    let given = as_given(held.clone(), vm)?;
    let all = given.downcast_ref::<PyTuple>().map(|all| all.as_slice());
    let usable = match all.filter(|all| all.len() > parameters) {
        Some(all) => {
            let class = ClassBuilder::new("usable_defaults", |_| ())
                .base(|context| context.types.tuple_type)
                .flags(&[PyTypeFlags::HAS_DICT])
                .build::<PyTuple>(&USABLE);
            let attributes = vm.ctx.new_dict();
            attributes.set_item(ALL, given.clone(), vm)?;
            let last = PyTuple::new_unchecked(all[all.len() - parameters..].into());
            PyRef::new_ref(last, class.to_owned(), Some(attributes)).into()
        }
        None if given.is(&held) => return Ok(()),
        None => given,
    };
    set_part(function, Part::Defaults, usable, vm)
}
