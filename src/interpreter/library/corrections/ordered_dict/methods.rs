//! What an `OrderedDict` does not inherit from `dict`. As in CPython, whatever adds items goes
//! through a subclass's `__setitem__`.

use rustpython_vm::builtins::{
    PyDict, PyStr, PyTupleRef, PyTypeRef, object_generic_set_dict, object_get_dict,
};
use rustpython_vm::function::{ArgIterable, Either, FuncArgs, OptionalArg, PyComparisonValue};
use rustpython_vm::protocol::PyMapping;
use rustpython_vm::recursion::ReprGuard;
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{
    AsObject, FromArgs, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::iterator::{OrderedDictIter, Part};
use super::{OrderedDict, views};
use crate::interpreter::library::corrections::classes::Members;
use crate::interpreter::library::corrections::linked_map::{self, End};
use crate::interpreter::library::corrections::{dicts, reprs};

type It = Py<OrderedDict>;

pub fn define(class: Members) {
    let slots = class.slots();
    slots.init.store(Some(|it, arguments, vm| {
        update(it.try_downcast_ref(vm)?, arguments, vm)
    }));
    slots.as_mapping.ass_subscript.store(Some(assign));
    slots.iter.store(Some(|it, vm| {
        Ok(
            OrderedDictIter::over(it.try_downcast_ref(vm)?, Part::Keys, End::Oldest)
                .into_pyobject(vm),
        )
    }));
    slots.repr.store(Some(repr));
    slots.richcompare.store(Some(compare));
    slots.as_number.or.store(Some(merge));
    slots.as_number.right_or.store(Some(merge));
    slots.as_number.inplace_or.store(Some(|it, other, vm| {
        add_all(it, other, vm).map(|()| it.to_owned())
    }));
    class.accessor("__dict__", |it| {
        it.with_get(object_get_dict)
            .with_set(object_generic_set_dict)
    });
    class.method("__reversed__", |it: PyRef<OrderedDict>| {
        OrderedDictIter::over(&it, Part::Keys, End::Newest)
    });
    class.method("__reduce__", reduce);
    class.method("clear", clear);
    class.method("copy", copy);
    class.method("move_to_end", move_to_end);
    class.method("pop", pop);
    class.method("popitem", pop_item);
    class.method("setdefault", set_default);
    class.method("update", update);
    class.class_method("fromkeys", from_keys);
    views::define(class);
}

pub fn new(class: PyTypeRef, _: FuncArgs, vm: &VirtualMachine) -> PyResult {
    Ok(OrderedDict::default().into_ref_with_type(vm, class)?.into())
}

fn find(it: &It, key: &PyObject, vm: &VirtualMachine) -> PyResult<Option<usize>> {
    linked_map::find(&it.order, key, key.hash(vm)?, vm)
}

fn assign(
    it: PyMapping<'_>,
    key: &PyObject,
    value: Option<PyObjectRef>,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let it: &It = it.obj.try_downcast_ref(vm)?;
    let Some(value) = value else {
        let index = find(it, key, vm)?.ok_or_else(|| vm.new_key_error(key.to_owned()))?;
        return take(it, index, vm).map(drop);
    };
    let hash = key.hash(vm)?;
    it.items.inner_setitem(key, value, vm)?;
    if linked_map::find(&it.order, key, hash, vm)?.is_none() {
        it.order.lock().push(key.to_owned(), hash, ());
    }
    Ok(())
}

fn take(it: &It, index: usize, vm: &VirtualMachine) -> PyResult<(PyObjectRef, PyObjectRef)> {
    let key = it.order.lock().remove(index).key;
    let value = it.value(&key, vm)?;
    let delete = vm
        .ctx
        .types
        .dict_type
        .slots()
        .as_mapping
        .ass_subscript
        .load();
    delete.expect("a dict's items can be deleted")(
        it.as_object().mapping_unchecked(),
        &key,
        None,
        vm,
    )?;
    Ok((key, value))
}

fn clear(it: &It) {
    let keys = it.order.lock().clear();
    it.items.clear();
    drop(keys);
}

fn end(last: OptionalArg, vm: &VirtualMachine) -> PyResult<End> {
    let is_last = last.map_or(Ok(true), |last| last.try_to_bool(vm))?;
    Ok(if is_last { End::Newest } else { End::Oldest })
}

#[derive(FromArgs)]
struct Move {
    #[pyarg(any)]
    key: PyObjectRef,
    #[pyarg(any, optional)]
    last: OptionalArg,
}

fn move_to_end(it: &It, Move { key, last }: Move, vm: &VirtualMachine) -> PyResult<()> {
    let end = end(last, vm)?;
    let index = find(it, &key, vm)?.ok_or_else(|| vm.new_key_error(key.clone()))?;
    it.order.lock().move_to(end, index);
    Ok(())
}

#[derive(FromArgs)]
struct Last {
    #[pyarg(any, optional)]
    last: OptionalArg,
}

fn pop_item(
    it: &It,
    Last { last }: Last,
    vm: &VirtualMachine,
) -> PyResult<(PyObjectRef, PyObjectRef)> {
    let end = end(last, vm)?;
    let index = it.order.lock().end(end);
    take(
        it,
        index.ok_or_else(|| vm.new_key_error(vm.new_pyobj("dictionary is empty")))?,
        vm,
    )
}

#[derive(FromArgs)]
struct Lookup {
    #[pyarg(any)]
    key: PyObjectRef,
    #[pyarg(any, optional)]
    default: OptionalArg,
}

fn pop(it: &It, Lookup { key, default }: Lookup, vm: &VirtualMachine) -> PyResult {
    match find(it, &key, vm)? {
        Some(index) => Ok(take(it, index, vm)?.1),
        None => default.ok_or_else(|| vm.new_key_error(key)),
    }
}

fn set_default(it: &It, Lookup { key, default }: Lookup, vm: &VirtualMachine) -> PyResult {
    let it = it.as_object();
    if vm._contains(it, &key)? {
        return it.get_item(&*key, vm);
    }
    let default = default.unwrap_or_none(vm);
    it.set_item(&*key, default.clone(), vm)?;
    Ok(default)
}

#[derive(FromArgs)]
struct Keys {
    #[pyarg(any)]
    iterable: ArgIterable,
    #[pyarg(any, optional)]
    value: OptionalArg,
}

fn from_keys(class: PyObjectRef, Keys { iterable, value }: Keys, vm: &VirtualMachine) -> PyResult {
    let (made, value) = (class.call((), vm)?, value.unwrap_or_none(vm));
    for key in iterable.iter(vm)? {
        made.set_item(&*key?, value.clone(), vm)?;
    }
    Ok(made)
}

fn update(it: &It, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult<()> {
    match &arguments.args[..] {
        [] => {}
        [items] => add_all(it.as_object(), items, vm)?,
        many => {
            return Err(
                vm.new_type_error(format!("expected at most 1 argument, got {}", many.len()))
            );
        }
    }
    let mut named = arguments.kwargs.into_iter();
    named.try_for_each(|(name, value)| it.as_object().set_item(&name, value, vm))
}

fn add_all(it: &PyObject, source: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    if let Some(dict) = source.downcast_ref_if_exact::<PyDict>(vm) {
        let mut items = dict.items_vec().into_iter();
        return items.try_for_each(|(key, value)| it.set_item(&*key, value, vm));
    }
    if let Some(keys) = vm.get_attribute_opt(source, "keys")? {
        for key in keys
            .call((), vm)?
            .try_into_value::<ArgIterable>(vm)?
            .iter(vm)?
        {
            let key = key?;
            it.set_item(&*key, source.get_item(&*key, vm)?, vm)?;
        }
        return Ok(());
    }
    for pair in source
        .to_owned()
        .try_into_value::<ArgIterable>(vm)?
        .iter(vm)?
    {
        let pair = pair?.try_into_value::<ArgIterable>(vm)?;
        match &pair.iter(vm)?.take(3).collect::<PyResult<Vec<_>>>()?[..] {
            [key, value] => it.set_item(&**key, value.clone(), vm)?,
            [] => return Err(vm.new_value_error("need more than 0 values to unpack")),
            [_] => return Err(vm.new_value_error("need more than 1 value to unpack")),
            _ => return Err(vm.new_value_error("too many values to unpack (expected 2)")),
        }
    }
    Ok(())
}

fn copy(it: &It, vm: &VirtualMachine) -> PyResult {
    let copy = it.class().as_object().call((), vm)?;
    let keys = OrderedDictIter::over(it, Part::Keys, End::Oldest);
    while let Some(key) = keys.next(vm)? {
        copy.set_item(&*key, it.as_object().get_item(&*key, vm)?, vm)?;
    }
    Ok(copy)
}

fn merge(left: &PyObject, right: &PyObject, vm: &VirtualMachine) -> PyResult {
    if !left.downcastable::<PyDict>() || !right.downcastable::<PyDict>() {
        return Ok(vm.ctx.not_implemented());
    }
    let ordered = if left.downcastable::<OrderedDict>() {
        left
    } else {
        right
    };
    let merged = ordered.class().as_object().call((left.to_owned(),), vm)?;
    add_all(&merged, right, vm)?;
    Ok(merged)
}

fn reduce(it: &It, vm: &VirtualMachine) -> PyResult<PyTupleRef> {
    let state = vm.call_method(it.as_object(), "__getstate__", ())?;
    let items: PyObjectRef = vm
        .call_method(it.as_object(), "items", ())?
        .get_iter(vm)?
        .into();
    Ok(vm.new_tuple((
        it.class().to_owned(),
        vm.ctx.empty_tuple.clone(),
        state,
        vm.ctx.none(),
        items,
    )))
}

fn repr(it: &PyObject, vm: &VirtualMachine) -> PyResult<PyRef<PyStr>> {
    if it.length(vm)? == 0 {
        return Ok(vm.ctx.new_str(format!("{}()", it.class().name())));
    }
    let Some(_guard) = ReprGuard::enter(vm, it) else {
        return Ok(vm.ctx.new_str("..."));
    };
    let plain = vm.ctx.new_dict();
    plain.merge_object(it.to_owned(), vm)?;
    reprs::with_items(it, "", plain.into(), vm)
}

fn compare(
    left: &PyObject,
    right: &PyObject,
    op: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<Either<PyObjectRef, PyComparisonValue>> {
    let (Some(ours), Some(theirs)) = (left.downcast_ref(), right.downcast_ref()) else {
        return Ok(Either::B(PyComparisonValue::NotImplemented));
    };
    let is_equal =
        || Ok((dicts::are_equal(ours, theirs, vm)? && are_in_one_order(left, right, vm)?).into());
    op.eq_only(is_equal).map(Either::B)
}

/// Whether the keys are in the same order. That matters only if both are `OrderedDict`s.
fn are_in_one_order(left: &PyObject, right: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    let keys = |dict: &PyObject| {
        Some(OrderedDictIter::over(
            dict.downcast_ref()?,
            Part::Keys,
            End::Oldest,
        ))
    };
    let (Some(ours), Some(theirs)) = (keys(left), keys(right)) else {
        return Ok(true);
    };
    while let (Some(our), Some(their)) = (ours.next(vm)?, theirs.next(vm)?) {
        if !vm.identical_or_equal(&our, &their)? {
            return Ok(false);
        }
    }
    Ok(true)
}
