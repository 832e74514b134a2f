//! Keeps a graded program apart from its test code.
//!
//! Both are snippets under one allowlist, but the tests have builtins and views of their own. Which
//! of the two is acting is told by the innermost frame that is not the library's.

pub mod classes;
mod deputies;
mod judged;
mod libraries;
pub mod mirror;
mod replaced;
pub mod setup;
pub(super) mod test_builtins;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustpython_vm::builtins::{PyDictRef, PyTypeRef};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine, frame};

use super::given_builtins::GivenBuiltins;
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::interpreter::vm::ownership::{Part, part_of};
use test_builtins::TestBuiltins;

/// The name of a graded program's module.
pub const PROGRAM_MODULE: &str = "solution";

/// The tests' side of a run.
pub struct Tests {
    pub globals: PyDictRef,
    /// Until the tests start, all that runs is the program's doing.
    pub have_started: Cell<bool>,
    /// The first thing that the program replaced, of those that it shares with the tests.
    library_change: RefCell<Option<String>>,
    watched: Vec<libraries::Watched>,
    /// The modules of `deputies` that the tests never ask for.
    unnamed_deputies: OnceCell<Vec<&'static str>>,
    /// The files that the tests may import: those that were there before the program ran.
    pub(super) files: BTreeSet<String>,
    /// The classes that the tests made, by id.
    classes: RefCell<BTreeMap<usize, PyTypeRef>>,
    judge: PyObjectRef,
    /// The names of the methods that `judge` stands in for.
    judged: Vec<String>,
}

engine_local!(Tests);

impl Tests {
    pub fn read_source(&self, code: &str) {
        (self.unnamed_deputies).get_or_init(|| deputies::unnamed_in(code));
    }

    fn note_change(&self, what: &str) {
        let mut first = self.library_change.borrow_mut();
        first.get_or_insert_with(|| what.to_owned());
    }

    /// The first thing that the program has replaced, of those that the tests rely on.
    pub fn library_change(&self, vm: &VirtualMachine) -> Option<String> {
        let noted = self.library_change.borrow().clone();
        noted.or_else(|| {
            self.watched
                .iter()
                .find_map(|it| it.change(self.have_started.get(), vm))
        })
    }

    /// The tests, if it is they who are acting.
    pub(super) fn calling(vm: &VirtualMachine) -> Option<Rc<Self>> {
        Self::current().filter(|tests| tests.are_acting(vm))
    }

    fn are_acting(&self, vm: &VirtualMachine) -> bool {
        let is_foreign = |modules: &Vec<_>| deputies::is_one_running(modules, vm);
        self.own_the_frame(|_| false, vm) && !self.unnamed_deputies.get().is_some_and(is_foreign)
    }

    /// Whether the innermost frame is the tests', but for the library's and those whose builtins
    /// `is_passed_over`. With no other frame, the harness is running the tests.
    fn own_the_frame(&self, is_passed_over: fn(&PyObject) -> bool, vm: &VirtualMachine) -> bool {
        // The innermost frame usually decides, and is cheaper to read.
        let outer = (1..).map_while(|depth| frame::frame_at_offset(depth, vm));
        let mut tables = frame::current_builtins()
            .into_iter()
            .chain(outer.map(|frame| frame.iframe().builtins().to_owned()));
        self.have_started.get()
            && tables
                .find(|table| !table.is(&vm.builtins.dict()) && !is_passed_over(table))
                .is_none_or(|table| table.downcastable::<TestBuiltins>())
    }

    /// Passes over generated code too, such as the `__eq__` that compares a dataclass's fields.
    fn are_comparing(&self, vm: &VirtualMachine) -> bool {
        self.own_the_frame(|table| table.downcastable::<GivenBuiltins>(), vm)
    }
}

/// Whether there are tests, and it is the program that is acting.
pub fn is_program_calling(vm: &VirtualMachine) -> bool {
    Tests::current().is_some_and(|tests| !tests.are_acting(vm))
}

/// Whether the program is looking into a function of the tests', which may hold what they expect.
pub(super) fn is_prying(function: &PyObject, vm: &VirtualMachine) -> bool {
    part_of(function, Part::Builtins, vm).is_some_and(|it| it.downcastable::<TestBuiltins>())
        && is_program_calling(vm)
}

/// Whether the innermost frame is the tests' and does not name `builtin`, which the program must
/// then have handed them. `eval` or `globals` would act on the tests' variables.
pub(super) fn is_foisted(builtin: &str) -> bool {
    frame::current_builtins().is_some_and(|table| table.downcastable::<TestBuiltins>())
        && frame::current_code()
            .is_some_and(|code| code.names.iter().all(|it| it.as_str() != builtin))
}

/// Gives the program a `mock.ANY` of its own, so that returning it is no way to equal everything.
pub(super) fn replace_any(members: &PyDictRef, vm: &VirtualMachine) -> PyResult<()> {
    let tests = Tests::of(vm)?;
    if !members.contains_key("ANY", vm) {
        return Ok(());
    }
    // The tests may be what causes the import, and the class must count as the program's.
    let have_started = tests.have_started.replace(false);
    let any = Library::call("_harness.comparisons", "any_of_the_programs", (), vm);
    tests.have_started.set(have_started);
    members.set_item("ANY", any?, vm)
}
