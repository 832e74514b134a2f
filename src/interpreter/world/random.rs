//! Random bytes.

use rustpython_vm::builtins::PyBytes;
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::limits::memory;

pub fn urandom(length: usize, vm: &VirtualMachine) -> PyResult<PyBytes> {
    memory::reserve(length as u64, vm)?;
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(|error| vm.new_runtime_error(error.to_string()))?;
    Ok(bytes.into())
}
