//! Puts a checkpoint (a check for stack depth and for a stopped run) into native code that loops or
//! recurses without running an instruction.
//!
//! Such code reaches the next object through a slot of its type. A checkpoint in the slot stops an
//! endless loop, and turns deep nesting into `RecursionError`.

use rustpython_vm::builtins::{PyBaseExceptionRef, PyStr};
use rustpython_vm::common::hash::PyHash;
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue, PySetterValue};
use rustpython_vm::protocol::{PyIterReturn, PyMapping, PySequence};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::stack;
use super::stop::{self, checkpoint};
use crate::interpreter::vm::text as vm_text;
use crate::interpreter::vm::wrappers::slot_wrapper;

macro_rules! checked {
    ($name:ident, $capacity:tt, ($($argument:ident: $type:ty),*) -> $output:ty) => {
        slot_wrapper!($name, $capacity, |$($argument: $type),*; vm| -> $output { checkpoint(vm)? });
    };
}

checked!(next, many, (object: &PyObject) -> PyIterReturn);
checked!(text, few, (object: &PyObject) -> PyRef<PyStr>);
checked!(item_text, many, (object: &PyObject) -> PyRef<PyStr>);
checked!(error_text, few, (object: &PyObject) -> PyRef<PyStr>);
checked!(hash, few, (object: &PyObject) -> PyHash);
checked!(compare, few, (object: &PyObject, other: &PyObject, op: PyComparisonOp) -> Either<PyObjectRef, PyComparisonValue>);
checked!(attribute, few, (object: &PyObject, name: &Py<PyStr>) -> PyObjectRef);
checked!(get, few, (object: &PyObject, instance: Option<&PyObject>, class: Option<&PyObject>) -> PyObjectRef);
checked!(set, few, (object: &PyObject, instance: PyObjectRef, value: PySetterValue) -> ());
checked!(iterate, few, (object: PyObjectRef) -> PyObjectRef);
checked!(subscript, few, (mapping: PyMapping<'_>, key: &PyObject) -> PyObjectRef);
checked!(length, few, (sequence: PySequence<'_>) -> usize);
checked!(contains, few, (sequence: PySequence<'_>, item: &PyObject) -> bool);

slot_wrapper!(call, few, |object: &PyObject, arguments: FuncArgs; vm| -> PyObjectRef {
    checkpoint(vm).or_else(|raised| unless_reporting(raised, object, vm))?
});
slot_wrapper!(vectorcall, few, |object: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm| -> PyObjectRef {
    checkpoint(vm).or_else(|raised| unless_reporting(raised, object, vm))?
});

/// Lets `__import__` and `sys.unraisablehook` run in a halted run. There every finalizer fails, and
/// RustPython calls those two to report it: it panics if the first fails, and prints on the real
/// stdout if the second does.
#[cold]
fn unless_reporting(
    raised: PyBaseExceptionRef,
    callee: &PyObject,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let is_reporter = stop::check(vm).is_err()
        && callee
            .class()
            .is(vm.ctx.types.builtin_function_or_method_type)
        && (callee.get_attr("__name__", vm).ok())
            .and_then(|name| vm_text::of(&name))
            .is_some_and(|name| matches!(&*name, "__import__" | "unraisablehook"));
    if is_reporter { Ok(()) } else { Err(raised) }
}

// A native getter may recurse into an object that its owner holds. RustPython assumes that many
// getters never fail, so this check raises only well past the usual limit.
slot_wrapper!(native_get, few, |object: &PyObject, instance: Option<&PyObject>, class: Option<&PyObject>; vm| -> PyObjectRef {
    stack::check_with_slack(vm)?
});
