//! What the tests assign in their view of a module, the program sees in its own, so that a mock
//! reaches it. Nothing passes the other way.

use rustpython_vm::builtins::{PyModule, PyStr};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::guards::live_members;
use crate::interpreter::guards::views::{TestViews, Views};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::text;

/// The `__setattr__` of the tests' views.
pub fn set_member(
    view: &PyObject,
    name: &Py<PyStr>,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let (tests, program) = (TestViews::of(vm)?, Views::of(vm)?);
    if super::is_program_calling(vm) {
        return Err(vm.new_attribute_error("the program cannot change a module of the tests"));
    }
    view.generic_setattr(name, value.clone(), vm)?;
    let member = text::lossy(name);
    let module = view.dict().and_then(|it| text::item(&it, "__name__", vm));
    // A live member is one and the same for both.
    let Some(module) = module.filter(|it| !live_members::of(it).contains(&member.as_str())) else {
        return Ok(());
    };
    if member.starts_with("__") {
        return Ok(());
    }
    let (builtins, name) = (&tests.0.policy.builtins, vm.ctx.intern_str(member));
    match &value {
        _ if module != "builtins" => {}
        PySetterValue::Assign(value) => builtins.set_item(name, value.clone(), vm)?,
        PySetterValue::Delete => drop(builtins.pop_item(name, vm)?),
    }
    let twin = match module.as_str() {
        "builtins" if !program.has(&module) => program.builtins_view(vm)?,
        _ => program.get(&module, vm)?,
    };
    match value {
        PySetterValue::Assign(value) => twin.set_attr(name, for_program(value, vm)?, vm),
        // The program may have deleted it already.
        PySetterValue::Delete => twin.del_attr(name, vm).or(Ok(())),
    }
}

/// The tests' view of a module, given the program's. Any other value is unchanged.
pub fn for_tests(value: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    translate(value, &*Views::of(vm)?, &TestViews::of(vm)?.0, vm)
}

pub fn for_program(value: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    translate(value, &TestViews::of(vm)?.0, &*Views::of(vm)?, vm)
}

fn translate(value: PyObjectRef, from: &Views, to: &Views, vm: &VirtualMachine) -> PyResult {
    if !value.downcastable::<PyModule>() {
        return Ok(value);
    }
    let views = from.modules.items_vec();
    let name = views.iter().find(|(_, view)| view.is(&value));
    match name.and_then(|(name, _)| text::of(name)) {
        Some(name) if to.has(&name) => to.get(&name, vm),
        _ => Ok(value),
    }
}
