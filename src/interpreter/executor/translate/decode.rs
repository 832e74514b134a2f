//! Decodes RustPython's bytecode into a plain list: no inline caches, no `ExtendedArg`, no
//! instructions that do two things, and jumps that are indexes into the list.

use rustpython_vm::Py;
use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{IntrinsicFunction1, Opcode, decode_exception_table};

pub struct DecodedCode {
    pub instructions: Vec<Instruction>,
    pub exception_entries: Vec<ExceptionEntry>,
    /// The variables whose cells are elided: see `cells`.
    pub elided_cells: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub opcode: Opcode,
    pub argument: u32,
    /// Its index in the original bytecode.
    pub offset: u32,
    /// The index of the instruction that it may jump to.
    pub jump: usize,
    /// The index of the exception entry that covers it.
    pub catch: Option<usize>,
    pub is_jumped_to: bool,
}

/// An entry of the code's exception table.
pub struct ExceptionEntry {
    pub handler: usize,
    /// How many values stay on the stack when the handler starts.
    pub depth: usize,
    /// RustPython pushes the failed instruction's index under the exception.
    pub has_index: bool,
}

/// Each instruction's offset, opcode and argument, as the compiler wrote them.
pub fn raw_instructions(code: &Py<PyCode>) -> impl Iterator<Item = (u32, Opcode, u32)> + '_ {
    let (units, mut next) = (&code.instructions, 0);
    std::iter::from_fn(move || {
        let mut argument = 0;
        while next < units.len() {
            let (index, opcode) = (next, units.read_op(next).as_opcode().deoptimize());
            argument = argument << 8 | units.read_arg(index).as_u32();
            next += 1 + opcode.cache_entries();
            if opcode != Opcode::ExtendedArg {
                return Some((index as u32, opcode, argument));
            }
        }
        None
    })
}

impl DecodedCode {
    pub fn of(code: &Py<PyCode>) -> Option<Self> {
        let mut decoded = Self {
            instructions: Vec::new(),
            exception_entries: Vec::new(),
            elided_cells: Vec::new(),
        };
        raw_instructions(code).for_each(|raw| decoded.add(raw));
        decoded.link_jumps()?;
        decoded.link_handlers(code)?;
        Some(decoded)
    }

    fn add(&mut self, (offset, opcode, argument): (u32, Opcode, u32)) {
        use Opcode::*;
        let (first, second) = (argument >> 4, argument & 15);
        let parts: &[_] = match opcode {
            Nop | NotTaken | Resume | CopyFreeVars => &[],
            LoadFastBorrow => &[(LoadFast, argument)],
            LoadFastLoadFast | LoadFastBorrowLoadFastBorrow => {
                &[(LoadFast, first), (LoadFast, second)]
            }
            StoreFastLoadFast => &[(StoreFast, first), (LoadFast, second)],
            StoreFastStoreFast => &[(StoreFast, first), (StoreFast, second)],
            _ => &[(opcode, argument)],
        };
        self.instructions
            .extend(parts.iter().map(|&(opcode, argument)| Instruction {
                opcode,
                argument,
                offset,
                jump: 0,
                catch: None,
                is_jumped_to: false,
            }));
    }

    /// The index of the first instruction at or after this offset.
    fn index_at(&self, offset: u32) -> usize {
        self.instructions
            .partition_point(|instruction| instruction.offset < offset)
    }

    fn link_jumps(&mut self) -> Option<()> {
        for index in 0..self.instructions.len() {
            let Instruction {
                opcode,
                argument,
                offset,
                ..
            } = self.instructions[index];
            let after = offset + 1 + opcode.cache_entries() as u32;
            let mut target = match opcode {
                _ if is_loop(opcode) => self.index_at(after.checked_sub(argument)?),
                _ if opcode.has_jump() => self.index_at(after + argument),
                _ => continue,
            };
            // A `for` loop that ends jumps to an `EndFor`, and skips it.
            target += usize::from(self.instructions.get(target)?.opcode == Opcode::EndFor);
            self.instructions.get_mut(target)?.is_jumped_to = true;
            self.instructions[index].jump = target;
        }
        Some(())
    }

    fn link_handlers(&mut self, code: &Py<PyCode>) -> Option<()> {
        for entry in decode_exception_table(&code.exceptiontable) {
            let handler = self.index_at(entry.target);
            let first = self.instructions.get_mut(handler)?;
            // This handler turns a generator's `StopIteration` into an error, as `resume` does.
            if first.opcode == Opcode::CallIntrinsic1
                && first.argument == u32::from(IntrinsicFunction1::StopIterationError)
            {
                continue;
            }
            first.is_jumped_to = true;
            for index in self.index_at(entry.start)..self.index_at(entry.end) {
                self.instructions[index].catch = Some(self.exception_entries.len());
            }
            self.exception_entries.push(ExceptionEntry {
                handler,
                depth: entry.depth.into(),
                has_index: entry.push_lasti,
            });
        }
        Some(())
    }
}

pub fn is_loop(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::JumpBackward | Opcode::JumpBackwardNoInterrupt
    )
}
