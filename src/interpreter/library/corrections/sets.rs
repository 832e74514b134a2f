//! Sets, and the views of dicts that act as sets.

use rustpython_vm::builtins::{PyFrozenSet, PySet};
use rustpython_vm::function::{ArgIterable, Either, FuncArgs, PyComparisonValue};
use rustpython_vm::types::{PyComparisonOp, hash_not_implemented};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::classes::Members;
use super::tombstones;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

type Comparison = Either<PyObjectRef, PyComparisonValue>;

slot_wrapper!(compare_view, one, |view: &PyObject, other: &PyObject, op: PyComparisonOp; vm, _original| -> Comparison {
    compare_if_sets(view, other, op, vm)
});
slot_wrapper!(compare_long, one, |set: &PyObject, other: &PyObject, op: PyComparisonOp; vm| -> Comparison {
    if are_long(set, other, vm)? {
        return Ok(Either::B(compare(set, other, op, vm)?.into()));
    }
});
slot_wrapper!(intersect_view, one, |left: &PyObject, right: &PyObject; vm, _original| -> PyObjectRef {
    intersect(left, right, vm)
});
slot_wrapper!(in_place, one, |set: &PyObject, other: &PyObject; vm, original| -> PyObjectRef {
    if !is_set(other) {
        return Ok(vm.ctx.not_implemented());
    }
    let result = original(set, other, vm)?;
    tombstones::compact(set, vm).map(|()| result)
});

pub fn is_disjoint(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match &arguments.args[..] {
        [set, other] if arguments.kwargs.is_empty() && are_long(set, other, vm)? => {
            Ok(vm.new_pyobj(share_nothing(set, other, vm)?))
        }
        _ => original(arguments),
    }
}

/// Whether both are long native sets. RustPython would copy a whole one before it looks at the
/// first item.
fn are_long(set: &PyObject, other: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    const SHORT: usize = 256;
    let is_plain = |it: &PyObject| is_set(it) && it.class().heaptype_ext().is_none();
    Ok(is_plain(set) && is_plain(other) && set.length(vm)? > SHORT && other.length(vm)? > SHORT)
}

/// Adds the set operators to a view class of ours, which must define `len` and `in`.
pub fn make_set_like(class: Members) {
    let (slots, numbers) = (class.slots(), &class.slots().as_number);
    slots.hash.store(Some(hash_not_implemented));
    slots.richcompare.store(Some(compare_if_sets));
    macro_rules! operators {
        ($($slot:ident $right:ident $operation:expr;)*) => {$(
            numbers.$slot.store(Some($operation));
            numbers.$right.store(numbers.$slot.load());
        )*};
    }
    operators! {
        and right_and intersect;
        or right_or |left, right, vm| combine(left, "update", right, vm);
        subtract right_subtract |left, right, vm| combine(left, "difference_update", right, vm);
        xor right_xor |left, right, vm| combine(left, "symmetric_difference_update", right, vm);
    }
    class.method(
        "isdisjoint",
        |view: PyObjectRef, other: PyObjectRef, vm: &VirtualMachine| {
            share_nothing(&view, &other, vm)
        },
    );
}

fn share_nothing(view: &PyObject, other: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    Ok(shared(view, other, vm)?.next().transpose()?.is_none())
}

fn combine(left: &PyObject, method: &str, right: &PyObject, vm: &VirtualMachine) -> PyResult {
    let set = vm
        .ctx
        .types
        .set_type
        .as_object()
        .call((left.to_owned(),), vm)?;
    vm.call_method(&set, method, (right.to_owned(),))?;
    Ok(set)
}

fn intersect(left: &PyObject, right: &PyObject, vm: &VirtualMachine) -> PyResult {
    let (view, other) = if is_view(left) {
        (left, right)
    } else {
        (right, left)
    };
    let set = PySet::default();
    shared(view, other, vm)?.try_for_each(|item| set.add(item?, vm))?;
    Ok(set.into_pyobject(vm))
}

/// The items that both have. It iterates over the shorter one, if `other` is a set or a view.
fn shared<'a>(
    view: &'a PyObject,
    other: &'a PyObject,
    vm: &'a VirtualMachine,
) -> PyResult<impl Iterator<Item = PyResult> + 'a> {
    let is_longer = (is_set(other) || is_view(other)) && other.length(vm)? > view.length(vm)?;
    let (asked, walked) = if is_longer {
        (other, view)
    } else {
        (view, other)
    };
    let items = walked.get_iter(vm)?.into_iter::<PyObjectRef>(vm);
    let if_shared = move |item: PyResult| -> PyResult<Option<PyObjectRef>> {
        let item = item?;
        Ok(vm._contains(asked, &item)?.then_some(item))
    };
    Ok(items.filter_map(move |item| if_shared(item).transpose()))
}

fn compare_if_sets(
    view: &PyObject,
    other: &PyObject,
    op: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<Comparison> {
    checkpoint(vm)?;
    Ok(Either::B(
        match is_view(view) && (is_set(other) || is_view(other)) {
            true => compare(view, other, op, vm)?.into(),
            false => PyComparisonValue::NotImplemented,
        },
    ))
}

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
