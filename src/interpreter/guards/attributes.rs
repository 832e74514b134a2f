//! Replaces the descriptors that lead past the allowlist. `allowlist::guarded` lists them.

use rustpython_vm::builtins::{PyList, PyModule, PyTuple, PyType, PyTypeRef};
use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::denial;
use super::descriptors::{read, replace, write};
use super::ownership::{is_mutable_class, is_own_class, is_own_function};
use crate::interpreter::native_types::{self, NativeType, Original, wrap_method};
use crate::interpreter::state::{State, caller_is_library, caller_is_one_of};
use crate::interpreter::values;

/// These evaluate a function's annotations in that function's own scope.
const ANNOTATION_READERS: &[&str] = &["annotationlib", "typing"];
/// These walk down from an abstract class to find out what counts as one.
const SUBCLASS_READERS: &[&str] = &["abc", "functools"];
/// The library's abstract classes that such a walk has to find.
const ABSTRACT_MODULES: &[&str] = &["collections.abc", "numbers", "io"];

/// Gives the attribute's value, from the real one, or `None` to deny it.
type Rule = fn(
    owner: &PyObject,
    real: PyObjectRef,
    &State,
    &VirtualMachine,
) -> PyResult<Option<PyObjectRef>>;

const NEVER: Rule = |_, _, _, _| Ok(None);
const OWN_FUNCTION: Rule =
    |function, real, _, vm| Ok(is_own_function(function, vm).then_some(real));

const RULES: &[(&str, &[&str], Rule)] = &[
    (
        "function",
        &["__code__", "__closure__", "__defaults__", "__kwdefaults__"],
        OWN_FUNCTION,
    ),
    ("function", &["__globals__"], |function, globals, _, vm| {
        Ok(
            (is_own_function(function, vm) && caller_is_one_of(ANNOTATION_READERS, vm))
                .then_some(globals),
        )
    }),
    ("function", &["__builtins__"], |function, _, state, vm| {
        let is_allowed = is_own_function(function, vm) && caller_is_one_of(ANNOTATION_READERS, vm);
        is_allowed
            .then(|| Ok(state.policy().visible_builtins(vm)?.into()))
            .transpose()
    }),
    ("builtin_function_or_method", &["__self__"], bound_object),
    ("method", &["__self__"], bound_object),
    ("generator", &["gi_frame", "gi_code"], NEVER),
    ("coroutine", &["cr_frame", "cr_code"], NEVER),
    ("async_generator", &["ag_frame", "ag_code"], NEVER),
    ("traceback", &["tb_frame"], NEVER),
    // No frame should ever be in reach. If one is, it leads nowhere.
    (
        "frame",
        &[
            "f_back",
            "f_builtins",
            "f_code",
            "f_generator",
            "f_globals",
            "f_locals",
            "f_trace",
        ],
        NEVER,
    ),
];

pub(super) fn install(class: NativeType, name: &str, vm: &VirtualMachine) {
    for (_, attributes, rule) in RULES.iter().filter(|(owner, ..)| *owner == name) {
        attributes
            .iter()
            .for_each(|attribute| guard(class, attribute, *rule, vm));
    }
    if !class.is(vm.ctx.types.object_type) {
        wrap_method(class, "__reduce__", vm, reduce);
    }
    match name {
        "type" => {
            wrap_method(class, "__subclasses__", vm, subclasses);
            // `type.__setattr__` checks that a type is mutable, but these can be called directly.
            for attribute in ["__abstractmethods__", "__doc__"] {
                guard_writes(class, attribute, is_mutable_class, vm);
            }
            // Reading this would leave a dict in the class, for every run in the process to share.
            let annotations = |real: &PyObject, class: &PyObject, vm: &VirtualMachine| {
                let is_shared = !is_mutable_class(class, vm)
                    && class
                        .downcast_ref::<PyType>()
                        .is_some_and(|class| class.heaptype_ext().is_some());
                if is_shared {
                    Ok(vm.ctx.new_dict().into())
                } else {
                    read(real, class, vm)
                }
            };
            replace(class, "__annotations__", annotations, write, vm);
        }
        // Some of these are shared by every interpreter in the process.
        "builtin_function_or_method" => guard_writes(
            class,
            "__module__",
            |_, _| State::current().is_some_and(|state| state.library.is_making_native_module()),
            vm,
        ),
        "AttributeError" => hide_library_object(class, vm),
        _ => {}
    }
}

#[cfg(test)]
thread_local! {
    pub(in crate::interpreter) static LIFTED: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") };
}

