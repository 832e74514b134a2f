//! The builtins of the tests' frames: a table of their own, and behind it the program's names.

use rustpython_vm::builtins::PyDictRef;
use rustpython_vm::{PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::Tests;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::vm::engine_local::EngineLocal;

#[derive(Debug)]
pub struct TestBuiltins(PyDictRef);

native_class!(
    TestBuiltins,
    ClassBuilder::new("test_builtins", define),
    holds | it | [&it.0]
);

impl TestBuiltins {
    pub fn around(table: PyDictRef, vm: &VirtualMachine) -> PyObjectRef {
        Self(table).into_pyobject(vm)
    }
}

fn define(class: Members) {
    let mapping = &class.slots().as_mapping;
    mapping.subscript.store(Some(|it, name, vm| -> PyResult {
        let table = &it.obj.try_downcast_ref::<TestBuiltins>(vm)?.0;
        match table.get_item_opt(name, vm)? {
            Some(builtin) => Ok(builtin),
            None => Tests::of(vm)?.fill_gap.call((name.to_owned(),), vm),
        }
    }));
}
