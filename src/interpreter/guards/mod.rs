//! Everything that keeps a snippet inside its allowlist.
//!
//! The guards sit on the objects, never on the spelling of names in source. So `getattr`, a format
//! string and a library function that fetches an attribute all meet the same guard.

mod attributes;
mod denial;
mod evaluation;
mod imports;
mod policy;
mod scopes;

#[cfg(test)]
pub(super) use attributes::LIFTED;
pub(super) use attributes::{code_of, install, is_own_class, is_own_function, mark_library_class};
pub(super) use denial::denial_behind;
pub(super) use evaluation::{EVALUATED_TEXT, compile, eval, exec};
pub(super) use policy::Policy;
