//! A *handle* is the proxy that Python code holds in place of a real module.
//!
//! It gives a member only to library code that has the member's name in its source. To any other
//! code it answers as the snippet's view of the module does, so a snippet that obtains one has
//! gained nothing. That the caller is the library would not be enough: `string.Formatter` fetches
//! any attribute on request.

use std::rc::Rc;

use rustpython_vm::builtins::{PyModule, PyStr, PyStrInterned, PyStrRef};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine, frame,
};

use super::corrections::classes::{ClassBuilder, Members, native_class};
use super::loader::Library;
use super::python_files;
use crate::interpreter::vm::disabled_guard::is_guard_disabled;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_is_one_of, caller_mentions};
use crate::interpreter::vm::modules;

/// The key under which a module caches its handle, so that `is` works on modules.
const KEY: &str = "__handle__";

/// Each of these exposes all other members, so having it in the source is not enough.
const WHOLE_TABLES: &[&[u8]] = &[b"__dict__", b"__builtins__"];

/// The functions that compute a member's name, and not from a snippet's text: the function's
/// module, its name, and the module that it reads.
const COMPUTED_NAMES: &[(&str, &str, &str)] = &[
    ("doctest", "_extract_future_flags", "__future__"),
    ("hashlib", "__get_openssl_constructor", "_hashlib"),
    ("shutil", "lookup", "os"),
    ("typing", "__getattr__", "annotationlib"),
    ("typing", "__getattr__", "contextlib"),
    ("typing", "__getattr__", "re"),
    ("_files", "error", "errno"),
];

/// The modules that native code imports, whichever frame is innermost, and the members that it
/// reads. `*` stands for all.
const NATIVE_IMPORTS: &[(&str, &str)] = &[
    ("_collections_abc", "MutableSequence"),
    ("_contextvars", "ContextVar"),
    ("_datetime", "UTC datetime"),
    ("_hashlib", ""),
    ("_json", "encode_basestring encode_basestring_ascii"),
    ("_py_warnings", "_showwarnmsg _warn_unawaited_coroutine"),
    (
        "_strptime",
        "_strptime_datetime_date _strptime_datetime_datetime _strptime_datetime_time _strptime_time",
    ),
    ("annotationlib", "ForwardRef"),
    ("array", "_array_reconstructor"),
    ("collections", "abc"),
    ("copyreg", "__newobj__ __newobj_ex__ _reduce_ex _slotnames"),
    ("errno", "*"),
    ("functools", "partial"),
    ("json", "JSONDecodeError"),
    ("locale", "getencoding"),
    ("lzma", "LZMAError"),
    ("string", "templatelib"),
    ("string.templatelib", "_template_unpickle"),
    ("sys", "unraisablehook"),
    ("time", "gmtime localtime mktime strftime struct_time time"),
    (
        "typing",
        "Generic Unpack _GenericAlias _generic_class_getitem _generic_init_subclass \
         _paramspec_prepare_subst _paramspec_subst _type_check _typevar_subst \
         _typevartuple_prepare_subst",
    ),
    ("zlib", "error"),
];

#[derive(Debug)]
pub struct Handle {
    pub name: &'static PyStrInterned,
    /// `None` if the module is loaded when a member is first wanted.
    module: Option<PyObjectRef>,
    /// The members that the handle gives to any caller, since native code has no frame to check.
    native_members: &'static str,
}

native_class!(
    Handle,
    ClassBuilder::new("module_handle", define),
    holds | it | it.module.iter()
);

fn define(class: Members) {
    class.slots().getattro.store(Some(get_member));
    class.slots().setattro.store(Some(set_member));
}

impl Handle {
    fn new(name: &str, module: Option<PyObjectRef>, vm: &VirtualMachine) -> Self {
        Self {
            name: vm.ctx.intern_str(python_files::real_name(name)),
            module,
            native_members: "",
        }
    }

    /// The handle of the real `module`. It is the same object each time.
    pub fn of(name: &str, module: PyObjectRef, vm: &VirtualMachine) -> PyResult {
        let members = module.dict().unwrap_or_else(|| vm.ctx.new_dict());
        if let Some(handle) = members.get_item_opt(KEY, vm)? {
            return Ok(handle);
        }
        let handle = Self::new(name, Some(module), vm).into_pyobject(vm);
        members.set_item(KEY, handle.clone(), vm)?;
        Ok(handle)
    }

    pub(super) fn deferred(name: &str, vm: &VirtualMachine) -> PyObjectRef {
        Self::new(name, None, vm).into_pyobject(vm)
    }

    pub(super) fn is_imported_by_native_code(name: &str) -> bool {
        native_members(python_files::real_name(name)).is_some()
    }

