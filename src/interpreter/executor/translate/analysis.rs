//! Scans bytecode for the few things by which a snippet could tell the executor from RustPython.

use rustpython_vm::builtins::{PyCode, PyTuple};
use rustpython_vm::bytecode::{CodeFlags, Opcode, find_exception_handler};
use rustpython_vm::{AsObject, Py, PyObjectRef};

use super::decode::{is_loop, raw_instructions};
use crate::interpreter::executor::program::op::Name;
use crate::interpreter::vm::text;

/// These builtins read their caller's variables, which a placeholder frame does not have.
const VARIABLE_READERS: &[&str] = &["dir", "eval", "exec", "locals", "vars"];
/// These walk the stack of real frames, where most translated calls are missing.
const STACK_READERS: &[&str] = &["extract_stack", "format_stack", "print_stack", "warn"];
/// These arguments make a logger's methods do the same.
const STACK_OPTIONS: &[&str] = &["stack_info", "stacklevel"];
const IDENTITY_TESTS: &[&str] = &["assertIs", "assertIsNot", "id", "is_", "is_not"];
const LIFETIME_OBSERVERS: &[&str] = &["__del__", "weakref"];
const WAYS_TO_GLOBALS: &[&str] = &["__main__", "eval", "exec", "globals", "locals", "vars"];

/// What a snippet does anywhere in its code, nested functions included.
#[derive(Default)]
pub struct Analysis {
    pub tests_identity: bool,
    pub reaches_globals: bool,
    pub reads_the_stack: bool,
    pub observes_lifetimes: bool,
    /// Variable readers that it loads without calling them at once. Any function could then call
    /// one.
    leaked: Vec<Name>,
    /// Names of variable readers that it defines itself.
    assigned: Vec<Name>,
}

impl Analysis {
    pub fn of<'a>(pieces: impl IntoIterator<Item = &'a Py<PyCode>>) -> Self {
        let (mut analysis, mut pending) = (Self::default(), Vec::from_iter(pieces));
        while let Some(code) = pending.pop() {
            analysis.add_own(code);
            pending.extend(
                code.constants
                    .iter()
                    .filter_map(|it| it.as_object().downcast_ref()),
            );
        }
        analysis
    }

    pub fn leaks_variable_reader(&self) -> bool {
        self.leaked.iter().any(|name| !self.assigned.contains(name))
    }

    fn add_member(&mut self, name: Name) {
        self.reads_the_stack |= is_in(STACK_READERS, name);
        // `sys.modules["__main__"]` leads to the globals.
        self.reaches_globals |= name.as_str() == "modules";
    }

    fn add_own(&mut self, code: &Py<PyCode>) {
        self.observes_lifetimes |= code
            .names
            .iter()
            .any(|name| is_in(LIFETIME_OBSERVERS, name));
        let mut previous = (Opcode::Nop, 0);
        for (_, opcode, argument) in raw_instructions(code) {
            let name = || code.names[argument as usize];
            match opcode {
                Opcode::IsOp => self.tests_identity |= !is_singleton(code, previous),
                Opcode::StoreName | Opcode::StoreGlobal if is_in(VARIABLE_READERS, name()) => {
                    self.assigned.push(name());
                }
                Opcode::ImportName if name().as_str() == "builtins" => self.leaked.push(name()),
                Opcode::ImportName => self.reaches_globals |= is_in(WAYS_TO_GLOBALS, name()),
                Opcode::ImportFrom => {
                    self.tests_identity |= is_in(IDENTITY_TESTS, name());
                    self.add_member(name());
                }
                Opcode::LoadAttr => {
                    let name = code.names[argument as usize >> 1];
                    self.tests_identity |= name.as_str() != "id" && is_in(IDENTITY_TESTS, name);
                    self.add_member(name);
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
                self.leaked.push(load.name);
            }
        }
        self.leaked.extend(bare_super(code, |load| !load.is_called));
    }
}

pub fn has_loop(code: &Py<PyCode>) -> bool {
    raw_instructions(code).any(|(_, opcode, _)| is_loop(opcode))
}

/// Whether the code could make a function that has the snippet's globals.
pub fn may_define_function(code: &Py<PyCode>) -> bool {
    let mut constants = code.constants.iter();
    constants.any(|it| it.as_object().downcastable::<PyCode>())
        || code.names.iter().any(|name| is_in(WAYS_TO_GLOBALS, name))
}

/// Whether the code would do the same under any globals and builtins.
pub fn is_self_contained(code: &Py<PyCode>) -> bool {
    use Opcode::*;
    raw_instructions(code).all(|(_, opcode, _)| {
        !matches!(
            opcode,
            DeleteGlobal | ImportName | LoadBuildClass | LoadGlobal | MakeFunction | StoreGlobal
        )
    })
}

/// Whether the code names a builtin that needs its variables in a real frame.
pub fn reads_own_variables(code: &Py<PyCode>, is_redefined: impl Fn(Name) -> bool) -> bool {
    // Module-level code has only globals, except inside a comprehension. Those are recognised by
    // the exception handler that the compiler gives each.
    let has_variables = |load: &Load| {
        code.flags.contains(CodeFlags::OPTIMIZED)
            || !code.varnames.is_empty()
                && find_exception_handler(&code.exceptiontable, load.offset).is_some()
    };
    let is_reader = |name| is_in(VARIABLE_READERS, name) && !is_redefined(name);
    loads(code).any(|load| is_reader(load.name) && has_variables(&load))
        || bare_super(code, |_| true).is_some()
}

/// The name `super`, if the code loads it for anything but `super().name`. Only the loads that pass
/// `counts` are considered.
fn bare_super(code: &Py<PyCode>, counts: impl Fn(&Load) -> bool) -> Option<Name> {
    let name = *code.names.iter().find(|name| name.as_str() == "super")?;
    let loaded = loads(code)
        .filter(|load| load.name == name && counts(load))
        .count();
    let used = raw_instructions(code)
        .filter(|(_, opcode, _)| *opcode == Opcode::LoadSuperAttr)
        .count();
    (loaded > used).then_some(name)
}

/// A load of a global or a builtin.
struct Load {
    name: Name,
    offset: u32,
    is_called: bool,
}

fn loads(code: &Py<PyCode>) -> impl Iterator<Item = Load> + '_ {
    raw_instructions(code).filter_map(|(offset, opcode, argument)| {
        let (index, is_called) = match opcode {
            Opcode::LoadGlobal => (argument >> 1, argument & 1 != 0),
            Opcode::LoadName => {
                let next = code.instructions.read_op(offset as usize + 1);
                (argument, next.as_opcode() == Opcode::PushNull)
            }
            _ => return None,
        };
        Some(Load {
            name: code.names[index as usize],
            offset,
            is_called,
        })
    })
}

/// Whether the instruction loads a constant such as `None`, against which `is` cannot observe the
/// boxing of numbers.
fn is_singleton(code: &Py<PyCode>, (opcode, argument): (Opcode, u32)) -> bool {
    match opcode {
        Opcode::LoadConst => code.constants[(argument).into()].as_object().is_immortal(),
        _ => opcode == Opcode::LoadCommonConstant,
    }
}

/// Whether the instruction loads a call's keywords, with one of [`STACK_OPTIONS`] among them.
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
