//! Keeps the table of interned names, which the whole process shares, from showing in a class.
//!
//! RustPython looks for a class's attribute only if its name is in that table. So every key of a
//! class's dict must be in it too, and no snippet may hold the dict. Otherwise a run could test
//! whether another's source had held some text.

use rustpython_vm::builtins::{
    PyDict, PyMappingProxy, PyStr, PyStrInterned, PyTuple, PyType, PyTypeRef,
};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::types::SetAttr;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::policy::Policy;
use crate::interpreter::library::corrections::classes::{Blueprint, native_class};
use crate::interpreter::library::{Handle, Library};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::lifted::is_lifted;
use crate::interpreter::vm::ownership::mark_library_class;
use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(new, one, |metaclass: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    match &arguments.args[..] {
        [_, bases, members] if members.downcastable::<PyDict>() && Policy::current().is_some() => {
            // Another metaclass gets the members as they are, and comes back here with them.
            let winner = most_derived(&metaclass, bases).filter(|it| !it.is(&metaclass));
            match winner.and_then(|it| Some((it.slots().new.load()?, it))) {
                Some((new, winner)) => new(winner, arguments, vm),
                None => new_class(metaclass, arguments, original, vm),
            }
        }
        _ => original(metaclass, arguments, vm),
    }
});

// A call would pass on the interned string if there were one, and otherwise a new one.
slot_wrapper!(new_method_caller, one, |class: PyTypeRef, arguments: FuncArgs; vm| -> PyObjectRef {
    if let Some(name) = arguments.args.first().and_then(|it| it.downcast_ref::<PyStr>()) {
        vm.ctx.intern_str(name.as_wtf8());
    }
});

/// `None` if the metaclasses conflict.
fn most_derived(metaclass: &Py<PyType>, bases: &PyObject) -> Option<PyTypeRef> {
    let mut winner = metaclass.to_owned();
    for base in bases.downcast_ref::<PyTuple>()?.as_slice() {
        if !winner.fast_issubclass(base.class()) {
            base.class().fast_issubclass(&winner).then_some(())?;
            winner = base.class().to_owned();
        }
    }
    Some(winner)
}

fn new_class(
    metaclass: PyTypeRef,
    mut arguments: FuncArgs,
    original: new::Slot,
    vm: &VirtualMachine,
) -> PyResult {
    let (mut given, members) = (items(&arguments.args[2], vm)?, vm.ctx.new_dict());
    let mut take_cell = |name: &PyStrInterned| {
        let is_cell = |(key, value): &(PyObjectRef, PyObjectRef)| {
            value.class().is(vm.ctx.types.cell_type)
                && key
                    .downcast_ref::<PyStr>()
                    .is_some_and(|key| key.as_bytes() == name.as_bytes())
        };
        given
            .extract_if(.., |it| is_cell(it))
            .last()
            .map(|(_, cell)| cell)
    };
    let cells = Cells {
        class: take_cell(vm.ctx.names.__classcell__),
        scope: take_cell(vm.ctx.names.__classdictcell__),
    };
    if cells.class.is_some() || cells.scope.is_some() {
        members.set_item(vm.ctx.intern_str(CELLS), cells.into_pyobject(vm), vm)?;
    }
    let is_loading = Library::current().is_some_and(|library| library.is_loading());
    for (key, mut value) in given {
        let Some(name) = key.downcast_ref::<PyStr>() else {
            let kind = key.class().name();
            return Err(vm.new_type_error(format!("attribute name must be string, not '{kind}'")));
        };
        // A hook could see the class before the patch that gives it something in a module's place.
        if is_loading && value.downcastable::<Handle>() && !is_lifted("loading") {
            value = vm.ctx.none();
        }
        // RustPython would intern the snippet's own string if its text were new, and `is` would tell.
        let known = vm.ctx.interned_str(name);
        let name = known.unwrap_or_else(|| vm.ctx.intern_str(name.as_wtf8()));
        members.set_item(name, value, vm)?;
    }
    arguments.args[2] = members.into();
    let made = original(metaclass, arguments, vm)?;
    // Such as a named tuple, which no `class` statement makes.
    if let Some(class) = made.downcast_ref::<PyType>().filter(|_| is_loading) {
        mark_library_class(class);
    }
    Ok(made)
}

/// The key of a class's [`Cells`], which no identifier can be.
const CELLS: &str = "<cells>";

/// Fills the cells of a class's body, as its first member to be told of the class. RustPython would
/// put the dict itself into the second, and filling the first can run a `__del__` just before.
#[derive(Debug)]
struct Cells {
    /// For `super()`.
    class: Option<PyObjectRef>,
    /// Where annotations look names up.
    scope: Option<PyObjectRef>,
}

native_class!(
    Cells,
    Blueprint::new("class_cells", |class| class
        .method("__set_name__", fill_cells)),
    holds | it | it.class.iter().chain(&it.scope)
);

fn fill_cells(
    cells: PyRef<Cells>,
    class: PyTypeRef,
    _: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let key = vm.ctx.intern_str(CELLS);
    if class.attributes().get(key).is_some_and(|it| it.is(&cells)) {
        <PyType as SetAttr>::setattro(&class, key, PySetterValue::Delete, vm)?;
    }
    if let Some(cell) = &cells.class {
        cell.set_attr("cell_contents", class.clone(), vm)?;
    }
    if let Some(cell) = &cells.scope {
        cell.set_attr(
            "cell_contents",
            PyMappingProxy::from(class).into_pyobject(vm),
            vm,
        )?;
    }
    Ok(())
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
