//! `sys.modules`, as the library sees it.
//!
//! The library looks modules up by names that a snippet chooses, such as a class's `__module__`,
//! and then reads and writes their globals. So it finds only the snippet's own views here.

use std::rc::Rc;

use rustpython_vm::function::OptionalArg;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::views::Views;
use crate::interpreter::library::{Library, changes};
use crate::interpreter::vm::custom_types::{add_method, python_class};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{modules, text};

#[derive(Debug)]
struct SysModules;

python_class!(SysModules, "modules", |class, _| {
    let (mapping, sequence) = (&class.slots().as_mapping, &class.slots().as_sequence);
    mapping
        .subscript
        .store(Some(|_, name, vm| find_or_blank(name, vm)));
    mapping.ass_subscript.store(Some(|_, _, _, _| Ok(())));
    sequence
        .contains
        .store(Some(|_, name, vm| Ok(find(name, vm)?.is_some())));
    for name in ["copy", "values"] {
        add_method(class, name, move |_: PyObjectRef, vm: &VirtualMachine| {
            let views = views(vm).map(|views| views.modules.clone());
            vm.call_method(
                views.unwrap_or_else(|| vm.ctx.new_dict()).as_object(),
                name,
                (),
            )
        });
    }
    add_method(
        class,
        "get",
        |_: PyObjectRef,
         name: PyObjectRef,
         default: OptionalArg,
         vm: &VirtualMachine|
         -> PyResult { Ok(find(&name, vm)?.unwrap_or_else(|| default.unwrap_or_none(vm))) },
    );
});

pub fn new(vm: &VirtualMachine) -> PyObjectRef {
    SysModules.into_pyobject(vm)
}

/// The snippet's views, which are hidden from a module that is loading.
fn views(vm: &VirtualMachine) -> Option<Rc<Views>> {
    (!changes::are_suspended()).then(|| Views::of_caller(vm).ok())?
}

fn find(name: &PyObject, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    // RustPython would take its own warning filters from this view.
    if text::of(name).is_some_and(|name| name == "warnings") {
        return Ok(None);
    }
    match views(vm) {
        Some(views) => views.modules.get_item_opt(name, vm),
        None => Ok(None),
    }
}

/// A loading module that looks itself up gets an empty module; its patch makes up for that.
fn find_or_blank(name: &PyObject, vm: &VirtualMachine) -> PyResult {
    let library = Library::of(vm)?;
    match find(name, vm)? {
        Some(view) => Ok(view),
        None if library.is_loading() && library.modules.contains_key(name, vm) => {
            modules::new("blank", vm.ctx.new_dict(), vm)
        }
        None => Err(vm.new_key_error(name.to_owned())),
    }
}
