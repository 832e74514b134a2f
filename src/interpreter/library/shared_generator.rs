//! The generator behind `random`'s functions, which outlives a run.

use rustpython_vm::builtins::PyDict;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use crate::allowlist::names::is_within;
use crate::interpreter::environment::random::shared_generator_seed;

/// Every use of the generator starts with an import of one of these, or of a module inside one.
const USERS: &[&str] = &["email", "random", "statistics", "uuid"];

pub fn is_used_by(module: &str) -> bool {
    USERS.iter().any(|user| is_within(module, user))
}

/// `None` until `random` is among the loaded `modules`.
pub fn find(modules: &Py<PyDict>, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let random = modules.get_item_opt("random", vm).ok()??;
    random.dict()?.get_item_opt("_inst", vm).ok()?
}

/// Returns whether there was a generator to seed.
pub fn reseed(modules: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<bool> {
    let Some(generator) = find(modules, vm) else {
        return Ok(false);
    };
    let seed = shared_generator_seed(vm)?;
    let native = modules.get_item("_random", vm)?.get_attr("Random", vm)?;
    vm.call_method(&native, "seed", (generator, seed))
        .map(|_| true)
}
