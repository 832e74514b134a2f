//! An allowlist made ready for one interpreter: the dict of builtins that its snippets get.

use std::sync::Arc;

use rustpython_vm::builtins::{PyDictRef, PyStr, PyStrInterned};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::{Either, FuncArgs};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::views::Plans;
use super::{denial, evaluation, imports, scopes};
use crate::allowlist::{Grants, catalogue};
use crate::interpreter::own_types::python_class;
use crate::interpreter::state::{State, caller_position};

pub(in crate::interpreter) struct Policy {
    pub grants: Arc<Grants>,
    /// No snippet ever holds this dict: it could add to it for later runs.
    pub builtins: PyDictRef,
    /// A function that has these builtins and calls its first argument.
    pub relay: PyObjectRef,
    /// Empty, but a snippet can get at it with `globals` as a callback.
    pub relay_globals: PyDictRef,
    pub(super) plans: Plans,
}

impl Policy {
    pub fn empty(vm: &VirtualMachine) -> Self {
        Self {
            grants: Arc::default(),
            builtins: vm.ctx.new_dict(),
            relay: vm.ctx.none(),
            relay_globals: vm.ctx.new_dict(),
            plans: Plans::default(),
        }
    }

    pub fn new(grants: Arc<Grants>, state: &State, vm: &VirtualMachine) -> Self {
        let builtins = vm.ctx.new_dict();
        // Neither kind of key can fail to hash.
        let add = |key: PyObjectRef, value| drop(builtins.set_item(&*key, value, vm));
        for name in catalogue::builtins()
            .provided
            .iter()
            .filter(|name| grants.has_builtin(name))
        {
            if let Some(builtin) = builtin(name, state, vm) {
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
        let build_class = state.native_builtins.get_item("__build_class__", vm).ok();
        let refuse = |_: FuncArgs, vm: &VirtualMachine| -> PyResult {
            Err(denial::builtin(denial::CLASS, vm))
        };
        let build_class = build_class.filter(|_| grants.has_builtin(denial::CLASS));
        let build_class =
            build_class.unwrap_or_else(|| vm.new_function("__build_class__", refuse).into());
        add(hidden_key("__build_class__", vm), build_class);

        // A function takes its builtins from its globals, or else from the frame that makes it. So
        // they are in globals just long enough to make one, and no snippet's globals need them.
        let relay_globals = vm.ctx.new_dict();
        drop(relay_globals.set_item("__builtins__", builtins.clone().into(), vm));
        let arguments = vec![
            state.library.relay_code.clone(),
            relay_globals.clone().into(),
        ];
        let relay = super::constructors::construct_function(arguments.into(), vm)
            .unwrap_or_else(|_| vm.ctx.none());
        relay_globals.clear();
        Self {
            plans: Plans::new(&grants),
            grants,
            builtins,
            relay,
            relay_globals,
        }
    }

    pub fn is_for(&self, grants: &Arc<Grants>) -> bool {
        !self.builtins.is_empty() && (Arc::ptr_eq(&self.grants, grants) || self.grants == *grants)
    }

    pub fn granted_modules(&self) -> Vec<String> {
        let names = catalogue::modules().map(|(name, _)| name);
        names
            .filter(|name| self.grants.can_import(name))
            .map(str::to_owned)
            .collect()
    }

    /// The granted builtins in a dict that is safe to give away.
    pub fn visible_builtins(&self, vm: &VirtualMachine) -> PyResult<PyDictRef> {
        let copy = vm.ctx.new_dict();
        for (key, value) in self.builtins.items_vec() {
            if key.downcastable::<PyStr>() {
                copy.set_item(&*key, value, vm)?;
            }
        }
        Ok(copy)
    }
}

fn builtin(name: &'static str, state: &State, vm: &VirtualMachine) -> Option<PyObjectRef> {
    match name {
        "eval" => Some(vm.new_function(name, evaluation::eval).into()),
        "exec" => Some(vm.new_function(name, evaluation::exec).into()),
        "print" => vm.builtins.get_attr(name, vm).ok(),
        _ => scopes::guarded_builtin(name, vm)
            .or_else(|| state.native_builtins.get_item(name, vm).ok()),
    }
}

/// The instruction that the innermost frame is running.
pub(super) fn current_instruction(vm: &VirtualMachine) -> Option<Instruction> {
    let (frame, index) = caller_position(vm)?;
    Some(
        frame
            .iframe()
            .code()
            .instructions
            .get(index)?
            .op
            .deoptimize(),
    )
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
        let loads_variable = matches!(
            current_instruction(vm),
            Some(
                Instruction::LoadName { .. }
                    | Instruction::LoadGlobal { .. }
                    | Instruction::LoadFromDictOrGlobals { .. }
            )
        );
        let is_name = other.is(key.try_downcast_ref::<HiddenKey>(vm)?.0.as_object());
        Ok(Either::B((is_name && !loads_variable).into()))
    }));
});

fn hidden_key(name: &str, vm: &VirtualMachine) -> PyObjectRef {
    HiddenKey(vm.ctx.intern_str(name)).into_pyobject(vm)
}
