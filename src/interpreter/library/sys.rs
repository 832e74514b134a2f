//! Our replacements for parts of `sys`.

use rustpython_vm::builtins::PyStrRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::loader::Library;
use crate::interpreter::environment::streams;
use crate::interpreter::limits::{self, depth};
use crate::interpreter::vm::custom_types::define;
use crate::interpreter::vm::text;
use crate::outcome::Stream;

/// Python's default for `sys.set_int_max_str_digits`.
const INT_MAX_STR_DIGITS: usize = 4300;

pub fn install(vm: &VirtualMachine) -> PyResult<()> {
    let sys = vm.sys_module.dict();
    define! { vm, sys:
        "__getattr__" => member_on_demand,
        "audit" => |_: FuncArgs| (),
        "getrecursionlimit" => |vm: &VirtualMachine| depth::limit(vm) - 1,
        // `doctest` saves and restores the trace function.
        "gettrace" => || (),
        "settrace" => |_: PyObjectRef| (),
        "intern" => |text: PyStrRef| text,
        "setrecursionlimit" => set_recursion_limit,
    }
    for (names, stream) in [
        (["stdout", "__stdout__"], Stream::Stdout),
        (["stderr", "__stderr__"], Stream::Stderr),
    ] {
        let stream = streams::new(stream, vm);
        names
            .iter()
            .try_for_each(|name| sys.set_item(*name, stream.clone(), vm))?;
    }
    sys.set_item("builtin_module_names", vm.new_pyobj(("posix",)), vm)?;
    sys.set_item(
        "_get_cpu_count_config",
        vm.new_function("_get_cpu_count_config", || -1).into(),
        vm,
    )?;
    sys.set_item("stdlib_module_names", vm.ctx.empty_tuple.clone().into(), vm)?;
    sys.set_item("warnoptions", vm.ctx.empty_tuple.clone().into(), vm)
}

/// Resets the settings and caches that lie outside any object. Returns the async generator hooks,
/// to be dropped with no VM entered.
pub fn reset(vm: &VirtualMachine) -> [Option<PyObjectRef>; 2] {
    vm.state.struct_format_cache.clear();
    vm.state.int_max_str_digits.store(INT_MAX_STR_DIGITS);
    [vm.async_gen_firstiter.take(), vm.async_gen_finalizer.take()]
}

/// `sys.__getattr__`, which makes the members that few runs use.
fn member_on_demand(name: PyStrRef, vm: &VirtualMachine) -> PyResult {
    match text::lossy(&name).as_str() {
        "stdin" | "__stdin__" => {
            Library::call("_files", "open_stdin", (), vm)?;
            vm.sys_module.dict().get_item(&*name, vm)
        }
        "argv" | "path" | "displayhook" | "__displayhook__" | "excepthook" | "__excepthook__" => {
            let member = Library::call("_sys", "member", (name.clone(),), vm)?;
            vm.sys_module.set_attr(&name, member.clone(), vm)?;
            Ok(member)
        }
        _ => Err(vm.new_attribute_error(format!("module 'sys' has no attribute '{name}'"))),
    }
}

/// A snippet may lower the limit. Asking for more than `max_recursion` is common, and sets that
/// instead.
fn set_recursion_limit(limit: isize, vm: &VirtualMachine) -> PyResult<()> {
    let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0);
    let limit = limit
        .ok_or_else(|| vm.new_value_error("recursion limit must be greater or equal than 1"))?;
    depth::set_limit(limit.min(limits::current().max_recursion as usize) + 1, vm);
    Ok(())
}
