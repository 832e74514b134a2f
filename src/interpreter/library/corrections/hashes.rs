//! Caches the hash of a long tuple or `bytes`, as CPython does for all of them. RustPython never
//! does.

use rustpython_vm::builtins::{PyBytes, PyTuple};
use rustpython_vm::common::hash::PyHash;
use rustpython_vm::{PyObject, PyResult, VirtualMachine};

use super::messages::wording;
use crate::interpreter::limits::side_table;
use crate::interpreter::vm::wrappers::slot_wrapper;

/// Up to these lengths, hashing takes at most a few times as long as a lookup in the cache.
const SHORT_TUPLE: usize = 128;
const SHORT_BYTES: usize = 1024;

slot_wrapper!(tuple, one, |tuple: &PyObject; vm, original| -> PyHash {
    let is_long = tuple.downcast_ref::<PyTuple>().is_some_and(|it| it.as_slice().len() > SHORT_TUPLE);
    let hash = if is_long { cached(tuple, original, vm) } else { original(tuple, vm) };
    hash.inspect_err(|error| wording::record_tuple_hash_error(error, vm))
});
slot_wrapper!(bytes, one, |bytes: &PyObject; vm, original| -> PyHash {
    match bytes.downcast_ref::<PyBytes>().is_some_and(|it| it.as_bytes().len() > SHORT_BYTES) {
        true => cached(bytes, original, vm),
        false => original(bytes, vm),
    }
});

fn cached(object: &PyObject, compute: tuple::Slot, vm: &VirtualMachine) -> PyResult<PyHash> {
    if let Some(hash) = side_table::get(object) {
        return Ok(hash);
    }
    let hash = compute(object, vm)?;
    side_table::set(object, hash);
    Ok(hash)
}
