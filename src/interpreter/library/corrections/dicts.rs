//! A dict is compared and copied by its stored items, whatever `__getitem__` and `__missing__` say.

use rustpython_vm::builtins::{PyDict, PyStr, PyType};
use rustpython_vm::function::{
    Either, FuncArgs, ItemDoc, PyComparisonValue, PyMethodDef, PyMethodFlags,
};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::messages::wording;
use crate::interpreter::limits::estimate::native_base;
use crate::interpreter::vm::code::UNPACK;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

slot_wrapper!(compare, one, |left: &PyObject, right: &PyObject, op: PyComparisonOp; vm, original| -> Either<PyObjectRef, PyComparisonValue> {
    let is_plain = |dict: &PyObject| dict.class().is(vm.ctx.types.dict_type);
    match (left.downcast_ref::<PyDict>(), right.downcast_ref::<PyDict>()) {
        (Some(ours), Some(theirs)) if !(is_plain(left) && is_plain(right)) => {
            op.eq_only(|| Ok(are_equal(ours, theirs, vm)?.into())).map(Either::B)
        }
        _ => original(left, right, op, vm),
    }
});

pub fn are_equal(left: &Py<PyDict>, right: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<bool> {
    if left.__len__() != right.__len__() {
        return Ok(false);
    }
    for (key, value) in left {
        match right.inner_getitem_opt(&*key, vm)? {
            Some(other) if vm.identical_or_equal(&value, &other)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A plain copy of a subclass's stored items. `None` if it has its own `__iter__`, and so is read
/// like any other mapping.
fn stored(mapping: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let dict = subclass(mapping, vm)?;
    walks_like_dict(dict, vm).then(|| dict.copy().into_pyobject(vm))
}

fn subclass<'a>(mapping: &'a PyObject, vm: &VirtualMachine) -> Option<&'a Py<PyDict>> {
    let is_plain = mapping.class().is(vm.ctx.types.dict_type);
    mapping.downcast_ref::<PyDict>().filter(|_| !is_plain)
}

fn walks_like_dict(dict: &Py<PyDict>, vm: &VirtualMachine) -> bool {
    let iterate = |class: &Py<PyType>| class.slots().iter.load().map(|slot| slot as usize);
    iterate(dict.class()) == iterate(vm.ctx.types.dict_type)
}

/// For a subclass with its own `__iter__`, a plain dict of the items that its methods report.
fn declared(mapping: &PyObject, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    if subclass(mapping, vm).is_none_or(|dict| walks_like_dict(dict, vm)) {
        return Ok(None);
    }
    let plain = vm.ctx.new_dict();
    plain.merge_object(mapping.to_owned(), vm)?;
    Ok(Some(plain.into()))
}

fn use_stored(argument: Option<&mut PyObjectRef>, vm: &VirtualMachine) {
    if let Some(argument) = argument
        && let Some(items) = stored(argument, vm)
    {
        *argument = items;
    }
}

slot_wrapper!(offer_unpack, one, |ellipsis: &PyObject, name: &Py<PyStr>; vm| -> PyObjectRef {
    static DEFINITION: PyMethodDef = PyMethodDef::new_const(UNPACK, unpack, PyMethodFlags::O, ItemDoc::NONE);
    if name.as_bytes() == UNPACK.as_bytes() {
        return Ok(DEFINITION.build_function(&vm.ctx).into());
    }
});

/// Implements [`UNPACK`]: returns what `**` is to read in place of its operand.
fn unpack(mapping: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
    stored(&mapping, vm).unwrap_or(mapping)
}

pub fn update(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    use_stored(arguments.args.get_mut(1), vm);
    name_key(original(arguments), vm)
}

slot_wrapper!(initialise, one, |dict: &PyObject, arguments: FuncArgs; vm, original| -> () {
    // The items come last, after a `defaultdict`'s factory.
    let mut arguments = arguments;
    use_stored(arguments.args.last_mut(), vm);
    name_key(original(dict, arguments, vm), vm)
});
slot_wrapper!(construct, one, |class: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm, original| -> PyObjectRef {
    let mut arguments = arguments;
    use_stored(arguments[..count].first_mut(), vm);
    name_key(original(class, arguments, count, keywords, vm), vm)
});
slot_wrapper!(merge_in_place, one, |dict: &PyObject, other: &PyObject; vm, original| -> PyObjectRef {
    original(dict, stored(other, vm).as_deref().unwrap_or(other), vm)
});
slot_wrapper!(merge, one, |left: &PyObject, right: &PyObject; vm, original| -> PyObjectRef {
    // A `defaultdict` on the right gives the result its factory, and already reads its own items
    // correctly.
    let is_owner = &*native_base(right).name() == "defaultdict" && &*native_base(left).name() != "defaultdict";
    let items = match stored(right, vm) {
        _ if is_owner || !left.downcastable::<PyDict>() => None,
        None => declared(right, vm)?,
        items => items,
    };
    original(left, items.as_deref().unwrap_or(right), vm)
});

pub fn copy(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [dict] => declared(dict, vm)?.map_or_else(|| original(arguments), Ok),
        _ => original(arguments),
    }
}

/// A `defaultdict`'s copy is of its own class.
pub fn copy_default(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [dict] if dict.class().heaptype_ext().is_some() => {
            let factory = dict.get_attr("default_factory", vm)?;
            dict.class().as_object().call((factory, dict.clone()), vm)
        }
        _ => original(arguments),
    }
}

fn name_key<T>(result: PyResult<T>, vm: &VirtualMachine) -> PyResult<T> {
    result.inspect_err(|error| wording::reword_unhashable_key(error, vm))
}
