//! A faster way to run a snippet's functions and loops, over RustPython's own objects.
//!
//! It translates RustPython's stack bytecode into operations on registers, and interprets those.
//! Numbers stay unboxed, calls between translated functions make no frame, and globals and instance
//! attributes are cached. `docs/executor.md` has the rules that keep this invisible, and a
//! glossary.
//!
//! Each part uses only those below it:
//!
//! | part | job |
//! |---|---|
//! | `hooks` | Takes over when native code calls a function or resumes a generator. |
//! | `builtins` | Fast paths for common builtins and methods. |
//! | `run` | Interprets the operations. Start at `run/dispatch.rs`. |
//! | `state` | All that one run or session keeps. |
//! | `translate` | Turns bytecode into operations. |
//! | `program` | The operations, and the caches that they refer to. |
//! | `values` | What a register holds, and arithmetic on it. |
//! | `restricted_vm` | Makes code write the caches back before it runs other code. |
//! | `classes` | What may be assumed of a class's instances. |

mod builtins;
mod classes;
pub mod hooks;
mod program;
mod restricted_vm;
mod run;
mod state;
#[cfg(test)]
mod tests;
mod translate;
mod values;

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::{Py, PyRef, PyResult, VirtualMachine};

use super::vm::engine_local::EngineLocal;
pub use run::activation::kept_variable;
use run::frame::Runner;
use state::ExecutorState;
use translate::analysis::{Analysis, has_loop, may_define_function};

/// Starts the executor, unless the session already has, and turns off each optimisation that this
/// snippet could observe. `pieces` are the snippet's module-level code objects.
pub fn prepare(pieces: &[PyRef<PyCode>], globals: &PyDictRef, builtins: &PyDictRef) {
    let new = || ExecutorState::new(globals.clone(), builtins.clone()).install();
    let analysis = Analysis::of(pieces.iter().map(|piece| &**piece));
    ExecutorState::current()
        .unwrap_or_else(new)
        .restrict_for(&analysis);
}

/// Whether the snippet has a loop or a function. If not, a single run skips [`prepare`].
pub fn has_work(pieces: &[PyRef<PyCode>]) -> bool {
    pieces
        .iter()
        .any(|code| has_loop(code) || may_define_function(code))
}

/// Runs module-level code, if it has a loop. `None` leaves it to RustPython.
pub fn run(code: &Py<PyCode>, vm: &VirtualMachine) -> Option<PyResult> {
    let state =
        ExecutorState::current().filter(|state| state.is_enabled.get() && has_loop(code))?;
    let runner = Runner::new(&state, vm);
    let body = state.translate(code, runner.vm)?;
    // Without the executor, one more frame would be under this code, to give it the snippet's
    // builtins. Count it, so that the recursion limit is met at the same depth.
    state.frameless_calls.set(1);
    let result = runner.run(&body, &mut body.new_registers(), true);
    state.frameless_calls.set(0);
    runner.write_back();
    Some(result.map(|value| value.into_object(runner.vm)))
}

/// Drops the translations and caches of the run or session.
pub fn close() {
    ExecutorState::uninstall();
}
