//! One pass over the decoded code: its state, and how it finds operands and places results.

use std::collections::{BTreeMap, BTreeSet};

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{CommonConstant, Opcode};
use rustpython_vm::{Py, PyObjectRef, PyRef, VirtualMachine};

use super::decode::{DecodedCode, Instruction};
use super::stack::{Constant, Entry, Hints, Location, Role, Stack};
use crate::interpreter::executor::program::body::OpOrigin;
use crate::interpreter::executor::program::globals::GlobalCache;
use crate::interpreter::executor::program::op::{
    Capture, Label, Op, Register, Source, Target, Usage,
};
use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::executor::values::value::Value;

/// What a translation depends on, besides the code.
#[derive(Clone, Copy)]
pub struct TranslationContext<'a> {
    pub globals: &'a GlobalCache,
    pub keeps_identity: bool,
    /// Translates a generator expression's code, and says whether that worked.
    pub translate_inner: &'a dyn Fn(&Py<PyCode>) -> bool,
    pub vm: &'a VirtualMachine,
}

/// A `None` from any of its methods leaves the whole code object to RustPython.
pub struct Pass<'a> {
    pub code: &'a Py<PyCode>,
    pub decoded: &'a DecodedCode,
    pub context: TranslationContext<'a>,
    pub hints: &'a mut Hints,
    pub stack: Stack,
    /// The instruction that is being translated.
    pub current: usize,
    /// The first instruction that is neither translated nor fused into the current one.
    pub next: usize,
    /// The origin that the next operation will get.
    pub op_origin: OpOrigin,
    pub ops: Vec<Op>,
    pub origins: Vec<OpOrigin>,
    pub constants: Vec<Value>,
    /// For each instruction that is jumped to: the stack on arrival.
    pub entry_stacks: BTreeMap<usize, Stack>,
    /// For each instruction that is jumped to: its first operation.
    pub labels: BTreeMap<usize, Label>,
    /// The instructions that are jumped to, and not yet translated.
    pub pending: BTreeSet<usize>,
    /// For each instruction that pushed a `GeneratorFunction`: its code and its captures.
    pub generator_expressions: BTreeMap<usize, (PyRef<PyCode>, Vec<Capture>)>,
}

impl Pass<'_> {
    pub fn emit(&mut self, op: Op) {
        self.ops.push(op);
        self.origins.push(self.op_origin);
    }

    /// The instruction `skipped` places after the next, if no jump leads to it or to one between.
    pub fn lookahead(&self, skipped: usize) -> Option<Instruction> {
        let instructions = self
            .decoded
            .instructions
            .get(self.next..=self.next + skipped)?;
        instructions
            .iter()
            .all(|instruction| !instruction.is_jumped_to)
            .then(|| instructions[skipped])
    }

    /// Fuses the next instruction into the current one if it has this opcode, and gives its
    /// argument.
    pub fn fuse_next(&mut self, opcode: Opcode) -> Option<u32> {
        let instruction = self
            .lookahead(0)
            .filter(|instruction| instruction.opcode == opcode)?;
        self.next += 1;
        Some(instruction.argument)
    }

    pub fn variable(&self, index: u32) -> Option<Register> {
        index
            .try_into()
            .ok()
            .filter(|_| (index as usize) < self.code.localspluskinds.len())
    }

    /// The register of a variable that is about to be written.
    pub fn overwritten(&mut self, index: u32) -> Option<Register> {
        let variable = self.variable(index)?;
        self.stack.before_write(variable, self.hints)?;
        Some(variable)
    }

    pub fn push(&mut self, location: Location) {
        self.stack.entries.push(Entry {
            location,
            origin: self.current,
        });
    }

    pub fn push_temporary(&mut self, role: Role) -> Option<Register> {
        let register = self.stack.free_register()?;
        self.push(Location::Temporary(register, role));
        Some(register)
    }

    /// Pushes a variable or a constant.
    pub fn load(&mut self, location: Location) -> Option<()> {
        if !self.hints.must_copy(self.current) {
            self.push(location);
            return Some(());
        }
        let usage = self.hints.usage_of_result(self.current);
        let from = self.source(
            Entry {
                location,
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

    /// Pops `count` operands, and gives them lowest first.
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
        if let Location::Temporary(register, _) = self.stack.entries.pop()?.location {
            self.emit(Op::Clear(register));
        }
        Some(())
    }

    /// The operand that reads a stack entry. Records the use, and adds a constant to the table.
    pub fn source(&mut self, entry: Entry, usage: Usage) -> Option<Source> {
        self.hints.record_use(entry, usage);
        match entry.location {
            Location::Temporary(_, Role::Cursor) if usage != Usage::Iterated => None,
            Location::Temporary(register, _) | Location::Variable(register) => {
                Some(register.into())
            }
            Location::Constant(constant) => {
                let (object, vm) = (self.constant(constant)?, self.context.vm);
                let source = Source(u16::MAX.checked_sub(self.constants.len().try_into().ok()?)?);
                self.constants.push(match usage {
                    Usage::Operand => Value::unboxed(&object, RestrictedVm::new(vm)),
                    _ => Value::from_object(object, RestrictedVm::new(vm)),
                });
                (source.0 > u16::from(Register::MAX)).then_some(source)
            }
            Location::Null | Location::GeneratorFunction | Location::Unpacker => None,
        }
    }

    pub fn constant(&self, constant: Constant) -> Option<PyObjectRef> {
        let vm = self.context.vm;
        match constant {
            Constant::None => Some(vm.ctx.none()),
            Constant::Int(int) => Some(vm.ctx.new_int(int).into()),
            Constant::Indexed(index) => {
                Some(self.code.constants.get(index as usize)?.clone().into())
            }
            Constant::Common(index) => {
                let name = CommonConstant::try_from(index).ok()?.to_string();
                vm.builtins.dict().get_item_opt(name.as_str(), vm).ok()?
            }
        }
    }

    /// If a store to a variable comes next, fuses it, so that the result goes straight there.
    pub fn stored_target(&mut self) -> Option<Target> {
        let index = self.fuse_next(Opcode::StoreFast)?;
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

    /// Where the instruction's result goes. Pop its operands first, so that it can reuse a
    /// register.
    pub fn target(&mut self) -> Option<Target> {
        match self.lookahead(0).map(|instruction| instruction.opcode) {
            Some(Opcode::StoreFast) => self.stored_target(),
            _ => self.pushed_target(),
        }
    }

    /// Like [`Self::target`], and fuses a pop of an unused result.
    pub fn target_or_none(&mut self) -> Option<Target> {
        match self.fuse_next(Opcode::PopTop) {
            Some(_) => Some(Target {
                register: self.stack.free_register()?,
                usage: Usage::Discarded,
            }),
            None => self.target(),
        }
    }
}