fn guard(class: NativeType, name: &'static str, rule: Rule, vm: &VirtualMachine) {
    let get = move |real: &PyObject, owner: &PyObject, vm: &VirtualMachine| {
        let value = read(real, owner, vm)?;
        #[cfg(test)]
        if LIFTED.get() == name {
            return Ok(value);
        }
        match State::current() {
            Some(state) => {
                rule(owner, value, &state, vm)?.ok_or_else(|| denial::attribute(owner, name, vm))
            }
            None => Ok(value),
        }
    };
    let set = move |real: &PyObject, owner: PyObjectRef, value, vm: &VirtualMachine| {
        get(real, &owner, vm)?;
        write(real, owner, value, vm)
    };
    replace(class, name, get, set, vm);
}

fn guard_writes(
    class: NativeType,
    name: &'static str,
    may_write: fn(&PyObject, &VirtualMachine) -> bool,
    vm: &VirtualMachine,
) {
    let set = move |real: &PyObject, owner: PyObjectRef, value, vm: &VirtualMachine| {
        if State::current().is_some() && !may_write(&owner, vm) {
            return Err(vm.new_type_error(format!(
                "cannot set '{name}' attribute of an immutable object"
            )));
        }
        write(real, owner, value, vm)
    };
    replace(class, name, read, set, vm);
}

/// `AttributeError.obj` would give away whatever library code was looking at.
fn hide_library_object(class: NativeType, vm: &VirtualMachine) {
    let set = |real: &PyObject, error, object, vm: &VirtualMachine| {
        let is_hidden = State::current().is_some() && caller_is_library(vm);
        write(
            real,
            error,
            if is_hidden {
                PySetterValue::Assign(vm.ctx.none())
            } else {
                object
            },
            vm,
        )
    };
    replace(class, "obj", read, set, vm);
}

/// `len.__self__` is the builtins module, and `random.random.__self__` a private global.
fn bound_object(
    _: &PyObject,
    bound: PyObjectRef,
    state: &State,
    vm: &VirtualMachine,
) -> PyResult<Option<PyObjectRef>> {
    let is_private = vm.is_none(&bound)
        || bound.downcastable::<PyModule>()
        || state.library.is_private_object(&bound, vm);
    Ok((!is_private).then_some(bound))
}

fn subclasses(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let class = arguments
        .args
        .first()
        .and_then(|class| class.downcast_ref::<PyType>());
    let Some(class) = class.filter(|class| State::current().is_some() && !is_own_class(class, vm))
    else {
        return original(arguments);
    };
    if !caller_is_one_of(SUBCLASS_READERS, vm) {
        return Err(denial::attribute(class.as_object(), "__subclasses__", vm));
    }
    // A native type's subclasses come from every run in the process.
    let all = if is_mutable_class(class.as_object(), vm) {
        native_types::subclasses(class)
    } else {
        Vec::new()
    };
    let is_abstract = |class: &PyTypeRef| {
        let module = class
            .attributes()
            .get(vm.ctx.names.__module__)
            .and_then(|module| values::text(&module));
        module.is_some_and(|module| ABSTRACT_MODULES.contains(&module.as_str()))
    };
    let visible = all
        .into_iter()
        .filter(|class| is_own_class(class, vm) || is_abstract(class));
    Ok(PyList::from(visible.map(PyObjectRef::from).collect::<Vec<_>>()).into_pyobject(vm))
}

/// `[].append.__reduce__()` returns `getattr` and the method's `__self__`, and an iterator's `iter`.
fn reduce(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let recipe = original(arguments)?;
    let parts = recipe
        .downcast_ref::<PyTuple>()
        .map_or(&[][..], |parts| parts.as_slice());
    let ([maker, arguments, ..], Some(state)) = (parts, State::current()) else {
        return Ok(recipe);
    };
    if maker
        .class()
        .is(vm.ctx.types.builtin_function_or_method_type)
    {
        let name = values::text(&*maker.get_attr("__name__", vm)?).unwrap_or_default();
        let is_builtin = state
            .native_builtins
            .get_item_opt(name.as_str(), vm)?
            .is_some_and(|builtin| builtin.is(maker));
        if is_builtin && !state.policy().grants.has_builtin(&name) {
            return Err(denial::builtin(&name, vm));
        }
    }
    let bound = arguments
        .downcast_ref::<PyTuple>()
        .and_then(|arguments| arguments.as_slice().first());
    match bound.filter(|bound| state.library.is_private_object(bound, vm)) {
        Some(bound) => Err(denial::attribute(bound, "__self__", vm)),
        None => Ok(recipe),
    }
}
