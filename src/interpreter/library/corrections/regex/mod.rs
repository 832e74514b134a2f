//! Regular expressions. The library's `re` parses a pattern and compiles it, and this runs it.
//!
//! RustPython's engine keeps the groups of a path that failed, never leaves a lazy group that
//! matches nothing, and cannot be stopped.

mod characters;
mod compiled;
mod fast_compile;
mod matcher;
mod matches;
mod pattern;
mod program;
mod scanner;
mod starts;
mod subject;
mod template;

pub use pattern::{compile, compile_with_fast_path};
pub use template::freeze as template;
