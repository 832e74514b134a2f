//! The standard library: which of it exists, how it is loaded, and what we change in it.

mod abstract_classes;
mod after_stop;
mod boot;
pub mod changes;
pub mod codecs;
pub mod corrections;
mod deferred;
mod handle;
pub mod hooks;
mod import;
mod loader;
mod native_modules;
mod python_files;
mod shared_generator;
mod sys;
mod usage;
mod xml;
mod zones;

pub use after_stop::AfterStop;
pub use boot::{boot, install, uninstall};
pub use handle::{Handle, is_library_module};
pub use import::{Import, absolute_name};
pub use loader::Library;
pub use sys::reset as reset_settings;
