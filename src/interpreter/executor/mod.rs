//! Our own executor for a snippet's functions and loops, over RustPython's objects.
//!
//! `docs/executor.md` says how it works. Each part uses only those after it: `hooks`, `shortcuts`,
//! `run`, `machine`, `translate`, `program` and `values`.

pub mod hooks;
mod machine;
mod program;
mod run;
mod shortcuts;
#[cfg(test)]
mod tests;
mod translate;
mod values;

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::{Py, PyRef, PyResult, VirtualMachine};

use super::vm::engine_local::EngineLocal;
use machine::Machine;
pub use run::activation::kept_variable;
use run::frame::Runner;
use translate::survey::{Survey, has_loop, may_define};

/// Gets ready for the pieces of a snippet, and for the functions that they make.
pub fn prepare(pieces: &[PyRef<PyCode>], globals: &PyDictRef, builtins: &PyDictRef) {
    let new = || Machine::new(globals.clone(), builtins.clone()).install();
    let survey = Survey::of(pieces.iter().map(|piece| &**piece));
    Machine::current().unwrap_or_else(new).allow_for(&survey);
}

/// Whether getting ready could pay, if no other snippet follows.
pub fn has_work(pieces: &[PyRef<PyCode>]) -> bool {
    pieces.iter().any(|code| has_loop(code) || may_define(code))
}

/// Runs a module's code if it has a loop. `None` leaves it to RustPython.
pub fn run(code: &Py<PyCode>, vm: &VirtualMachine) -> Option<PyResult> {
    let machine = Machine::current().filter(|machine| machine.is_on.get() && has_loop(code))?;
    let body = machine.translate(code, vm)?;
    // RustPython would have had one more frame, which lends a snippet its builtins.
    machine.hidden_depth.set(1);
    let result = Runner {
        machine: &machine,
        vm,
    }
    .run(&body, &mut body.new_registers(), true);
    machine.hidden_depth.set(0);
    machine.publish(vm);
    Some(result.map(|value| value.into_object(vm)))
}

/// Forgets all of a run or session.
pub fn close() {
    Machine::uninstall();
}
