//! Harmless proxies of frames and code objects, for library modules such as `inspect` and
//! `traceback`.
//!
//! They expose only names and numbers, so a snippet that obtains one gains nothing.

use rustpython_vm::builtins::{PyCode, PyDict, PyStr, PyTuple};
use rustpython_vm::frame::{FrameObject, FrameObjectRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::callers;
use super::policy::{Policy, TRAMPOLINE};
use super::views::Views;
use crate::interpreter::vm::custom_types::{add_method, python_class};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::caller_is_one_of;
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::Original;

const READERS: &[&str] = &[
    "asyncio",
    "doctest",
    "inspect",
    "logging",
    "traceback",
    "types",
    "unittest",
];
const CODE_FIELDS: &[&str] = &[
    "co_argcount",
    "co_filename",
    "co_firstlineno",
    "co_flags",
    "co_kwonlyargcount",
    "co_name",
    "co_nlocals",
    "co_posonlyargcount",
    "co_qualname",
    "co_varnames",
];

/// What one of [`READERS`] gets in place of a guarded attribute's value. `None` denies it.
pub(super) fn proxy_for(
    name: &str,
    real: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult<Option<PyObjectRef>> {
    if !caller_is_one_of(READERS, vm) {
        return Ok(None);
    }
    Ok(match name {
        _ if vm.is_none(&real) => Some(real),
        "__defaults__" => {
            let defaults = real.try_downcast_ref::<PyTuple>(vm)?.as_slice().iter();
            Some(
                vm.ctx
                    .new_tuple(defaults.map(|value| plain(value, vm)).collect())
                    .into(),
            )
        }
        "__kwdefaults__" => {
            let defaults = vm.ctx.new_dict();
            for (name, value) in real.try_downcast_ref::<PyDict>(vm)?.items_vec() {
                defaults.set_item(&*name, plain(&value, vm), vm)?;
            }
            Some(defaults.into())
        }
        _ => match real.downcast::<PyCode>() {
            Ok(code) => Some(CodeProxy(code).into_pyobject(vm)),
            Err(other) => other
                .downcast()
                .ok()
                .map(|frame| FrameProxy(frame).into_pyobject(vm)),
        },
    })
}

/// A default value, or `...` if it could be a private object.
fn plain(value: &PyObject, vm: &VirtualMachine) -> PyObjectRef {
    let types = &vm.ctx.types;
    let classes = [
        types.none_type,
        types.bool_type,
        types.int_type,
        types.float_type,
        types.str_type,
        types.bytes_type,
    ];
    match classes.iter().any(|class| value.class().is(*class)) || value.is(&vm.ctx.empty_tuple) {
        true => value.to_owned(),
        false => vm.ctx.ellipsis.clone().into(),
    }
}

pub fn get_frame(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if Policy::current().is_none() {
        return original(arguments);
    }
    callers::require_named("_getframe", vm)?;
    let frame = original(arguments)?.try_downcast(vm)?;
    Ok(vm.new_pyobj(skip_trampolines(Some(frame), vm)))
}

fn skip_trampolines(frame: Option<FrameObjectRef>, vm: &VirtualMachine) -> Option<FrameProxy> {
    let mut frames = std::iter::successors(frame, |frame| frame.f_back(vm));
    frames.find(|frame| !is_trampoline(frame)).map(FrameProxy)
}

fn is_trampoline(frame: &Py<FrameObject>) -> bool {
    frame.iframe().code().source_path().as_str() == TRAMPOLINE
}

#[derive(Debug)]
struct CodeProxy(PyRef<PyCode>);

python_class!(CodeProxy, "code_description", |class, _| {
    class.slots().getattro.store(Some(|code, name, vm| {
        match CODE_FIELDS
            .iter()
            .any(|field| field.as_bytes() == name.as_bytes())
        {
            true => code
                .try_downcast_ref::<CodeProxy>(vm)?
                .0
                .as_object()
                .get_attr(name, vm),
            false => code.generic_getattr(name, vm),
        }
    }));
});

#[derive(Debug)]
struct FrameProxy(FrameObjectRef);

python_class!(FrameProxy, "frame_description", |class, _| {
    add_method(class, "clear", |_: PyObjectRef| ());
    class.slots().getattro.store(Some(frame_attribute));
});

fn frame_attribute(object: &PyObject, name: &Py<PyStr>, vm: &VirtualMachine) -> PyResult {
    let frame = &object.try_downcast_ref::<FrameProxy>(vm)?.0;
    Ok(match name.as_bytes() {
        b"f_back" => vm.new_pyobj(skip_trampolines(frame.f_back(vm), vm)),
        b"f_code" => CodeProxy(frame.iframe().code().to_owned()).into_pyobject(vm),
        b"f_lineno" | b"f_lasti" => frame.as_object().get_attr(name, vm)?,
        b"f_globals" => proxy_globals(frame.iframe().globals(), vm)?,
        b"f_locals" | b"f_builtins" => vm.ctx.new_dict().into(),
        b"is_library" => {
            vm.new_pyobj(is_trampoline(frame) || frame.iframe().builtins().is(&vm.builtins.dict()))
        }
        _ => object.generic_getattr(name, vm)?,
    })
}

/// A frame proxy's `f_globals`: only `__name__`, `unittest`'s `__unittest` flag, and this run's
/// `__warningregistry__`.
fn proxy_globals(globals: &Py<PyDict>, vm: &VirtualMachine) -> PyResult {
    let proxy = vm.ctx.new_dict();
    if let Some(name) = text::item(globals, "__name__", vm) {
        if let Some(views) = Views::current() {
            let registry = vm.call_method(
                views.shown_warnings.as_object(),
                "setdefault",
                (name.as_str(), vm.ctx.new_dict()),
            )?;
            proxy.set_item("__warningregistry__", registry, vm)?;
        }
        proxy.set_item("__name__", vm.new_pyobj(name), vm)?;
    }
    if globals.contains_key("__unittest", vm) {
        proxy.set_item("__unittest", vm.new_pyobj(true), vm)?;
    }
    Ok(proxy.into())
}
