//! Inspects Python frames: whether the caller is library code, and which instruction it is running.

use rustpython_vm::builtins::{PyBaseException, PyCode, PyStr, PyTraceback, PyTuple};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{AsObject, Py, PyRef, VirtualMachine, frame};

use super::{ownership, text};
use crate::allowlist::names::is_within;

/// Whether the innermost Python frame runs library code, or there is none.
///
/// This never proves that the library *meant* the call: a snippet can hand it a native callable.
/// So what a library frame may fetch has to be harmless in a snippet's hands as well.
pub fn caller_is_library(vm: &VirtualMachine) -> bool {
    frame::current_code().is_none_or(|code| is_library_frame(&code, vm))
}

/// Checks the code as well as the builtins: a snippet that obtained the library's builtins could
/// make a function with them.
fn is_library_frame(code: &Py<PyCode>, vm: &VirtualMachine) -> bool {
    ownership::is_library_code(code)
        && frame::current_builtins().is_some_and(|builtins| builtins.is(&vm.builtins.dict()))
}

/// Whether the innermost Python frame runs library code that has `name` in its source, as an
/// identifier or a string. A function that only passes on a snippet's argument does not.
pub fn caller_mentions(name: &Py<PyStr>, vm: &VirtualMachine) -> bool {
    let Some(code) = frame::current_code().filter(|code| is_library_frame(code, vm)) else {
        return false;
    };
    // Identifiers and string constants are both interned.
    let Some(name) = vm.ctx.interned_str(name) else {
        return false;
    };
    code.names.iter().any(|own| own.is(name))
        || code.constants.iter().any(|constant| {
            let constant = constant.as_object();
            let items = constant.downcast_ref::<PyTuple>();
            constant.is(name)
                || items.is_some_and(|items| items.as_slice().iter().any(|item| item.is(name)))
        })
}

/// Whether the innermost Python frame belongs to one of these library modules or packages.
pub fn caller_is_one_of(modules: &[&str], vm: &VirtualMachine) -> bool {
    caller_is_library(vm)
        && frame::current_globals()
            .and_then(|globals| text::item(&globals, "__name__", vm))
            .is_some_and(|name| modules.iter().any(|module| is_within(&name, module)))
}

/// The innermost Python frame, and the index of the instruction that it is running.
pub fn caller_position(vm: &VirtualMachine) -> Option<(frame::FrameObjectRef, usize)> {
    let frame = frame::current_thread_frame_materialize(vm)?;
    // The frame object's own counter is a stale copy; only `f_lasti` reads the running frame's.
    let offset: usize = frame
        .as_object()
        .get_attr("f_lasti", vm)
        .ok()?
        .try_into_value(vm)
        .ok()?;
    Some((frame, offset / 2))
}

/// The instruction that the innermost frame is running.
pub fn current_instruction(vm: &VirtualMachine) -> Option<Instruction> {
    let (frame, index) = caller_position(vm)?;
    let unit = *frame.iframe().code().instructions.get(index)?;
    Some(unit.op.deoptimize())
}

/// Whether the innermost frame is looking up a global or builtin by its name.
pub fn is_loading_a_variable(vm: &VirtualMachine) -> bool {
    matches!(
        current_instruction(vm),
        Some(
            Instruction::LoadName { .. }
                | Instruction::LoadGlobal { .. }
                | Instruction::LoadFromDictOrGlobals { .. }
        )
    )
}

/// The entries of an exception's traceback, outermost first.
pub fn entries(raised: &Py<PyBaseException>) -> impl Iterator<Item = PyRef<PyTraceback>> {
    // `tb_next` is writable, so the chain may be a cycle.
    const MAX_FRAMES: usize = 100_000;
    std::iter::successors(raised.traceback(), |entry| entry.next.lock().clone()).take(MAX_FRAMES)
}
