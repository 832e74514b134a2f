//! Calls such as `zip(*rows)`. RustPython takes each argument off the front of a list, and so a
//! million of them take minutes, with no checkpoint.

mod columns;

use rustpython_vm::builtins::PyTypeRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::library::Library;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};
pub use columns::new_columns;

/// RustPython is quick enough for this many arguments.
pub const FEW: usize = 2048;

fn are_many(arguments: &FuncArgs) -> bool {
    arguments.args.len() > FEW && Library::current().is_some()
}

/// Calls a function such as `gcd` on one group of arguments at a time, passing each result on to
/// the next call.
pub fn fold(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if !are_many(&arguments) || !arguments.kwargs.is_empty() {
        return original(arguments);
    }
    let mut groups = arguments.args[1..].chunks(FEW);
    groups.try_fold(arguments.args[0].clone(), |so_far, group| {
        checkpoint(vm)?;
        original([&[so_far], group].concat().into())
    })
}

/// Chains the operands of a method such as `union` into one, since it treats all their items alike.
pub fn chained(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if are_many(&arguments) {
        let items = chain(arguments.args.split_off(1), vm)?;
        arguments.args.push(items);
    }
    original(arguments)
}

slot_wrapper!(new_chain, one, |class: PyTypeRef, arguments: FuncArgs; vm| -> PyObjectRef {
    if are_many(&arguments) && arguments.kwargs.is_empty() && class.heaptype_ext().is_none() {
        return chain(arguments.args, vm);
    }
});

fn chain(iterables: Vec<PyObjectRef>, vm: &VirtualMachine) -> PyResult {
    let empty = Library::call("itertools", "chain", (), vm)?;
    vm.call_method(&empty, "from_iterable", (vm.ctx.new_tuple(iterables),))
}

pub fn print(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if are_many(&arguments) {
        let separator = arguments.kwargs.get("sep").filter(|it| !vm.is_none(it));
        let separator = separator.map_or_else(|| vm.new_pyobj(" "), Clone::clone);
        let mut going_on = arguments.kwargs.clone();
        going_on.insert("end".into(), separator);
        let last = arguments.args.split_off(arguments.args.len() - 1);
        for group in std::mem::replace(&mut arguments.args, last).chunks(FEW) {
            original(FuncArgs::new(group.to_vec(), going_on.clone()))?;
        }
    }
    original(arguments)
}
