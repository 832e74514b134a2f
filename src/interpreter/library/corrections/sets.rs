//! Sets, and the views of dicts that act as sets.

use rustpython_vm::builtins::{PyFrozenSet, PySet};
use rustpython_vm::function::{ArgIterable, Either, PyComparisonValue};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(compare_view, one, |view: &PyObject, other: &PyObject, op: PyComparisonOp; vm, _original| -> Either<PyObjectRef, PyComparisonValue> {
    Ok(Either::B(match is_view(view) && (is_set(other) || is_view(other)) {
        true => compare(view, other, op, vm)?.into(),
        false => PyComparisonValue::NotImplemented,
    }))
});
slot_wrapper!(in_place, one, |set: &PyObject, other: &PyObject; vm, original| -> PyObjectRef {
    match is_set(other) {
        true => original(set, other, vm),
        false => Ok(vm.ctx.not_implemented()),
    }
});

fn is_set(object: &PyObject) -> bool {
    object.downcastable::<PySet>() || object.downcastable::<PyFrozenSet>()
}

fn is_view(object: &PyObject) -> bool {
    const VIEWS: &[&str] = &["dict_keys", "dict_items", "odict_keys", "odict_items"];
    object.class().heaptype_ext().is_none() && VIEWS.contains(&&*object.class().name())
}

fn compare(
    left: &PyObject,
    right: &PyObject,
    op: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<bool> {
    let (part, whole) = match op {
        PyComparisonOp::Ne => return Ok(!compare(left, right, PyComparisonOp::Eq, vm)?),
        PyComparisonOp::Gt | PyComparisonOp::Ge => (right, left),
        _ => (left, right),
    };
    if !op.eval_ord(left.length(vm)?.cmp(&right.length(vm)?)) {
        return Ok(false);
    }
    for item in part
        .to_owned()
        .try_into_value::<ArgIterable>(vm)?
        .iter(vm)?
    {
        if !vm._contains(whole, &*item?)? {
            return Ok(false);
        }
    }
    Ok(true)
}
