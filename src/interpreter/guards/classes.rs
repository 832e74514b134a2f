//! Keeps a class from revealing which strings are interned, since the whole process shares that
//! table.
//!
//! RustPython looks for a class's attribute only if its name is interned. So every key of a class's
//! dict must be interned, and no snippet may hold the dict. Otherwise a run could test whether
//! another run's source had contained some text.

use rustpython_vm::builtins::{
    PyDict, PyMappingProxy, PyStr, PyStrInterned, PyTuple, PyType, PyTypeRef,
};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::types::SetAttr;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::graded::classes::Maker;
use super::policy::Policy;
use crate::interpreter::library::corrections::classes::{ClassBuilder, native_class};
use crate::interpreter::library::{Handle, Library};
use crate::interpreter::vm::disabled_guard::is_guard_disabled;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::ownership::mark_library_class;
use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(new, one, |metaclass: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    match &arguments.args[..] {
        [_, bases, members] if members.downcastable::<PyDict>() && Policy::current().is_some() => {
            // A more derived metaclass gets the members unchanged, and calls `type.__new__` with
            // them later.
            let winner = most_derived(&metaclass, bases).filter(|it| !it.is(&metaclass));
            match winner.and_then(|it| Some((it.slots().new.load()?, it))) {
                Some((new, winner)) => new(winner, arguments, vm),
                None => new_class(metaclass, arguments, original, vm),
            }
        }
        _ => original(metaclass, arguments, vm),
    }
});

// Interns the name now. A call of the `methodcaller` would otherwise pass on the interned string if
// there were one and a new string if not, and `is` would tell which.
slot_wrapper!(new_method_caller, one, |class: PyTypeRef, arguments: FuncArgs; vm| -> PyObjectRef {
    if let Some(name) = arguments.args.first().and_then(|it| it.downcast_ref::<PyStr>()) {
        vm.ctx.intern_str(name.as_wtf8());
    }
});

/// The most derived of `metaclass` and the metaclasses of `bases`, or `None` if they conflict.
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
    let maker = Maker::current(vm);
    for (key, mut value) in given {
        let Some(name) = key.downcast_ref::<PyStr>() else {
            let kind = key.class().name();
            return Err(vm.new_type_error(format!("attribute name must be string, not '{kind}'")));
        };
        // Drop a module that a library class would hold: a snippet's hook could see the class
        // before its patch replaces that member.
        if is_loading && value.downcastable::<Handle>() && !is_guard_disabled("loading") {
            value = vm.ctx.none();
        }
        if let Some(maker) = &maker {
            value = maker.member(name, value, vm);
        }
        // Intern a copy. RustPython would intern the snippet's own string if its text were new, and
        // `is` would reveal that.
        let known = vm.ctx.interned_str(name);
        let name = known.unwrap_or_else(|| vm.ctx.intern_str(name.as_wtf8()));
        members.set_item(name, value, vm)?;
    }
    arguments.args[2] = members.into();
    let made = original(metaclass, arguments, vm)?;
    // This covers classes that no `class` statement makes, such as a named tuple.
    if let Some(class) = made.downcast_ref::<PyType>().filter(|_| is_loading) {
        mark_library_class(class);
    }
    if let (Some(maker), Some(class)) = (maker, made.downcast_ref()) {
        maker.made(class);
    }
    Ok(made)
}

/// The key of a class's [`Cells`], which no identifier can be.
const CELLS: &str = "<cells>";

/// Fills the `__classcell__` and `__classdictcell__` of a class's body, as the first member whose
/// `__set_name__` is called. RustPython would put the class's real dict into the second cell, and
/// filling the first can run a `__del__` just before that.
#[derive(Debug)]
struct Cells {
    /// For `super()`.
    class: Option<PyObjectRef>,
    /// Where annotations look names up.
    scope: Option<PyObjectRef>,
}

native_class!(
    Cells,
    ClassBuilder::new("class_cells", |class| class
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

/// The items of a class's namespace, in its own order, which a subclass of `dict` may define.
fn items(members: &PyObjectRef, vm: &VirtualMachine) -> PyResult<Vec<(PyObjectRef, PyObjectRef)>> {
    if let Some(members) = members.downcast_ref_if_exact::<PyDict>(vm) {
        return Ok(members.items_vec());
    }
    let copy = vm.ctx.new_dict();
    copy.merge_object(members.clone(), vm)?;
    Ok(copy.items_vec())
}
