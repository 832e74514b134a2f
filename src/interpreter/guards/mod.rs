//! Everything that keeps a snippet inside its allowlist.
//!
//! The guards sit on the objects, never on the spelling of names in source. So `getattr`, a format
//! string and a library function that fetches an attribute all meet the same guard.

pub mod attributes;
mod builtins;
pub mod callers;
pub mod classes;
pub mod constructors;
mod denial;
mod evaluation;
pub mod given_builtins;
pub mod graded;
mod importable;
mod imports;
mod live_members;
pub mod loading;
mod policy;
pub mod proxies;
pub mod recognition;
mod scopes;
mod snippet_modules;
mod sys_modules;
#[cfg(test)]
mod tests;
mod views;

use rustpython_vm::{PyResult, VirtualMachine};

use super::library::Library;
use super::vm::custom_types::define;
use super::vm::engine_local::EngineLocal;
pub use builtins::new_policy;
pub use evaluation::{EVALUATED_TEXT, is_evaluated};
pub use policy::{Policy, TRAMPOLINE};
pub use recognition::denial_behind;
pub use views::{TestViews, Views};

/// Guards the library's own ways to evaluate text and to find modules. Nothing is granted yet.
pub fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let code_runner = vm.new_function("run_code", given_builtins::run_code);
    Policy::empty(code_runner.into(), vm)?.install();
    library.find_view.set(Some(Views::find));
    let (builtins, natives) = (vm.builtins.dict(), library.snipbox_natives(vm)?);
    define! { vm, builtins:
        "compile" => evaluation::compile,
        "eval" => evaluation::library_eval,
        "exec" => evaluation::library_exec,
    }
    define! { vm, natives:
        "__import__" => imports::import_for_snippet,
        "is_granted" => |module: String, name: String| Policy::current().is_some_and(|it| it.grants.gives_member(&module, &name)),
        "snippet_builtins" => |vm: &VirtualMachine| Policy::of(vm)?.visible_builtins(vm),
    }
    vm.sys_module.set_attr("modules", sys_modules::new(vm), vm)
}

pub fn uninstall() {
    Policy::uninstall().inspect(|policy| policy.builtins.clear());
}
