//! One run: its namespace, inputs, host calls, result and traceback.

mod host_functions;
mod namespace;
pub mod report;
mod values;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::library::Library;
use super::limits::stop;
use super::vm::own_types::define;
use super::world::streams;
use crate::outcome::Stream;
use crate::request::{Ending, Request};
pub use namespace::Namespace;

/// Gives the library our tracebacks.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let (natives, sys) = (library.own_natives(vm)?, vm.sys_module.dict());
    define! { vm, natives:
        "format_exception" => |raised: PyBaseExceptionRef, vm: &VirtualMachine| report::traceback(&raised, vm),
    }
    define! { vm, sys:
        "unraisablehook" => report_unraisable,
    }
    Ok(())
}

/// Runs a snippet in the globals that the last one left.
pub fn execute(request: &Request, vm: &VirtualMachine) -> Ending {
    let finish = || {
        let namespace = Namespace::open(vm)?;
        namespace.offer_functions(request, vm)?;
        for (name, value) in &request.inputs {
            namespace.define(name, values::to_python(value, vm)?, vm)?;
        }
        let result = namespace.run(&request.code, &request.filename, vm)?;
        values::Export::new().value(&result, vm)
    };
    finish().map_or_else(|raised| report::ending(&raised, vm), Ending::Finished)
}

/// Must not fail: RustPython would print that on the real stdout.
fn report_unraisable(details: PyObjectRef, vm: &VirtualMachine) {
    let raised = details.get_attr("exc_value", vm).ok();
    let raised: Option<PyBaseExceptionRef> = raised.and_then(|raised| raised.downcast().ok());
    if let (Some(raised), Ok(())) = (raised, stop::check(vm)) {
        let text = report::traceback(&raised, vm);
        // An error here is a limit, which has halted the run.
        let _ = streams::write(Stream::Stderr, &format!("Exception ignored:\n{text}"), vm);
    }
}
