//! The standard library: which of it exists, how it is loaded, and what we change in it.

mod aggregates;
mod boot;
pub(super) mod codecs;
mod floor;
mod loader;
mod python_files;
mod support;
pub(super) mod surrogates;
mod visible_modules;

pub(super) use boot::{boot, prepare};
pub(super) use loader::{Import, Library};
