//! Everything that keeps a snippet inside its allowlist.
//!
//! The guards sit on the objects, never on the spelling of names in source. So `getattr`, a format
//! string and a library function that fetches an attribute all meet the same guard.

mod attributes;
mod constructors;
mod denial;
mod descriptors;
mod evaluation;
mod imports;
mod ownership;
mod policy;
mod scopes;
mod views;

use rustpython_vm::VirtualMachine;

use super::native_types::NativeType;
#[cfg(test)]
pub(super) use attributes::LIFTED;
pub(super) use denial::denial_behind;
pub(super) use evaluation::{EVALUATED_TEXT, compile, eval, exec};
pub(super) use ownership::{code_of, is_own_class, is_own_function, mark_library_class};
pub(super) use policy::Policy;

/// Fits a native type with its guards.
pub(super) fn install(class: NativeType, name: &str, vm: &VirtualMachine) {
    if name == "function" {
        ownership::keep_descriptors(class, vm);
    }
    constructors::install(class, name, vm);
    attributes::install(class, name, vm);
}
