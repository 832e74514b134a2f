//! One pass over a listing: its state, and its handling of operands and results.

use std::collections::{BTreeMap, BTreeSet};

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{CommonConstant, Opcode};
use rustpython_vm::{Py, PyObjectRef, PyRef, VirtualMachine};

use super::listing::{Listing, Step};
use super::stack::{Constant, Entry, Hints, Home, Role, Stack};
use crate::interpreter::executor::program::body::Place;
use crate::interpreter::executor::program::globals::Globals;
use crate::interpreter::executor::program::op::{
    Capture, Label, Op, Register, Source, Target, Usage,
};
use crate::interpreter::executor::values::value::Value;

/// What code is translated for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub globals: &'a Globals,
    pub keeps_identity: bool,
    /// Translates a generator expression's code, and says whether that worked.
    pub translate_inner: &'a dyn Fn(&Py<PyCode>) -> bool,
    pub vm: &'a VirtualMachine,
}

/// Any method's `None` leaves the whole code to RustPython.
pub struct Pass<'a> {
    pub code: &'a Py<PyCode>,
    pub listing: &'a Listing,
    pub setting: Setting<'a>,
    pub hints: &'a mut Hints,
    pub stack: Stack,
    /// The step that is being translated, and the first that it has not taken in.
    pub current: usize,
    pub next: usize,
    pub place: Place,
    pub ops: Vec<Op>,
    pub places: Vec<Place>,
    pub constants: Vec<Value>,
    /// By step: the stack on arrival, and the first operation.
    pub arrivals: BTreeMap<usize, Stack>,
    pub labels: BTreeMap<usize, Label>,
    pub pending: BTreeSet<usize>,
    /// By origin: the code and the cells of a generator expression.
    pub comprehensions: BTreeMap<usize, (PyRef<PyCode>, Vec<Capture>)>,
}

impl Pass<'_> {
    pub fn emit(&mut self, op: Op) {
        self.ops.push(op);
        self.places.push(self.place);
    }

    /// A later step, if only this one leads to it.
    pub fn upcoming(&self, skipped: usize) -> Option<Step> {
        let steps = self.listing.steps.get(self.next..=self.next + skipped)?;
        steps
            .iter()
            .all(|step| !step.is_jumped_to)
            .then(|| steps[skipped])
    }

    /// Takes the next step in, if it has this opcode, and gives its argument.
    pub fn absorb(&mut self, opcode: Opcode) -> Option<u32> {
        let step = self.upcoming(0).filter(|step| step.opcode == opcode)?;
        self.next += 1;
        Some(step.argument)
    }

    pub fn variable(&self, index: u32) -> Option<Register> {
        index
            .try_into()
            .ok()
            .filter(|_| (index as usize) < self.code.localspluskinds.len())
    }

    /// A variable that is about to be written.
    pub fn overwritten(&mut self, index: u32) -> Option<Register> {
        let variable = self.variable(index)?;
        self.stack.release(variable, self.hints)?;
        Some(variable)
    }

    pub fn push(&mut self, home: Home) {
        self.stack.entries.push(Entry {
            home,
            origin: self.current,
        });
    }

    pub fn push_temporary(&mut self, role: Role) -> Option<Register> {
        let register = self.stack.free_register()?;
        self.push(Home::Temporary(register, role));
        Some(register)
    }

    /// Pushes a variable or a constant.
    pub fn load(&mut self, home: Home) -> Option<()> {
        if !self.hints.must_copy(self.current) {
            self.push(home);
            return Some(());
        }
        let usage = self.hints.usage_of_result(self.current);
        let from = self.source(
            Entry {
                home,
                origin: self.current,
            },
            usage,
        )?;
        let to = self.push_temporary(Role::Plain)?;
        self.emit(Op::Move { to, from });
        Some(())
    }

    pub fn pop(&mut self, usage: Usage) -> Option<Source> {
        let entry = self.stack.entries.pop()?;
        self.source(entry, usage)
    }

    /// Gives them lowest first.
    pub fn pop_many(&mut self, count: u32, usage: Usage) -> Option<Vec<Source>> {
        let first = self.stack.entries.len().checked_sub(count as usize)?;
        let entries = self.stack.entries.split_off(first);
        entries
            .into_iter()
            .map(|entry| self.source(entry, usage))
            .collect()
    }

    pub fn peek(&mut self, depth: u32, usage: Usage) -> Option<Source> {
        self.source(self.stack.peek(depth)?, usage)
    }

    pub fn peek_register(&mut self, depth: u32, usage: Usage) -> Option<Register> {
        self.peek(depth, usage)?.0.try_into().ok()
    }

    pub fn discard(&mut self) -> Option<()> {
        if let Home::Temporary(register, _) = self.stack.entries.pop()?.home {
            self.emit(Op::Clear(register));
        }
        Some(())
    }

    pub fn source(&mut self, entry: Entry, usage: Usage) -> Option<Source> {
        self.hints.note_use(entry, usage);
        match entry.home {
            Home::Temporary(_, Role::Cursor) if usage != Usage::Iterated => None,
            Home::Temporary(register, _) | Home::Variable(register) => Some(register.into()),
            Home::Constant(constant) => {
                let (object, vm) = (self.constant(constant)?, self.setting.vm);
                let source = Source(u16::MAX.checked_sub(self.constants.len().try_into().ok()?)?);
                self.constants.push(match usage {
                    Usage::Operand => Value::unboxed(&object, vm),
                    _ => Value::from_object(object, vm),
                });
                (source.0 > u16::from(Register::MAX)).then_some(source)
            }
            Home::Null | Home::Comprehension | Home::Unpacker => None,
        }
    }

    pub fn constant(&self, constant: Constant) -> Option<PyObjectRef> {
        let vm = self.setting.vm;
        match constant {
            Constant::None => Some(vm.ctx.none()),
            Constant::Int(int) => Some(vm.ctx.new_int(int).into()),
            Constant::Listed(index) => {
                Some(self.code.constants.get(index as usize)?.clone().into())
            }
            Constant::Common(index) => {
                let name = CommonConstant::try_from(index).ok()?.to_string();
                vm.builtins.dict().get_item_opt(name.as_str(), vm).ok()?
            }
        }
    }

    /// Takes in a store to a variable, if that comes next.
    pub fn stored_target(&mut self) -> Option<Target> {
        let index = self.absorb(Opcode::StoreFast)?;
        let register = self.overwritten(index)?;
        Some(Target {
            register,
            usage: self.hints.usage_of_variable(register),
        })
    }

    pub fn pushed_target(&mut self) -> Option<Target> {
        let register = self.push_temporary(Role::Plain)?;
        Some(Target {
            register,
            usage: self.hints.usage_of_result(self.current),
        })
    }

    /// Where the step's result goes. Its operands must have been popped.
    pub fn target(&mut self) -> Option<Target> {
        match self.upcoming(0).map(|step| step.opcode) {
            Some(Opcode::StoreFast) => self.stored_target(),
            _ => self.pushed_target(),
        }
    }

    /// Also takes in a pop of the result.
    pub fn target_or_none(&mut self) -> Option<Target> {
        match self.absorb(Opcode::PopTop) {
            Some(_) => Some(Target {
                register: self.stack.free_register()?,
                usage: Usage::Discarded,
            }),
            None => self.target(),
        }
    }
}
