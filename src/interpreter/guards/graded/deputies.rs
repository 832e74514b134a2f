//! Library code that acts on names which its caller gives it.
//!
//! A program can have the tests call such code with no frame of its own in between, as when its
//! function is a `functools.partial`. So it acts for the tests only if their source names it.

use rustpython_vm::{AsObject, VirtualMachine, frame};

use crate::allowlist::names::is_within;
use crate::interpreter::vm::text;

/// Each module, and the words by which test code could ask for it.
const DEPUTIES: &[(&str, &[&str])] = &[
    ("doctest", &["doctest"]),
    ("logging.config", &["Config"]),
    ("pickle", &["pickle", "shelve"]),
    ("unittest.mock", &["Mock", "mock", "patch"]),
];

pub(super) fn unnamed_in(tests: &str) -> Vec<&'static str> {
    let is_named = |words: &[&str]| words.iter().any(|word| tests.contains(word));
    let unnamed = DEPUTIES.iter().filter(|(_, words)| !is_named(words));
    unnamed.map(|(module, _)| *module).collect()
}

/// Whether one of `modules` has a frame inside the innermost one that is not the library's.
pub(super) fn is_one_running(modules: &[&str], vm: &VirtualMachine) -> bool {
    (0..)
        .map_while(|depth| frame::frame_at_offset(depth, vm))
        .take_while(|frame| frame.iframe().builtins().is(&vm.builtins.dict()))
        .filter_map(|frame| text::item(frame.iframe().globals(), "__name__", vm))
        .any(|name| modules.iter().any(|module| is_within(&name, module)))
}
