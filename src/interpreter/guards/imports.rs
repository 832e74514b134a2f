//! A snippet's `import`. It hands out views, which hold only granted names, and never a module.

use rustpython_vm::builtins::PyTuple;
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{PyResult, VirtualMachine};

use super::denial;
use super::policy::current_instruction;
use super::views::Views;
use crate::allowlist::catalogue;
use crate::interpreter::library::Import;
use crate::interpreter::state::State;
use crate::interpreter::values;

pub(super) fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    let state = State::of(vm)?;
    // Native code imports its helpers through the same function, and keeps the module to itself.
    if !matches!(
        current_instruction(vm),
        Some(Instruction::ImportName { .. })
    ) {
        return state.library.import(import, vm);
    }
    let namespace = state
        .namespace()
        .ok_or_else(|| vm.new_runtime_error("no snippet is running"))?;
    let name = values::lossy(&import.name);
    if import.level > 0 {
        let message = "attempted relative import with no known parent package";
        return Err(vm.new_import_error(message, import.name));
    }
    let views = Views::new(&state, &namespace, vm);
    let view = views.get(&name)?;
    match import
        .fromlist
        .as_ref()
        .and_then(|names| names.downcast_ref::<PyTuple>())
    {
        Some(members) => {
            let mut members = members
                .as_slice()
                .iter()
                .filter_map(|member| values::text(member));
            members.try_for_each(|member| prepare_member(&name, &member, &views, &state, vm))?;
            Ok(view)
        }
        None => views.get(name.split('.').next().unwrap_or_default()),
    }
}

/// For `from module import member`.
fn prepare_member(
    module: &str,
    member: &str,
    views: &Views<'_>,
    state: &State,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let path = format!("{module}.{member}");
    if views.has(&path) {
        return views.get(&path).map(drop);
    }
    match member != "*" && is_withheld(module, member, state, vm) {
        true => Err(denial::import(
            &path,
            format!("import of '{member}' from '{module}' is not allowed"),
            module,
            vm,
        )),
        false => Ok(()),
    }
}

/// Whether `module.name` exists, and only the allowlist keeps it from the view.
pub(super) fn is_withheld(module: &str, name: &str, state: &State, vm: &VirtualMachine) -> bool {
    let grants = &state.policy().grants;
    let Some(entry) = catalogue::module(module) else {
        // A package that is imported only for a submodule's sake.
        return module != "__main__"
            && !name.starts_with("__")
            && !grants.can_import(&format!("{module}.{name}"));
    };
    if entry.provided.contains(&name) {
        return !grants.has_member(module, name);
    }
    let path = format!("{module}.{name}");
    entry.docker_only.contains(&name)
        || (state.library.exists(&path, vm) && !grants.can_import(&path))
        || (!state.library.exists(&path, vm) && state.library.has_member(module, name, vm))
}
