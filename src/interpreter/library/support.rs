//! Native functions that our patches use, and our replacements for parts of `sys`.
//! `python/_snipbox.pyi` describes the first kind.

use std::time::Duration;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyBytes, PyStrRef, PyType, PyTypeRef};
use rustpython_vm::function::{ArgIntoFloat, FuncArgs, OptionalArg};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, PyObjectRef, PyResult, VirtualMachine};

use super::Library;
use crate::interpreter::limits::{memory, stop};
use crate::interpreter::state::State;
use crate::interpreter::{guards, report, streams};
use crate::outcome::Stream;

const MODULE: &str = "_snipbox";

/// Puts native functions into a module's dict.
macro_rules! define {
    ($vm:ident, $members:ident: $($name:literal => $function:expr,)*) => {
        $($members.set_item($name, $vm.new_function($name, $function).into(), $vm)?;)*
    };
}
pub(super) use define;

pub(super) fn install(state: &State, vm: &VirtualMachine) -> PyResult<()> {
    let support = vm.ctx.new_dict();
    define! { vm, support:
        "format_exception" => format_exception,
        "register_unflagged" => register_unflagged,
        "sleep" => sleep,
        "snippet_builtins" => |vm: &VirtualMachine| State::of(vm)?.policy().visible_builtins(vm),
        "urandom" => urandom,
    }
    state
        .library
        .adopt(MODULE, vm.new_module(MODULE, support, None).into(), vm)?;

    let sys = vm.sys_module.dict();
    define! { vm, sys:
        "_getframe" => stand_in_frame,
        "audit" => |_: FuncArgs| (),
        "getrecursionlimit" => |vm: &VirtualMachine| vm.recursion_limit.get() - 1,
        "intern" => |text: PyStrRef| text,
        "setrecursionlimit" => set_recursion_limit,
        "unraisablehook" => report_unraisable,
    }
    sys.set_item("modules", super::visible_modules::new(vm), vm)?;
    sys.set_item("warnoptions", vm.ctx.empty_tuple.clone().into(), vm)?;

    // `io` imports these two by name.
    let io = state.library.load("_io", vm)?;
    ["open", "open_code"]
        .into_iter()
        .try_for_each(|name| io.set_attr(name, vm.ctx.none(), vm))?;
    Ok(())
}

/// The generator behind `random`'s functions, if that is loaded.
pub(super) fn shared_generator(library: &Library, vm: &VirtualMachine) -> Option<PyObjectRef> {
    library
        .modules
        .get_item_opt("random", vm)
        .ok()??
        .dict()?
        .get_item_opt("_inst", vm)
        .ok()?
}

pub(super) fn reseed(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let Some(generator) = shared_generator(library, vm) else {
        return Ok(());
    };
    let seed = malachite_bigint::BigInt::from_signed_bytes_le(urandom(32, vm)?.as_bytes());
    let native = library.load("_random", vm)?.get_attr("Random", vm)?;
    vm.call_method(&native, "seed", (generator, seed)).map(drop)
}

fn urandom(length: usize, vm: &VirtualMachine) -> PyResult<PyBytes> {
    memory::reserve(length as u64, vm)?;
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(|error| vm.new_runtime_error(error.to_string()))?;
    Ok(bytes.into())
}

fn sleep(seconds: ArgIntoFloat, vm: &VirtualMachine) -> PyResult<()> {
    match seconds.into_float() {
        seconds if seconds >= 0.0 => stop::sleep(
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            vm,
        ),
        _ => Err(vm.new_value_error("sleep length must be non-negative")),
    }
}

fn format_exception(raised: PyBaseExceptionRef, vm: &VirtualMachine) -> PyResult<String> {
    let namespace = State::of(vm)?.namespace();
    let sources = namespace
        .as_ref()
        .map(|namespace| namespace.sources.borrow());
    Ok(report::traceback(
        &raised,
        sources.as_deref().map_or(&[], Vec::as_slice),
        vm,
    ))
}

/// Calls `register(abstract, class)`. That also marks `class` as a sequence or a mapping for `match`
/// statements, which would last beyond the run unless the class is the snippet's own.
fn register_unflagged(
    register: PyObjectRef,
    base: PyTypeRef,
    class: PyObjectRef,
    vm: &VirtualMachine,
) -> PyResult {
    let is_own = class
        .downcast_ref::<PyType>()
        .is_none_or(|class| guards::is_own_class(class, vm));
    let flags = base.slots().flags.load();
    if !is_own && !State::of(vm)?.library.is_loading() {
        base.slots().flags.remove_masked(PyTypeFlags::COLLECTION);
    }
    let result = register.call((base.clone(), class), vm);
    base.slots()
        .flags
        .replace_masked(PyTypeFlags::COLLECTION, flags);
    result
}

/// The library asks for a frame only to learn a type or a module's name.
fn stand_in_frame(_depth: OptionalArg, vm: &VirtualMachine) -> PyResult {
    let frame = vm.ctx.types.namespace_type.as_object().call((), vm)?;
    for name in ["f_globals", "f_locals"] {
        frame.set_attr(name, vm.ctx.new_dict(), vm)?;
    }
    Ok(frame)
}

/// A snippet may lower the limit. Asking for more than `max_recursion` is common, and gets that.
fn set_recursion_limit(limit: isize, vm: &VirtualMachine) -> PyResult<()> {
    let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0);
    let limit = limit
        .ok_or_else(|| vm.new_value_error("recursion limit must be greater or equal than 1"))?;
    vm.recursion_limit
        .set(limit.min(State::of(vm)?.limits.get().max_recursion as usize) + 1);
    Ok(())
}

/// Must not fail: RustPython would print that on the real stdout.
fn report_unraisable(details: PyObjectRef, vm: &VirtualMachine) {
    let raised = details
        .get_attr("exc_value", vm)
        .ok()
        .and_then(|raised| raised.downcast().ok());
    if let (Some(raised), Ok(())) = (raised, stop::check(vm)) {
        let text = format_exception(raised, vm).unwrap_or_default();
        // An error here is a limit, which has halted the run.
        let _ = streams::write(Stream::Stderr, &format!("Exception ignored:\n{text}"), vm);
    }
}
