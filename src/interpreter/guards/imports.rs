//! A snippet's `import`. It hands out views, which hold only granted names, and never a module.

use rustpython_vm::builtins::PyTuple;
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{PyResult, VirtualMachine};

use super::denial;
use super::views::Views;
use crate::allowlist::catalogue;
use crate::interpreter::library::{Import, Library};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::current_instruction;
use crate::interpreter::vm::text;

pub fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    // Native code imports its helpers through the same function, and keeps the module to itself.
    if !matches!(
        current_instruction(vm),
        Some(Instruction::ImportName { .. })
    ) {
        return Library::of(vm)?.import(import, vm);
    }
    let name = text::lossy(&import.name);
    if import.level > 0 {
        let message = "attempted relative import with no known parent package";
        return Err(vm.new_import_error(message, import.name));
    }
    let views = Views::of(vm)?;
    let view = views.get(&name, vm)?;
    match import
        .fromlist
        .as_ref()
        .and_then(|names| names.downcast_ref::<PyTuple>())
    {
        Some(members) => {
            let mut members = members
                .as_slice()
                .iter()
                .filter_map(|member| text::of(member));
            members.try_for_each(|member| prepare_member(&name, &member, &views, vm))?;
            Ok(view)
        }
        None => views.get(name.split('.').next().unwrap_or_default(), vm),
    }
}

/// For `from module import member`.
fn prepare_member(module: &str, member: &str, views: &Views, vm: &VirtualMachine) -> PyResult<()> {
    let path = format!("{module}.{member}");
    if views.has(&path) {
        return views.get(&path, vm).map(drop);
    }
    match member != "*" && is_withheld(module, member, views, vm) {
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
pub fn is_withheld(module: &str, name: &str, views: &Views, vm: &VirtualMachine) -> bool {
    let grants = &views.policy.grants;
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
        || (views.library.exists(&path, vm) && !grants.can_import(&path))
        || (!views.library.exists(&path, vm) && views.library.has_member(module, name, vm))
}
