//! Builds the dict of builtins that an allowlist's snippets get.

use std::sync::Arc;

use rustpython_vm::builtins::{PyDictRef, PyStrInterned};
use rustpython_vm::function::{Either, FuncArgs};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::importable::Importable;
use super::policy::Policy;
use super::{constructors, denial, evaluation, given_builtins, imports, scopes};
use crate::allowlist::{Grants, catalogue};
use crate::interpreter::environment::host::Rights;
use crate::interpreter::library::Library;
use crate::interpreter::vm::custom_types::python_class;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::is_loading_a_variable;

/// Builds the policy for `grants`, reusing the compiled code of `previous`.
pub fn new_policy(
    grants: Arc<Grants>,
    previous: &Policy,
    library: &Library,
    vm: &VirtualMachine,
) -> Policy {
    policy_with(|table, _| table.into(), grants, previous, library, vm)
}

/// Like [`new_policy`]. Frames get what `for_frames` makes of the dict of builtins.
pub(super) fn policy_with(
    for_frames: impl FnOnce(PyDictRef, &VirtualMachine) -> PyObjectRef,
    grants: Arc<Grants>,
    previous: &Policy,
    library: &Library,
    vm: &VirtualMachine,
) -> Policy {
    let builtins = vm.ctx.new_dict();
    // Neither kind of key can fail to hash.
    let add = |key: PyObjectRef, value| drop(builtins.set_item(&*key, value, vm));
    for name in catalogue::builtins()
        .provided
        .iter()
        .filter(|name| grants.has_builtin(name))
    {
        if let Some(builtin) = builtin(name, library, vm) {
            add(vm.ctx.intern_str(*name).to_object(), builtin);
        }
    }
    add(
        vm.ctx.intern_str("__debug__").to_object(),
        vm.ctx.true_value.clone().into(),
    );
    add(
        hidden_key("__import__", vm),
        vm.new_function("__import__", imports::import).into(),
    );
    add(
        hidden_key("__build_class__", vm),
        vm.new_function("__build_class__", build_class).into(),
    );

    // A function takes its builtins from its globals, or else from the frame that makes it. So the
    // builtins are put in globals only while the trampolines are made, and no snippet's globals
    // need them.
    let trampoline_globals = vm.ctx.new_dict();
    drop(trampoline_globals.set_item("__builtins__", for_frames(builtins.clone(), vm), vm));
    let trampolines = previous.trampoline_codes.clone().map(|code| {
        let arguments = vec![code.into(), trampoline_globals.clone().into()];
        constructors::construct_function(arguments.into(), vm).unwrap_or_else(|_| vm.ctx.none())
    });
    trampoline_globals.clear();
    Policy {
        importable: Importable::new(&grants),
        rights: Rights {
            files: grants.reaches_files(),
            stdin: grants.reaches_stdin(),
        },
        is_altered: false.into(),
        grants,
        builtins,
        trampolines,
        trampoline_globals,
        trampoline_codes: previous.trampoline_codes.clone(),
        code_runner: previous.code_runner.clone(),
    }
}

fn build_class(mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    if !Policy::of(vm)?.grants.has_builtin(denial::CLASS) {
        return Err(denial::builtin(denial::CLASS, vm));
    }
    // RustPython calls the class body directly, bypassing the `call` slot that would do this.
    if let Some(body) = arguments.args.first_mut()
        && let Some(copy) = given_builtins::safe_copy(body, vm)?
    {
        *body = copy;
    }
    let native = Library::of(vm)?
        .native_builtins
        .get_item("__build_class__", vm)?;
    native.call(arguments, vm)
}

fn builtin(name: &'static str, library: &Library, vm: &VirtualMachine) -> Option<PyObjectRef> {
    match name {
        "eval" => Some(vm.new_function(name, evaluation::eval).into()),
        "exec" => Some(vm.new_function(name, evaluation::exec).into()),
        _ => scopes::guarded_builtin(name, vm)
            .or_else(|| library.native_builtins.get_item(name, vm).ok()),
    }
}

/// A dict key that equals its name, except to an instruction that loads a variable.
///
/// `import` and `class` look in the builtins for `__import__` and `__build_class__`. Under such a
/// key they find them, while the bare names stay a `NameError`.
#[derive(Debug)]
struct HiddenKey(&'static PyStrInterned);

python_class!(HiddenKey, "hidden_key", |class, _| {
    class.slots().hash.store(Some(|key, vm| {
        key.try_downcast_ref::<HiddenKey>(vm)?
            .0
            .as_object()
            .hash(vm)
    }));
    class.slots().richcompare.store(Some(|key, other, _, vm| {
        let is_name = other.is(key.try_downcast_ref::<HiddenKey>(vm)?.0.as_object());
        Ok(Either::B((is_name && !is_loading_a_variable(vm)).into()))
    }));
});

fn hidden_key(name: &str, vm: &VirtualMachine) -> PyObjectRef {
    HiddenKey(vm.ctx.intern_str(name)).into_pyobject(vm)
}
