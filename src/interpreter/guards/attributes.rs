//! Replaces the descriptors that lead past the allowlist. `allowlist::guarded` lists them.

use rustpython_vm::builtins::{PyList, PyModule, PyTuple, PyType, PyTypeRef};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::policy::Policy;
use super::{denial, graded, proxies};
use crate::allowlist::guarded::{Denied, Guarded};
use crate::interpreter::library::{Library, changes, is_library_module};
use crate::interpreter::vm::descriptors::{read, replace, write};
use crate::interpreter::vm::disabled_guard::is_guard_disabled;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_is_one_of};
use crate::interpreter::vm::native_types::{self, NativeType};
use crate::interpreter::vm::ownership::{is_mutable_class, is_snippet_class, is_snippet_function};
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::{Original, wrap_method};

/// These evaluate a function's annotations in that function's own scope.
const ANNOTATION_READERS: &[&str] = &["annotationlib", "typing"];
/// These call `__subclasses__` of an abstract class, to find out what counts as an instance of it.
const SUBCLASS_READERS: &[&str] = &["abc", "functools"];
/// The modules whose abstract classes [`SUBCLASS_READERS`] must be able to find.
pub const ABSTRACT_MODULES: &[&str] = &["collections.abc", "numbers", "io"];

/// Guards an attribute of `class`, and returns whether the class has that attribute.
pub fn guard(class: NativeType, guarded: &'static Guarded, vm: &VirtualMachine) -> bool {
    let name = guarded.name;
    if name == "__subclasses__" {
        return wrap_method(class, name, vm, subclasses);
    }
    let get = move |real: &PyObject, owner: &PyObject, vm: &VirtualMachine| {
        let value = read(real, owner, vm)?;
        if is_guard_disabled(name) {
            return Ok(value);
        }
        match Policy::current() {
            Some(policy) => allowed_value(guarded, owner, value, &policy, vm)?
                .ok_or_else(|| denial::attribute(owner, name, vm)),
            None => Ok(value),
        }
    };
    let set = move |real: &PyObject, owner: PyObjectRef, value, vm: &VirtualMachine| {
        if Policy::current().is_some() && !is_own_function(&owner, vm) {
            return Err(denial::attribute(&owner, name, vm));
        }
        write(real, owner, value, vm)
    };
    replace(class, name, get, set, vm)
}

fn is_own_function(function: &PyObject, vm: &VirtualMachine) -> bool {
    is_snippet_function(function, vm) && !graded::is_prying(function, vm)
}

/// What the caller gets in place of the `real` value, or `None` to deny it.
fn allowed_value(
    guarded: &Guarded,
    owner: &PyObject,
    real: PyObjectRef,
    policy: &Policy,
    vm: &VirtualMachine,
) -> PyResult<Option<PyObjectRef>> {
    let reads_annotations =
        || is_own_function(owner, vm) && caller_is_one_of(ANNOTATION_READERS, vm);
    Ok(match (guarded.name, guarded.denied) {
        ("__globals__", _) if reads_annotations() => Some(real),
        ("__builtins__", _) if reads_annotations() => Some(policy.visible_builtins(vm)?.into()),
        // `doctest` only compares a function's globals with its module's, so `None` is enough.
        ("__globals__", _) if caller_is_one_of(&["doctest"], vm) => Some(vm.ctx.none()),
        ("__self__", _) => (!is_private_owner(&real, vm)?).then_some(real),
        // `types.coroutine` would make a new code object. Given `None`, it wraps the function
        // instead.
        ("__code__", _) if caller_is_one_of(&["types"], vm) => Some(vm.ctx.none()),
        (_, Denied::UnlessOwn) if is_own_function(owner, vm) => Some(real),
        (name, Denied::UnlessOwn | Denied::Always) => proxies::proxy_for(name, real, vm)?,
        (_, Denied::OutOfReach) => None,
    })
}

/// Whether a method's `__self__` must be hidden: `len.__self__` is the builtins module, and
/// `random.random.__self__` a private global.
fn is_private_owner(bound: &PyObject, vm: &VirtualMachine) -> PyResult<bool> {
    Ok(vm.is_none(bound)
        || bound.downcastable::<PyModule>()
        || Library::of(vm)?.is_private_object(bound, vm))
}

fn write_if(
    may_write: bool,
    real: &PyObject,
    owner: PyObjectRef,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    if !may_write && Policy::current().is_some() {
        let name = real.get_attr("__name__", vm)?.str(vm)?;
        return Err(vm.new_type_error(format!(
            "cannot set '{name}' attribute of an immutable object"
        )));
    }
    write(real, owner, value, vm)
}

