//! The generator behind `random`'s functions, which outlives a run.

use malachite_bigint::BigInt;
use rustpython_vm::builtins::PyDict;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::world::random::urandom;

/// Every use of the generator starts with an import of one of these.
pub const USERS: &[&str] = &["random", "statistics"];

/// `None` until `random` is among the loaded `modules`.
pub fn find(modules: &Py<PyDict>, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let random = modules.get_item_opt("random", vm).ok()??;
    random.dict()?.get_item_opt("_inst", vm).ok()?
}

pub fn reseed(modules: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<()> {
    let Some(generator) = find(modules, vm) else {
        return Ok(());
    };
    let seed = BigInt::from_signed_bytes_le(urandom(32, vm)?.as_bytes());
    let native = modules.get_item("_random", vm)?.get_attr("Random", vm)?;
    vm.call_method(&native, "seed", (generator, seed)).map(drop)
}
