//! Watches the classes that a graded program makes or changes.

use rustpython_vm::builtins::{PyStr, PyType};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine, frame};

use super::{Tests, judged, replaced};
use crate::allowlist::names::is_within;
use crate::interpreter::library::changes;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{caller_is_library, caller_is_one_of, current_instruction};
use crate::interpreter::vm::ownership::{is_library_class, is_snippet_class};
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::slot_wrapper;

/// These assign to whatever class their caller names. The rest of the library changes its classes
/// only for its own ends.
const PATCHERS: &[&str] = &["dataclasses", "functools", "unittest.mock"];
/// Any attribute of these modules' classes may bear on a verdict.
const RUNNERS: &[&str] = &["doctest", "unittest"];
const SETTERS: &[&str] = &["delattr", "setattr"];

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
        let is_library = is_library_class(class);
        let is_shared = is_library || is_snippet_class(class) && !self.is_program_class(class);
        let is_foisted = is_shared && holds_code(class, name, vm) && !is_frames_own_doing(vm);
        let is_chosen = || {
            // Each mock has a class of its own, which `mock` sets up.
            let is_of_a_mock = !is_library && derives_from(&["unittest.mock"], class, vm);
            !is_of_a_mock && caller_is_one_of(PATCHERS, vm) || !caller_is_library(vm)
        };
        let hides_fields = matches!(&value, PySetterValue::Assign(it) if is_data_descriptor(it));
        let is_change = is_foisted
            || is_shared && is_chosen() && (hides_fields || changes_behaviour(class, name, vm));
        if !(is_change || self.judges(name)) || !is_foisted && self.are_acting(vm) {
            return value;
        }
        if is_change {
            let what = format!("{}.{name}", class.name());
            return match value {
                PySetterValue::Assign(value) if can_wait_for_use(class, name, &value, vm) => {
                    PySetterValue::Assign(replaced::wrap(what, value, vm))
                }
                _ => {
                    self.note_change(&what);
                    value
                }
            };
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

/// Whether the innermost frame's own code assigns, and not a `setattr` that was handed to it.
fn is_frames_own_doing(vm: &VirtualMachine) -> bool {
    let is_setter = |name: &str| SETTERS.contains(&name.trim_matches('_'));
    frame::current_code().is_some_and(|code| code.names.iter().any(|it| is_setter(it.as_str())))
        || matches!(
            current_instruction(vm),
            Some(Instruction::StoreAttr { .. } | Instruction::DeleteAttr { .. })
        )
}

/// A new plain attribute does not, nor a new value for data such as a counter.
fn changes_behaviour(class: &Py<PyType>, name: &Py<PyStr>, vm: &VirtualMachine) -> bool {
    name.as_bytes().starts_with(b"__")
        || derives_from(RUNNERS, class, vm)
        || holds_code(class, name, vm)
}

/// Whether the change can count only once the tests use it. A runner's method always matters, and
/// the interpreter reads special data, such as a `__hash__` of `None`, without asking a descriptor.
fn can_wait_for_use(
    class: &Py<PyType>,
    name: &Py<PyStr>,
    value: &PyObject,
    vm: &VirtualMachine,
) -> bool {
    match is_code(value) {
        true => !derives_from(RUNNERS, class, vm) && !is_data_descriptor(value),
        false => !name.as_bytes().starts_with(b"__"),
    }
}

fn derives_from(modules: &[&str], class: &Py<PyType>, vm: &VirtualMachine) -> bool {
    class.iter_base_chain().any(|class| {
        let module = class.attributes().get(vm.ctx.names.__module__);
        let module = module.and_then(|it| text::of(&it)).unwrap_or_default();
        is_library_class(class) && modules.iter().any(|it| is_within(&module, it))
    })
}

fn holds_code(class: &Py<PyType>, name: &Py<PyStr>, vm: &VirtualMachine) -> bool {
    let member = class.get_attr(vm.ctx.intern_str(name.as_wtf8()));
    member.is_some_and(|it| is_code(&it))
}

fn is_data_descriptor(member: &PyObject) -> bool {
    member.class().slots().descr_set.load().is_some()
}

fn is_code(member: &PyObject) -> bool {
    member.is_callable() || member.class().slots().descr_get.load().is_some()
}
