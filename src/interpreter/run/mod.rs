//! One run: its namespace, inputs, host calls, result and traceback.

mod harness;
mod host_functions;
mod iterables;
mod namespace;
pub mod report;
mod suggestions;
mod values;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyDict};
use rustpython_vm::{AsObject, Py, PyObjectRef, PyResult, VirtualMachine};

use super::environment::files::Files;
use super::environment::{random, streams};
use super::library::{Library, hooks};
use super::limits::stop;
use super::vm::custom_types::define;
use super::vm::engine_local::EngineLocal;
use super::vm::text;
use crate::outcome::Stream;
use crate::request::{Ending, Request};
pub use harness::HARNESS_MODULE;
pub use host_functions::report_unseen;
pub use namespace::Namespace;

/// Adds the native functions through which the library reaches the current run.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let (natives, sys) = (library.snipbox_natives(vm)?, vm.sys_module.dict());
    define! { vm, natives:
        "script_name" => |vm: &VirtualMachine| Ok::<_, PyBaseExceptionRef>(Namespace::of(vm)?.script_name.borrow().clone()),
        "source_text" => |path: PyObjectRef| Namespace::current()?.source_text(&text::of(&path)?),
        "start_call" => host_functions::start_call,
        "finish_call" => host_functions::finish_call,
        "withdraw_call" => host_functions::withdraw_call,
        "wait" => host_functions::wait,
    }
    define! { vm, sys:
        "unraisablehook" => report_unraisable,
    }
    harness::install(library, vm)
}

/// Runs a snippet in the globals that the last one left.
pub fn execute(mut request: Request, vm: &VirtualMachine) -> Ending {
    let mut run = || {
        let namespace = Namespace::open(vm)?;
        namespace.define_functions(&request, vm)?;
        namespace.name_script(&request.filename, vm)?;
        for (name, value) in request.inputs.drain(..) {
            namespace.define(&name, values::to_python(&value, vm)?, vm)?;
        }
        if request.environment.is_recorded || request.environment.now.is_some() {
            // Making the file system reads the clock. Do it now, so that the number of readings
            // does not depend on which modules are loaded already.
            Files::get(vm)?;
        }
        for (path, contents) in request.environment.files.drain(..) {
            Files::put(&path, &contents, vm)?;
        }
        if random::starts_anew(request.environment.seed) {
            Library::of(vm)?.reseed(vm)?;
        }
        match &request.harness {
            Some(harness) => harness::run(harness, &request, &namespace, vm),
            None => namespace.run(&request, vm),
        }
    };
    let result = run();
    let ended = hooks::call_all(vm);
    let export = |result| match &request.harness {
        Some(harness) => harness::export(harness.kind, &result, vm),
        None => values::Export::new().value(&result, vm),
    };
    let result = result.and_then(|result| ended.and_then(|()| export(result)));
    let ending = result.map_or_else(|raised| report::ending(&raised, vm), Ending::Finished);
    if !request.environment.is_in_session
        && (request.code.contains("async") || !request.environment.awaitable.is_empty())
    {
        Namespace::current().inspect(|namespace| drop_coroutines(&namespace.globals, vm));
    }
    streams::flush_replacements(vm);
    ending
}

/// Drops each coroutine that a global still holds, so that it can warn that it was never awaited.
fn drop_coroutines(globals: &Py<PyDict>, vm: &VirtualMachine) {
    for (name, value) in globals.items_vec() {
        if value.class().is(vm.ctx.types.coroutine_type) {
            let _ = globals.del_item(&*name, vm);
        }
    }
}

/// `sys.unraisablehook`. It must not fail: RustPython would print the error on the real stdout.
fn report_unraisable(details: PyObjectRef, vm: &VirtualMachine) {
    let raised = details.get_attr("exc_value", vm).ok();
    let raised: Option<PyBaseExceptionRef> = raised.and_then(|raised| raised.downcast().ok());
    if let (Some(raised), Ok(())) = (raised, stop::check(vm)) {
        let text = report::traceback(&raised, vm);
        // An error here is a limit, which has halted the run.
        let _ = streams::write(
            Stream::Stderr,
            format!("Exception ignored:\n{text}").as_bytes(),
            vm,
        );
    }
}