pub fn write_mutable_class(
    real: &PyObject,
    class: PyObjectRef,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    write_if(is_mutable_class(&class), real, class, value, vm)
}

pub fn write_while_loading(
    real: &PyObject,
    function: PyObjectRef,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let is_loading = Library::current().is_some_and(|library| library.is_making_native_module());
    write_if(is_loading, real, function, value, vm)
}

/// Writes `AttributeError.obj`, but stores `None` for an object that library code was reading, or
/// for a real module, which native code also reads while a snippet's frame is innermost.
pub fn write_unless_private(
    real: &PyObject,
    error: PyObjectRef,
    object: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let is_module = matches!(&object, PySetterValue::Assign(object) if is_library_module(object));
    match Policy::current().is_some()
        && (is_module || caller_is_library(vm))
        && !is_guard_disabled("obj")
    {
        true => write(real, error, PySetterValue::Assign(vm.ctx.none()), vm),
        false => write(real, error, object, vm),
    }
}

pub fn read_annotations(real: &PyObject, class: &PyObject, vm: &VirtualMachine) -> PyResult {
    match would_cache_for_all(class) {
        true => Ok(vm.ctx.new_dict().into()),
        false => read(real, class, vm),
    }
}

pub fn read_annotate(real: &PyObject, class: &PyObject, vm: &VirtualMachine) -> PyResult {
    match would_cache_for_all(class) {
        true => Ok(vm.ctx.none()),
        false => read(real, class, vm),
    }
}

fn would_cache_for_all(class: &PyObject) -> bool {
    let is_heap_type = |class: &Py<PyType>| class.slots().flags.has_feature(PyTypeFlags::HEAPTYPE);
    !is_mutable_class(class) && class.downcast_ref::<PyType>().is_some_and(is_heap_type)
}

fn subclasses(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let class = arguments
        .args
        .first()
        .and_then(|class| class.downcast_ref::<PyType>());
    let Some(class) = class.filter(|class| Policy::current().is_some() && !is_snippet_class(class))
    else {
        return original(arguments);
    };
    if !caller_is_one_of(SUBCLASS_READERS, vm) {
        return Err(denial::attribute(class.as_object(), "__subclasses__", vm));
    }
    // A native type's subclasses come from every run in the process.
    let all = if is_mutable_class(class.as_object()) {
        native_types::subclasses(class)
    } else {
        Vec::new()
    };
    let is_abstract = |class: &PyTypeRef| {
        let module = class
            .attributes()
            .get(vm.ctx.names.__module__)
            .and_then(|module| text::of(&module));
        module.is_some_and(|module| ABSTRACT_MODULES.contains(&module.as_str()))
    };
    // Hide a snippet's classes from a module that is loading, which would call their hooks.
    let is_visible = |class: &PyTypeRef| match is_snippet_class(class) {
        true => !changes::are_suspended(),
        false => is_abstract(class),
    };
    let visible = all.into_iter().filter(is_visible);
    Ok(PyList::from(visible.map(PyObjectRef::from).collect::<Vec<_>>()).into_pyobject(vm))
}

/// Guards `__reduce__`. `[].append.__reduce__()` returns `getattr` and the method's `__self__`, and
/// an iterator's returns `iter`, whether or not they are granted.
pub fn reduce(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let recipe = original(arguments)?;
    let parts = recipe
        .downcast_ref::<PyTuple>()
        .map_or(&[][..], |parts| parts.as_slice());
    let ([owner, arguments, ..], Some(library)) = (parts, Library::current()) else {
        return Ok(recipe);
    };
    if owner
        .class()
        .is(vm.ctx.types.builtin_function_or_method_type)
    {
        let name = text::of(&*owner.get_attr("__name__", vm)?).unwrap_or_default();
        let is_builtin = library
            .native_builtins
            .get_item_opt(name.as_str(), vm)?
            .is_some_and(|builtin| builtin.is(owner));
        if is_builtin && !Policy::of(vm)?.grants.has_builtin(&name) {
            return Err(denial::builtin(&name, vm));
        }
    }
    let bound = arguments
        .downcast_ref::<PyTuple>()
        .and_then(|arguments| arguments.as_slice().first());
    match bound.filter(|bound| library.is_private_object(bound, vm)) {
        Some(bound) => Err(denial::attribute(bound, "__self__", vm)),
        None => Ok(recipe),
    }
}
