//! Tells a snippet's own functions and classes from the library's.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyCode, PyFunction, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::descriptors::{read, write};

/// An attribute of a Python function.
#[derive(Clone, Copy)]
pub enum Part {
    Builtins,
    Closure,
    Code,
    Defaults,
    Globals,
    KeywordDefaults,
    Name,
    QualifiedName,
}

/// In the order of [`Part`].
const PART_NAMES: [&str; 8] = [
    "__builtins__",
    "__closure__",
    "__code__",
    "__defaults__",
    "__globals__",
    "__kwdefaults__",
    "__name__",
    "__qualname__",
];

static DESCRIPTORS: OnceLock<[Option<PyObjectRef>; PART_NAMES.len()]> = OnceLock::new();

static METHOD_SELF: OnceLock<Option<PyObjectRef>> = OnceLock::new();

/// Saves the real descriptors of the function types, before the guards replace them.
pub fn keep_descriptors(vm: &VirtualMachine) {
    let function = vm.ctx.types.function_type;
    DESCRIPTORS.get_or_init(|| PART_NAMES.map(|name| function.get_attr(vm.ctx.intern_str(name))));
    let method = vm.ctx.types.builtin_function_or_method_type;
    METHOD_SELF.get_or_init(|| method.get_attr(vm.ctx.intern_str("__self__")));
}

/// The object that a native method is bound to, bypassing the guard on `__self__`.
pub fn bound_object(method: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    read(METHOD_SELF.get()?.as_ref()?, method, vm).ok()
}

/// Reads an attribute of a function, bypassing its guard.
#[inline]
pub fn part_of(function: &PyObject, part: Part, vm: &VirtualMachine) -> Option<PyObjectRef> {
    function.downcastable::<PyFunction>().then_some(())?;
    let descriptor = DESCRIPTORS.get()?[part as usize].as_ref()?;
    vm.call_get_descriptor(descriptor, function)?.ok()
}

/// Writes an attribute of a function, bypassing its guard.
pub fn set_part(
    function: &PyObject,
    part: Part,
    value: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let descriptor = DESCRIPTORS
        .get()
        .and_then(|all| all[part as usize].as_ref());
    let descriptor = descriptor.expect("the descriptors are kept before any is replaced");
    write(
        descriptor,
        function.to_owned(),
        PySetterValue::Assign(value),
        vm,
    )
}

pub fn code_of(function: &PyObject, vm: &VirtualMachine) -> Option<PyObjectRef> {
    part_of(function, Part::Code, vm)
}

/// Whether a function was made by snippet code, or generated from text as by `dataclass`: either
/// way it lacks the library's builtins.
pub fn is_snippet_function(function: &PyObject, vm: &VirtualMachine) -> bool {
    part_of(function, Part::Builtins, vm).is_some_and(|builtins| !builtins.is(&vm.builtins.dict()))
}

thread_local! {
    /// The ids of the interned file names of library code.
    static LIBRARY_PATHS: RefCell<BTreeSet<usize>> = RefCell::default();
}

/// Marks a module's code as the library's. The code nested in it has the same file name.
pub fn mark_library_code(code: &Py<PyCode>) {
    LIBRARY_PATHS.with_borrow_mut(|paths| paths.insert(code.source_path().get_id()));
}

pub fn is_library_code(code: &Py<PyCode>) -> bool {
    LIBRARY_PATHS.with_borrow(|paths| paths.contains(&code.source_path().get_id()))
}

struct LibraryClass;

pub fn mark_library_class(class: &Py<PyType>) {
    // An error means that it is marked already.
    let _ = class.init_type_data(LibraryClass);
}

pub fn is_mutable_class(class: &PyObject) -> bool {
    class
        .downcast_ref::<PyType>()
        .is_none_or(|class| !class.slots().flags.has_feature(PyTypeFlags::IMMUTABLETYPE))
}

/// Whether the class was made while a library module loaded, or by a `class` statement in library
/// code.
pub fn is_library_class(class: &Py<PyType>) -> bool {
    class.has_type_data::<LibraryClass>()
}

pub fn is_snippet_class(class: &Py<PyType>) -> bool {
    is_mutable_class(class.as_object()) && !is_library_class(class)
}
