//! A snippet's `import`. It hands out views, which hold only granted names, and never a module.

use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{AsObject, PyObjectRef, PyResult, VirtualMachine};

use super::graded::{PROGRAM_MODULE, Tests};
use super::views::Views;
use super::{denial, snippet_modules};
use crate::allowlist::names::is_within;
use crate::interpreter::library::{Import, Library, absolute_name};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::current_instruction;
use crate::interpreter::vm::text;

pub fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    // Native code imports its helpers through the same function, and does not give the module to
    // the snippet.
    match current_instruction(vm) {
        Some(Instruction::ImportName { .. }) => import_view(import, find, vm),
        _ => Library::of(vm)?.import(import, vm),
    }
}

/// The `__import__` that library code calls, for a name that the snippet may have chosen.
pub fn import_for_snippet(import: Import, vm: &VirtualMachine) -> PyResult {
    // These modules hold nothing that the snippet does not have, so they need no grant.
    let find = |name: &str, views: &Views, vm: &VirtualMachine| match name {
        "__main__" => views.main(vm),
        PROGRAM_MODULE if views.modules.contains_key(name, vm) => views.modules.get_item(name, vm),
        "builtins" if !views.has(name) => views.builtins_view(vm),
        // As when the tests mock a member of a file that the program has imported.
        _ if views.are_the_tests() && !views.has(name) => find(name, &*Views::of(vm)?, vm),
        _ => find(name, views, vm),
    };
    import_view(import, find, vm)
}

fn import_view(
    import: Import,
    find: fn(&str, &Views, &VirtualMachine) -> PyResult,
    vm: &VirtualMachine,
) -> PyResult {
    let views = Views::of_caller(vm)?;
    let package = || text::item(import.globals.as_ref()?, "__package__", vm);
    if import.level > 0 && package().is_none_or(|package| package.is_empty()) {
        let message = "attempted relative import with no known parent package";
        return Err(vm.new_import_error(message, import.name));
    }
    let name = absolute_name(&import, vm);
    let module = find(&name, &views, vm)?;
    let members: Vec<PyObjectRef> = match &import.fromlist {
        Some(members) => members.try_to_value(vm)?,
        None => Vec::new(),
    };
    for member in members.iter().filter_map(|member| text::of(member)) {
        match views.has(&name) {
            true => prepare_member(&name, &member, &views, vm)?,
            false if module.has_attr(&vm.ctx.new_str(member.as_str()), vm)? => {}
            false => drop(snippet_modules::find(
                &format!("{name}.{member}"),
                &*Views::of(vm)?,
                vm,
            )?),
        }
    }
    match name.split_once('.') {
        Some((top, _)) if members.is_empty() => find(top, &views, vm),
        _ => Ok(module),
    }
}

fn find(name: &str, views: &Views, vm: &VirtualMachine) -> PyResult {
    let own = match views.has(name) {
        true => None,
        false if views.are_the_tests() => find_for_tests(name, views, vm)?,
        false => snippet_modules::find(name, views, vm)?,
    };
    if own.is_none() && views.policy.grants.libraries.covers(name) {
        let class = vm.ctx.exceptions.module_not_found_error;
        let error = vm.invoke_exception(
            class,
            vec![vm.new_pyobj(format!("No module named '{name}'"))],
        )?;
        error
            .as_object()
            .set_attr("name", vm.ctx.new_str(name), vm)?;
        return Err(error);
    }
    own.map_or_else(|| views.get(name, vm), Ok)
}

/// A file is the program's code, and one that the program wrote could pose as a missing package.
fn find_for_tests(name: &str, views: &Views, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    let is_listed = |file: &String| is_within(file, name);
    let is_in_library = views.policy.grants.libraries.covers(name);
    match (is_in_library || Tests::of(vm)?.files.iter().any(is_listed)) && name != PROGRAM_MODULE {
        true => snippet_modules::find(name, &*Views::of(vm)?, vm),
        false => views.modules.get_item_opt(name, vm),
    }
}

/// For `from module import member`: imports a granted submodule, and refuses a withheld member.
fn prepare_member(module: &str, member: &str, views: &Views, vm: &VirtualMachine) -> PyResult<()> {
    let path = format!("{module}.{member}");
    if views.has(&path) {
        return views.get(&path, vm).map(drop);
    }
    match member != "*" && views.withholds(module, member, vm) {
        true => Err(denial::import(
            &path,
            format!("import of '{member}' from '{module}' is not allowed"),
            module,
            vm,
        )),
        false => Ok(()),
    }
}
