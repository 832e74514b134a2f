//! Looks for the few things by which code could tell the executor from RustPython.

use rustpython_vm::builtins::{PyCode, PyTuple};
use rustpython_vm::bytecode::{CodeFlags, Opcode, find_exception_handler};
use rustpython_vm::{AsObject, Py, PyObjectRef};

use super::listing::{instructions, is_loop};
use crate::interpreter::executor::program::op::Name;
use crate::interpreter::vm::text;

/// These builtins read their caller's variables, which in our frames they would not find.
const VARIABLE_READERS: &[&str] = &["dir", "eval", "exec", "locals", "vars"];
/// These lead to the frames of their caller's callers, most of which we never make.
const STACK_READERS: &[&str] = &["extract_stack", "format_stack", "print_stack", "warn"];
/// So do these arguments of a logger's methods.
const STACK_OPTIONS: &[&str] = &["stack_info", "stacklevel"];
const IDENTITY_TESTS: &[&str] = &["assertIs", "assertIsNot", "id", "is_", "is_not"];
const WATCHERS: &[&str] = &["__del__", "weakref"];
const WAYS_TO_GLOBALS: &[&str] = &["__main__", "eval", "exec", "globals", "locals", "vars"];

/// What a snippet does anywhere in its code.
#[derive(Default)]
pub struct Survey {
    pub tests_identity: bool,
    pub reaches_globals: bool,
    pub reads_the_stack: bool,
    pub watches_lifetimes: bool,
    /// Readers of variables that it does not call on the spot, and so may call anywhere.
    passed_on: Vec<Name>,
    assigned: Vec<Name>,
}

impl Survey {
    pub fn of<'a>(pieces: impl IntoIterator<Item = &'a Py<PyCode>>) -> Self {
        let (mut survey, mut pending) = (Self::default(), Vec::from_iter(pieces));
        while let Some(code) = pending.pop() {
            survey.add_own(code);
            pending.extend(
                code.constants
                    .iter()
                    .filter_map(|it| it.as_object().downcast_ref()),
            );
        }
        survey
    }

    pub fn passes_a_reader_on(&self) -> bool {
        self.passed_on
            .iter()
            .any(|name| !self.assigned.contains(name))
    }

    fn note_member(&mut self, name: Name) {
        self.reads_the_stack |= is_in(STACK_READERS, name);
        // `sys.modules` has `__main__`.
        self.reaches_globals |= name.as_str() == "modules";
    }

    fn add_own(&mut self, code: &Py<PyCode>) {
        self.watches_lifetimes |= code.names.iter().any(|name| is_in(WATCHERS, name));
        let mut previous = (Opcode::Nop, 0);
        for (_, opcode, argument) in instructions(code) {
            let name = || code.names[argument as usize];
            match opcode {
                Opcode::IsOp => self.tests_identity |= !is_singleton(code, previous),
                Opcode::StoreName | Opcode::StoreGlobal if is_in(VARIABLE_READERS, name()) => {
                    self.assigned.push(name());
                }
                Opcode::ImportName if name().as_str() == "builtins" => self.passed_on.push(name()),
                Opcode::ImportName => self.reaches_globals |= is_in(WAYS_TO_GLOBALS, name()),
                Opcode::ImportFrom => {
                    self.tests_identity |= is_in(IDENTITY_TESTS, name());
                    self.note_member(name());
                }
                Opcode::LoadAttr => {
                    let name = code.names[argument as usize >> 1];
                    self.tests_identity |= name.as_str() != "id" && is_in(IDENTITY_TESTS, name);
                    self.note_member(name);
                }
                Opcode::CallKw => self.reads_the_stack |= names_stack_option(code, previous),
                _ => {}
            }
            previous = (opcode, argument);
        }
        for load in loads(code) {
            self.tests_identity |= is_in(IDENTITY_TESTS, load.name);
            self.reaches_globals |= is_in(WAYS_TO_GLOBALS, load.name);
            if !load.is_called && is_in(VARIABLE_READERS, load.name) {
                self.passed_on.push(load.name);
            }
        }
        self.passed_on
            .extend(loose_super(code, |load| !load.is_called));
    }
}

