//! Keeps a snippet's code from running while a library module loads, or the library is reset
//! or tidied up after a stop.
//!
//! `library::changes` undoes most of a snippet's hooks for that time. This refuses to call the
//! rest, such as one that the snippet has put on an instance.

use rustpython_vm::builtins::{PyCode, PyCoroutine, PyGenerator};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::PyIterReturn;
use rustpython_vm::{Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::policy::TRAMPOLINE;
use crate::interpreter::library::changes;
use crate::interpreter::limits::stop;
use crate::interpreter::vm::ownership::{code_of, is_library_code};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

/// The file name of the code that `namedtuple` and `dataclass` generate while a library module
/// loads.
pub(super) const LIBRARY_TEMPLATE: &str = "<template>";

slot_wrapper!(call, few, |function: &PyObject, arguments: FuncArgs; vm| -> PyObjectRef {
    check(function, vm)?
});
slot_wrapper!(vectorcall, few, |function: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm| -> PyObjectRef {
    check(function, vm)?
});
slot_wrapper!(next, few, |generator: &PyObject; vm| -> PyIterReturn {
    check(generator, vm)?
});

slot_wrapper!(finalise, few, |generator: &PyObject; vm| -> () {
    // Skip the finalizer, so that the generator's `finally` does not run, as for one in a collected
    // cycle.
    if is_library_only() && !runs_trusted_code(generator, vm) {
        return Ok(());
    }
});

/// Guards `send`, `throw` and `close` of generators and coroutines.
pub fn resume(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if let Some(generator) = arguments.args.first() {
        check(generator, vm)?;
    }
    original(arguments)
}

#[inline]
fn check(runnable: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    match is_library_only() && !runs_trusted_code(runnable, vm) {
        true => refuse(vm),
        false => Ok(()),
    }
}

#[inline]
fn is_library_only() -> bool {
    changes::are_suspended() || stop::is_tidying()
}

/// Raises while only the library's code may run.
pub(super) fn refuse(vm: &VirtualMachine) -> PyResult<()> {
    const MESSAGE: &str = "a standard module cannot call the snippet's code while it loads; \
        import the module before you change the library's objects";
    let class = vm.ctx.exceptions.import_error;
    match is_library_only() {
        true => Err(vm.invoke_exception(class, vec![vm.new_pyobj(MESSAGE)])?),
        false => Ok(()),
    }
}

pub(super) fn is_trusted(code: &Py<PyCode>) -> bool {
    is_library_code(code) || [LIBRARY_TEMPLATE, TRAMPOLINE].contains(&code.source_path().as_str())
}

fn runs_trusted_code(runnable: &PyObject, vm: &VirtualMachine) -> bool {
    if let Some(generator) = runnable.downcast_ref::<PyGenerator>() {
        is_trusted(&generator.as_coro().code())
    } else if let Some(coroutine) = runnable.downcast_ref::<PyCoroutine>() {
        is_trusted(&coroutine.as_coro().code())
    } else {
        code_of(runnable, vm).is_some_and(|code| code.downcast_ref().is_some_and(is_trusted))
    }
}
