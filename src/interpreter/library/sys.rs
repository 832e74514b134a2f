//! Our replacements for parts of `sys`.

use rustpython_vm::builtins::PyStrRef;
use rustpython_vm::function::{FuncArgs, OptionalArg};
use rustpython_vm::vm::PyGlobalState;
use rustpython_vm::{AsObject, PyResult, VirtualMachine};

use crate::interpreter::limits;
use crate::interpreter::vm::own_types::define;
use crate::interpreter::world::streams;
use crate::outcome::Stream;

/// Python's default for `sys.set_int_max_str_digits`.
const INT_MAX_STR_DIGITS: usize = 4300;

pub fn install(vm: &VirtualMachine) -> PyResult<()> {
    let sys = vm.sys_module.dict();
    define! { vm, sys:
        "_getframe" => stand_in_frame,
        "audit" => |_: FuncArgs| (),
        "getrecursionlimit" => |vm: &VirtualMachine| vm.recursion_limit.get() - 1,
        "intern" => |text: PyStrRef| text,
        "setrecursionlimit" => set_recursion_limit,
    }
    sys.set_item("stdout", streams::new(Stream::Stdout, vm), vm)?;
    sys.set_item("stderr", streams::new(Stream::Stderr, vm), vm)?;
    sys.set_item("warnoptions", vm.ctx.empty_tuple.clone().into(), vm)
}

/// Puts back the settings that `sys` keeps outside any object.
pub fn reset(interpreter: &PyGlobalState) {
    interpreter.int_max_str_digits.store(INT_MAX_STR_DIGITS);
}

/// The library asks for a frame only to learn a type or a module's name.
fn stand_in_frame(_depth: OptionalArg, vm: &VirtualMachine) -> PyResult {
    let frame = vm.ctx.types.namespace_type.as_object().call((), vm)?;
    for name in ["f_globals", "f_locals"] {
        frame.set_attr(name, vm.ctx.new_dict(), vm)?;
    }
    Ok(frame)
}

/// A snippet may lower the limit. Asking for more than `max_recursion` is common, and gets that.
fn set_recursion_limit(limit: isize, vm: &VirtualMachine) -> PyResult<()> {
    let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0);
    let limit = limit
        .ok_or_else(|| vm.new_value_error("recursion limit must be greater or equal than 1"))?;
    vm.recursion_limit
        .set(limit.min(limits::current().max_recursion as usize) + 1);
    Ok(())
}
