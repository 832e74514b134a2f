//! Watches the classes that a graded program makes or changes.

use rustpython_vm::builtins::{PyStr, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::{Tests, judged};
use crate::allowlist::names::is_within;
use crate::interpreter::library::changes;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_is_one_of};
use crate::interpreter::vm::ownership::{is_library_class, is_snippet_class};
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::slot_wrapper;

/// These assign to whatever class their caller names. The rest of the library changes its classes
/// only for its own ends.
const PATCHERS: &[&str] = &["dataclasses", "functools", "unittest.mock"];
/// Any attribute of these modules' classes may bear on a verdict.
const RUNNERS: &[&str] = &["doctest", "unittest"];

/// Who is making a class, if there are tests.
pub(in crate::interpreter::guards) enum Maker {
    Program(std::rc::Rc<Tests>),
    Tests(std::rc::Rc<Tests>),
}

impl Maker {
    pub fn current(vm: &VirtualMachine) -> Option<Self> {
        let tests = Tests::current().filter(|_| !changes::are_suspended())?;
        Some(match super::is_program_calling(vm) {
            true => Self::Program(tests),
            false => Self::Tests(tests),
        })
    }

    /// What the new class gets for a member of its body.
    pub fn member(&self, name: &Py<PyStr>, value: PyObjectRef, vm: &VirtualMachine) -> PyObjectRef {
        match self {
            Self::Program(tests) if tests.judges(name) => judged::wrap(name, value, vm),
            _ => value,
        }
    }

    pub fn made(&self, class: &Py<PyType>) {
        if let Self::Tests(tests) = self {
            let mut classes = tests.classes.borrow_mut();
            classes.insert(class.get_id(), class.to_owned());
        }
    }
}

slot_wrapper!(set, one, |class: &PyObject, name: &Py<PyStr>, value: PySetterValue; vm, original| -> () {
    let value = match (Tests::current(), class.downcast_ref()) {
        (Some(tests), Some(class)) if !changes::are_suspended() => tests.assigned(class, name, value, vm),
        _ => value,
    };
    original(class, name, value, vm)
});

impl Tests {
    pub fn is_program_class(&self, class: &Py<PyType>) -> bool {
        is_snippet_class(class) && !self.classes.borrow().contains_key(&class.get_id())
    }

    /// Takes note of an assignment to a class, and returns what to assign.
    fn assigned(
        &self,
        class: &Py<PyType>,
        name: &Py<PyStr>,
        value: PySetterValue,
        vm: &VirtualMachine,
    ) -> PySetterValue {
        let is_programs = self.is_program_class(class);
        let is_change = || {
            let is_patcher = is_library_class(class) && caller_is_one_of(PATCHERS, vm);
            (is_patcher || !caller_is_library(vm)) && changes_behaviour(class, name, vm)
        };
        let is_shared = !is_programs && (is_library_class(class) || is_snippet_class(class));
        let is_change = is_shared && is_change();
        if !(is_change || self.judges(name)) || self.own_the_frame(|_| false, vm) {
            return value;
        }
        if is_change {
            let what = format!("{}.{name}", class.name());
            self.library_change.borrow_mut().get_or_insert(what);
            return value;
        }
        // This may be the class of a mock from the tests, which the program has now set up.
        let made_by_tests = self.classes.borrow_mut().remove(&class.get_id());
        drop(made_by_tests);
        match value {
            PySetterValue::Assign(value) => PySetterValue::Assign(judged::wrap(name, value, vm)),
            PySetterValue::Delete => value,
        }
    }
}

/// A new plain attribute does not, nor a new value for data such as a counter.
fn changes_behaviour(class: &Py<PyType>, name: &Py<PyStr>, vm: &VirtualMachine) -> bool {
    let is_runner = |class: &Py<PyType>| {
        let module = class.attributes().get(vm.ctx.names.__module__);
        let module = module.and_then(|it| text::of(&it)).unwrap_or_default();
        is_library_class(class) && RUNNERS.iter().any(|runner| is_within(&module, runner))
    };
    let is_code =
        |old: PyObjectRef| old.is_callable() || old.class().slots().descr_get.load().is_some();
    name.as_bytes().starts_with(b"__")
        || class.iter_base_chain().any(is_runner)
        || class
            .get_attr(vm.ctx.intern_str(name.as_wtf8()))
            .is_some_and(is_code)
}
