//! The views that an `OrderedDict`'s `keys`, `values` and `items` return.

use rustpython_vm::builtins::{PyStr, PyTuple};
use rustpython_vm::protocol::PySequence;
use rustpython_vm::recursion::ReprGuard;
use rustpython_vm::{AsObject, Context, Py, PyObject, PyPayload, PyRef, PyResult, VirtualMachine};

use super::OrderedDict;
use super::iterator::{OrderedDictIter, Part};
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::library::corrections::linked_map::End;
use crate::interpreter::library::corrections::{reprs, sets};
use crate::interpreter::limits::stop::checkpoint;

macro_rules! views {
    ($($view:ident $method:literal $name:literal $contains:expr;)*) => {
        $(#[derive(Debug)]
        struct $view(PyRef<OrderedDict>);

        native_class!($view, ClassBuilder::new($name, $view::define), holds | it | [&it.0]);

        impl $view {
            fn define(class: Members) {
                let slots = class.slots();
                slots.repr.store(Some(repr));
                slots.iter.store(Some(|view, vm| {
                    let dict = &view.try_downcast_ref::<Self>(vm)?.0;
                    Ok(OrderedDictIter::over(dict, Part::$view, End::Oldest).into_pyobject(vm))
                }));
                slots.as_sequence.length.store(Some(|view, vm| Ok(view.obj.try_downcast_ref::<Self>(vm)?.0.items.__len__())));
                class.method("__reversed__", |view: PyRef<Self>| OrderedDictIter::over(&view.0, Part::$view, End::Newest));
                class.getter("mapping", |view: &Py<Self>, vm| vm.ctx.types.mappingproxy_type.as_object().call((view.0.clone(),), vm));
                let contains: Option<Contains> = $contains;
                if contains.is_some() {
                    slots.as_sequence.contains.store(contains);
                    sets::make_set_like(class);
                }
            }
        })*

        /// Creates the classes now, so that they get their overrides with the other native types.
        pub fn define(dict: Members) {
            OrderedDictIter::class(Context::genesis());
            $($view::class(Context::genesis());
            dict.method($method, |dict: PyRef<OrderedDict>| $view(dict));)*
        }
    };
}

type Contains = fn(PySequence<'_>, &PyObject, &VirtualMachine) -> PyResult<bool>;

views! {
    Keys "keys" "odict_keys" Some(has_key);
    Values "values" "odict_values" None;
    Items "items" "odict_items" Some(has_item);
}

fn has_key(view: PySequence<'_>, key: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    let dict = &view.obj.try_downcast_ref::<Keys>(vm)?.0;
    Ok(dict.items.inner_getitem_opt(key, vm)?.is_some())
}

fn has_item(view: PySequence<'_>, item: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    let dict = &view.obj.try_downcast_ref::<Items>(vm)?.0;
    let Some([key, value]) = item.downcast_ref::<PyTuple>().map(|it| it.as_slice()) else {
        return Ok(false);
    };
    let found = dict.items.inner_getitem_opt(&**key, vm)?;
    found.map_or(Ok(false), |found| vm.identical_or_equal(&found, value))
}

fn repr(view: &PyObject, vm: &VirtualMachine) -> PyResult<PyRef<PyStr>> {
    checkpoint(vm)?;
    let Some(_guard) = ReprGuard::enter(vm, view) else {
        return Ok(vm.ctx.new_str("..."));
    };
    reprs::with_items(
        view,
        "",
        vm.new_pyobj(vm.extract_elements_with(view, Ok)?),
        vm,
    )
}
