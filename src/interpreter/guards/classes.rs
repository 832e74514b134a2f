//! Keeps the table of interned names, which the whole process shares, from showing in a class.
//!
//! RustPython looks for a class's attribute only if its name is in that table. So every key of a
//! class's dict must be in it too, and no snippet may hold the dict. Otherwise a run could test
//! whether another's source had held some text.

use rustpython_vm::builtins::{PyDict, PyMappingProxy, PyStr, PyTuple, PyType, PyTypeRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::policy::Policy;
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::ownership::mark_library_class;
use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(new, one, |metaclass: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    match &arguments.args[..] {
        [_, bases, members] if members.downcastable::<PyDict>() && Policy::current().is_some() => {
            // Another metaclass gets the members as they are, and comes back here with them.
            let winner = most_derived(&metaclass, bases);
            match winner.slots().new.load().filter(|_| !winner.is(&metaclass)) {
                Some(new) => new(winner, arguments, vm),
                None => new_class(metaclass, arguments, original, vm),
            }
        }
        _ => original(metaclass, arguments, vm),
    }
});

fn most_derived(metaclass: &Py<PyType>, bases: &PyObject) -> PyTypeRef {
    let bases = bases.downcast_ref::<PyTuple>();
    let mut winner = metaclass.to_owned();
    for base in bases.map_or(&[][..], |bases| bases.as_slice()) {
        if base.class().fast_issubclass(&winner) {
            winner = base.class().to_owned();
        }
    }
    winner
}

fn new_class(
    metaclass: PyTypeRef,
    mut arguments: FuncArgs,
    original: new::Slot,
    vm: &VirtualMachine,
) -> PyResult {
    let (members, mut scope) = (vm.ctx.new_dict(), None);
    for (key, value) in items(&arguments.args[2], vm)? {
        let Some(name) = key.downcast_ref::<PyStr>() else {
            let kind = key.class().name();
            return Err(vm.new_type_error(format!("attribute name must be string, not '{kind}'")));
        };
        // RustPython would intern the snippet's own string if its text were new, and `is` would tell.
        let known = vm.ctx.interned_str(name);
        let name = known.unwrap_or_else(|| vm.ctx.intern_str(name.as_wtf8()));
        match name.is(vm.ctx.names.__classdictcell__) && value.class().is(vm.ctx.types.cell_type) {
            true => scope = Some(value),
            false => members.set_item(name, value, vm)?,
        }
    }
    arguments.args[2] = members.into();
    let made = original(metaclass, arguments, vm)?;
    let Some(class) = made.downcast_ref::<PyType>() else {
        return Ok(made);
    };
    // Such as a named tuple, which no `class` statement makes.
    if Library::current().is_some_and(|library| library.is_loading()) {
        mark_library_class(class);
    }
    // Annotations look names up in this cell, into which RustPython would put the dict itself.
    if let Some(scope) = scope {
        let members = PyMappingProxy::from(class.to_owned());
        scope.set_attr("cell_contents", members.into_pyobject(vm), vm)?;
    }
    Ok(made)
}

/// A subclass of `dict` may have an order of its own.
fn items(members: &PyObjectRef, vm: &VirtualMachine) -> PyResult<Vec<(PyObjectRef, PyObjectRef)>> {
    if let Some(members) = members.downcast_ref_if_exact::<PyDict>(vm) {
        return Ok(members.items_vec());
    }
    let copy = vm.ctx.new_dict();
    copy.merge_object(members.clone(), vm)?;
    Ok(copy.items_vec())
}
