//! The translation of one code object.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyFunction, PyGenerator};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::frame::FrameObjectRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use super::op::{Label, Name, Op, Register};
use crate::interpreter::executor::values::value::Value;

pub struct Body {
    pub code: PyRef<PyCode>,
    pub ops: Box<[Op]>,
    /// One for each operation.
    pub places: Box<[Place]>,
    pub handlers: Box<[Handler]>,
    pub constants: Box<[Value]>,
    pub variables: usize,
    pub registers: usize,
    /// How many arguments it takes, if all are positional.
    pub plain_arguments: Option<usize>,
    /// The version of the function that was last called, and its defaults if all are inert.
    pub defaults: RefCell<(u32, Option<Rc<[Value]>>)>,
    pub is_generator: bool,
    pub stand_ins: StandIns,
}

#[derive(Clone, Copy)]
pub struct Place {
    /// The index of RustPython's instruction.
    pub instruction: u32,
    pub handler: Option<u32>,
}

pub struct Handler {
    pub label: Label,
    /// The temporaries that it still needs.
    pub kept: Box<[Register]>,
    /// Where it wants the exception.
    pub raised: Register,
}

/// In the order of their registers.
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

/// Real frames that never run. They have this code's name and lines, and the snippet's globals and
/// builtins, for the guards and for tracebacks.
pub struct StandIns {
    /// A generator function: RustPython makes a frame in no other way without running it.
    owner: PyRef<PyFunction>,
    spare: RefCell<Vec<FrameObjectRef>>,
}

impl StandIns {
    pub fn new(owner: PyRef<PyFunction>) -> Self {
        Self {
            owner,
            spare: RefCell::default(),
        }
    }

    pub fn take(&self, vm: &VirtualMachine) -> PyResult<FrameObjectRef> {
        if let Some(frame) = self.spare.borrow_mut().pop() {
            return Ok(frame);
        }
        let generator = self.owner.invoke(FuncArgs::default(), vm)?;
        Ok(generator
            .try_downcast_ref::<PyGenerator>(vm)?
            .as_coro()
            .frame())
    }

    pub fn give_back(&self, frame: FrameObjectRef) {
        self.spare.borrow_mut().push(frame);
    }
}