    pub(super) fn for_native_code(
        name: &str,
        module: Option<PyObjectRef>,
        vm: &VirtualMachine,
    ) -> PyObjectRef {
        let mut handle = Self::new(name, module, vm);
        handle.native_members = native_members(handle.name.as_str()).unwrap_or_default();
        handle.into_pyobject(vm)
    }

    fn real(&self, vm: &VirtualMachine) -> PyResult {
        match &self.module {
            Some(module) => Ok(module.clone()),
            None => Library::of(vm)?.load(self.name.as_str(), vm),
        }
    }

    /// The snippet's view, or an empty module if it has none.
    fn view(&self, vm: &VirtualMachine) -> PyResult {
        let library = Library::of(vm)?;
        if let Some(find) = library.find_view.get().filter(|_| !library.is_loading()) {
            for name in python_files::names_of(self.name.as_str()) {
                if let Some(view) = find(name, vm)? {
                    return Ok(view);
                }
            }
        }
        modules::new(self.name.as_str(), vm.ctx.new_dict(), vm)
    }

    fn is_open_to_caller(&self, member: &Py<PyStr>, vm: &VirtualMachine) -> bool {
        let is_whole_table =
            WHOLE_TABLES.contains(&member.as_bytes()) && !is_guard_disabled("__dict__");
        (!is_whole_table && (caller_mentions(member, vm) || self.caller_computes_names(vm)))
            || caller_is_loading(vm)
    }

    fn caller_computes_names(&self, vm: &VirtualMachine) -> bool {
        COMPUTED_NAMES.iter().any(|(caller, function, module)| {
            *module == self.name.as_str()
                && frame::current_code().is_some_and(|code| code.obj_name.as_str() == *function)
                && caller_is_one_of(&[caller], vm)
        })
    }

    fn is_open_to_native_code(&self, member: &Py<PyStr>) -> bool {
        let mut listed = self.native_members.split_ascii_whitespace();
        listed.any(|name| match name {
            "*" => !member.as_bytes().starts_with(b"_"),
            _ => name.as_bytes() == member.as_bytes(),
        })
    }
}

fn native_members(module: &str) -> Option<&'static str> {
    let row = NATIVE_IMPORTS.iter().find(|(name, _)| *name == module);
    row.map(|(_, members)| *members)
}

/// Whether the caller is code of a module that is still loading, or of its patch. No snippet can
/// hold those functions yet, so they may read any member.
fn caller_is_loading(vm: &VirtualMachine) -> bool {
    let (Some(library), Some(code)) = (Library::current(), frame::current_code()) else {
        return false;
    };
    caller_is_library(vm) && library.usage.is_loading_now(code.source_path().as_str())
}

/// `name` as an exact `str`. A subclass could pass for one name here and for another in the module.
fn plain(name: &Py<PyStr>, vm: &VirtualMachine) -> PyStrRef {
    match name.class().is(vm.ctx.types.str_type) {
        true => name.to_owned(),
        false => vm.ctx.new_str(name.as_wtf8()),
    }
}

fn get_member(object: &PyObject, member: &Py<PyStr>, vm: &VirtualMachine) -> PyResult {
    let (handle, member) = (object.try_downcast_ref::<Handle>(vm)?, &*plain(member, vm));
    if handle.is_open_to_native_code(member) {
        let found = handle.real(vm)?.get_attr(member, vm)?;
        return Ok(match found.downcast_ref::<Handle>() {
            Some(child) => Handle::for_native_code(child.name.as_str(), child.module.clone(), vm),
            None => found,
        });
    }
    match member.as_bytes() {
        b"__class__" => Ok(vm.ctx.types.module_type.to_owned().into()),
        _ if handle.is_open_to_caller(member, vm) => handle.real(vm)?.get_attr(member, vm),
        _ => handle.view(vm)?.get_attr(member, vm),
    }
}

fn set_member(
    object: &PyObject,
    member: &Py<PyStr>,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let (handle, member) = (object.try_downcast_ref::<Handle>(vm)?, &*plain(member, vm));
    let module = match handle.is_open_to_caller(member, vm) {
        true => handle.real(vm)?,
        false => handle.view(vm)?,
    };
    module.call_set_attr(vm, member, value)
}

/// Whether `object` is a real module, or a handle to one.
pub fn is_library_module(object: &PyObject) -> bool {
    let is_loaded = |library: Rc<Library>| {
        let modules = library.modules.values_vec();
        modules.iter().any(|module| module.is(object))
    };
    object.downcastable::<Handle>()
        || (object.downcastable::<PyModule>() && Library::current().is_some_and(is_loaded))
}
