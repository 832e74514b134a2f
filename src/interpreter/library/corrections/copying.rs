//! Corrects `__reduce__`, which `copy` and `pickle` use.

use rustpython_vm::builtins::PyTuple;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::Original;

/// Takes a subclass's state from `__getstate__`, which includes its `__slots__`.
pub fn with_state(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let object = arguments.args.first().cloned();
    let recipe = original(arguments)?;
    let parts = recipe.downcast_ref::<PyTuple>().map(|it| it.as_slice());
    match (object, parts) {
        (Some(object), Some([class, contents, ..])) if object.class().heaptype_ext().is_some() => {
            let state = vm.call_method(&object, "__getstate__", ())?;
            Ok(vm.new_pyobj((class.clone(), contents.clone(), state)))
        }
        _ => Ok(recipe),
    }
}
