//! The translation of one code object: a function's body, or module-level code.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyFunction, PyGenerator};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::frame::FrameObjectRef;

use rustpython_vm::{PyRef, PyResult};

use super::op::{Label, Name, Op, Register};
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::value::Value;

pub struct Body {
    pub code: PyRef<PyCode>,
    pub ops: Box<[Op]>,
    /// For each operation, where it came from.
    pub origins: Box<[OpOrigin]>,
    pub handlers: Box<[Handler]>,
    pub constants: Box<[Value]>,
    /// How many of the registers are variables.
    pub variables: usize,
    pub registers: usize,
    /// The number of parameters, if there is no `*args`, `**kwargs` or keyword-only one.
    pub plain_arguments: Option<usize>,
    /// A cache: the version of the function that was last called, and its defaults if all are
    /// trivial to drop.
    pub defaults: RefCell<(u32, Option<Rc<[Value]>>)>,
    pub is_generator: bool,
    pub placeholders: PlaceholderFrames,
}

#[derive(Clone, Copy)]
pub struct OpOrigin {
    /// The index of RustPython's instruction, which gives the line number.
    pub offset: u32,
    /// An index into `handlers`, if the operation is in a `try`.
    pub handler: Option<u32>,
}

/// Where an exception goes.
pub struct Handler {
    pub label: Label,
    /// The temporaries that the handler still needs. The others are emptied.
    pub kept: Box<[Register]>,
    /// The register that gets the exception.
    pub raised: Register,
}

/// The names of the variables, in the order of their registers.
pub fn variable_names(code: &PyCode) -> impl Iterator<Item = Name> {
    let cells = code
        .cellvars
        .iter()
        .filter(|name| !code.varnames.contains(name));
    code.varnames
        .iter()
        .chain(cells)
        .chain(&code.freevars)
        .copied()
}

impl Body {
    pub fn variable_name(&self, register: Register) -> Option<Name> {
        variable_names(&self.code).nth(register.into())
    }

    pub fn new_registers(&self) -> Box<[Value]> {
        std::iter::repeat_with(Value::default)
            .take(self.registers)
            .collect()
    }

    pub fn is_function(&self) -> bool {
        self.code.flags.contains(CodeFlags::NEWLOCALS)
    }

    pub fn first_free_variable(&self) -> usize {
        self.variables - self.code.freevars.len()
    }
}

/// A pool of real frames that never run. They have this code's name and lines, and the snippet's
/// globals and builtins, so guards and tracebacks see what they would without the executor.
pub struct PlaceholderFrames {
    /// A generator function, since only a call to one makes a frame without running it.
    owner: PyRef<PyFunction>,
    spare: RefCell<Vec<FrameObjectRef>>,
}

impl PlaceholderFrames {
    pub fn new(owner: PyRef<PyFunction>) -> Self {
        Self {
            owner,
            spare: RefCell::default(),
        }
    }

    pub fn take(&self, vm: RestrictedVm<'_>) -> PyResult<FrameObjectRef> {
        if let Some(frame) = self.spare.borrow_mut().pop() {
            return Ok(frame);
        }
        let generator = vm.new_generator(&self.owner, None)?;
        Ok(generator.try_as::<PyGenerator>(vm)?.as_coro().frame())
    }

    pub fn give_back(&self, frame: FrameObjectRef) {
        self.spare.borrow_mut().push(frame);
    }
}