pub fn has_loop(code: &Py<PyCode>) -> bool {
    instructions(code).any(|(_, opcode, _)| is_loop(opcode))
}

/// Whether it can make a function with its own globals.
pub fn may_define(code: &Py<PyCode>) -> bool {
    let mut constants = code.constants.iter();
    constants.any(|it| it.as_object().downcastable::<PyCode>())
        || code.names.iter().any(|name| is_in(WAYS_TO_GLOBALS, name))
}

/// Whether it would do the same under any globals and builtins.
pub fn is_self_contained(code: &Py<PyCode>) -> bool {
    use Opcode::*;
    instructions(code).all(|(_, opcode, _)| {
        !matches!(
            opcode,
            DeleteGlobal | ImportName | LoadBuildClass | LoadGlobal | MakeFunction | StoreGlobal
        )
    })
}

/// Whether the code names a builtin that needs its variables in a real frame.
pub fn reads_own_variables(code: &Py<PyCode>, is_redefined: impl Fn(Name) -> bool) -> bool {
    // A module's variables are its globals, except in a comprehension, which has a handler.
    let has_variables = |load: &Load| {
        code.flags.contains(CodeFlags::OPTIMIZED)
            || !code.varnames.is_empty()
                && find_exception_handler(&code.exceptiontable, load.instruction).is_some()
    };
    let is_reader = |name| is_in(VARIABLE_READERS, name) && !is_redefined(name);
    loads(code).any(|load| is_reader(load.name) && has_variables(&load))
        || loose_super(code, |_| true).is_some()
}

/// `super`, if it is loaded for more than `super().name`.
fn loose_super(code: &Py<PyCode>, counts: impl Fn(&Load) -> bool) -> Option<Name> {
    let name = *code.names.iter().find(|name| name.as_str() == "super")?;
    let loaded = loads(code)
        .filter(|load| load.name == name && counts(load))
        .count();
    let used = instructions(code)
        .filter(|(_, opcode, _)| *opcode == Opcode::LoadSuperAttr)
        .count();
    (loaded > used).then_some(name)
}

struct Load {
    name: Name,
    instruction: u32,
    is_called: bool,
}

fn loads(code: &Py<PyCode>) -> impl Iterator<Item = Load> + '_ {
    instructions(code).filter_map(|(instruction, opcode, argument)| {
        let (index, is_called) = match opcode {
            Opcode::LoadGlobal => (argument >> 1, argument & 1 != 0),
            Opcode::LoadName => {
                let next = code.instructions.read_op(instruction as usize + 1);
                (argument, next.as_opcode() == Opcode::PushNull)
            }
            _ => return None,
        };
        Some(Load {
            name: code.names[index as usize],
            instruction,
            is_called,
        })
    })
}

/// Whether the instruction loads something that is surely no number.
fn is_singleton(code: &Py<PyCode>, (opcode, argument): (Opcode, u32)) -> bool {
    match opcode {
        Opcode::LoadConst => code.constants[(argument).into()].as_object().is_immortal(),
        _ => opcode == Opcode::LoadCommonConstant,
    }
}

/// The instruction loads the keywords of a call.
fn names_stack_option(code: &Py<PyCode>, (opcode, argument): (Opcode, u32)) -> bool {
    let names = (opcode == Opcode::LoadConst).then(|| code.constants[argument.into()].as_object());
    let is_option =
        |name: &PyObjectRef| text::of(name).is_some_and(|it| STACK_OPTIONS.contains(&&*it));
    names
        .and_then(|names| names.downcast_ref::<PyTuple>())
        .is_some_and(|names| names.as_slice().iter().any(is_option))
}

fn is_in(names: &[&str], name: Name) -> bool {
    names.contains(&name.as_str())
}
