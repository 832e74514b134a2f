//! The builtins of the tests' frames: a table of their own, and behind it the program's names.

use rustpython_vm::builtins::{PyDict, PyDictRef};
use rustpython_vm::{PyObjectRef, PyPayload, PyResult, VirtualMachine};

use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};

#[derive(Debug)]
pub struct TestBuiltins {
    table: PyObjectRef,
    fill_gap: PyObjectRef,
}

native_class!(
    TestBuiltins,
    ClassBuilder::new("test_builtins", define),
    holds | it | [&it.table, &it.fill_gap]
);

impl TestBuiltins {
    pub fn around(table: PyDictRef, fill_gap: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
        let table = table.into();
        Self { table, fill_gap }.into_pyobject(vm)
    }
}

fn define(class: Members) {
    let mapping = &class.slots().as_mapping;
    mapping.subscript.store(Some(|it, name, vm| -> PyResult {
        let TestBuiltins { table, fill_gap } = &**it.obj.try_downcast_ref::<TestBuiltins>(vm)?;
        match table
            .try_downcast_ref::<PyDict>(vm)?
            .get_item_opt(name, vm)?
        {
            Some(builtin) => Ok(builtin),
            None => fill_gap.call((name.to_owned(),), vm),
        }
    }));
}
