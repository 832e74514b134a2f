//! RustPython's bytecode as a plain list, without caches, prefixes or paired instructions.

use rustpython_vm::Py;
use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{IntrinsicFunction1, Opcode, decode_exception_table};

pub struct Listing {
    pub steps: Vec<Step>,
    pub catches: Vec<Catch>,
    /// The variables that do without their cells.
    pub dissolved: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub opcode: Opcode,
    pub argument: u32,
    /// Its index in the bytecode.
    pub instruction: u32,
    /// The step that it may jump to.
    pub jump: usize,
    pub catch: Option<usize>,
    pub is_jumped_to: bool,
}

pub struct Catch {
    pub handler: usize,
    /// How much of the stack stays.
    pub depth: usize,
    /// RustPython puts the failed instruction's index under the exception.
    pub has_index: bool,
}

/// Each instruction's index, opcode and argument, as the compiler wrote them.
pub fn instructions(code: &Py<PyCode>) -> impl Iterator<Item = (u32, Opcode, u32)> + '_ {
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

impl Listing {
    pub fn of(code: &Py<PyCode>) -> Option<Self> {
        let mut listing = Self {
            steps: Vec::new(),
            catches: Vec::new(),
            dissolved: Vec::new(),
        };
        instructions(code).for_each(|instruction| listing.add(instruction));
        listing.link_jumps()?;
        listing.link_handlers(code)?;
        Some(listing)
    }

    fn add(&mut self, (instruction, opcode, argument): (u32, Opcode, u32)) {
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
        self.steps
            .extend(parts.iter().map(|&(opcode, argument)| Step {
                opcode,
                argument,
                instruction,
                jump: 0,
                catch: None,
                is_jumped_to: false,
            }));
    }

    fn step_at(&self, instruction: u32) -> usize {
        self.steps
            .partition_point(|step| step.instruction < instruction)
    }

    fn link_jumps(&mut self) -> Option<()> {
        for index in 0..self.steps.len() {
            let Step {
                opcode,
                argument,
                instruction,
                ..
            } = self.steps[index];
            let after = instruction + 1 + opcode.cache_entries() as u32;
            let mut target = match opcode {
                _ if is_loop(opcode) => self.step_at(after.checked_sub(argument)?),
                _ if opcode.has_jump() => self.step_at(after + argument),
                _ => continue,
            };
            // A finished loop skips this instruction.
            target += usize::from(self.steps.get(target)?.opcode == Opcode::EndFor);
            self.steps.get_mut(target)?.is_jumped_to = true;
            self.steps[index].jump = target;
        }
        Some(())
    }

    fn link_handlers(&mut self, code: &Py<PyCode>) -> Option<()> {
        for entry in decode_exception_table(&code.exceptiontable) {
            let handler = self.step_at(entry.target);
            let first = self.steps.get_mut(handler)?;
            // Whoever resumes a generator turns its `StopIteration` into an error.
            if first.opcode == Opcode::CallIntrinsic1
                && first.argument == u32::from(IntrinsicFunction1::StopIterationError)
            {
                continue;
            }
            first.is_jumped_to = true;
            for index in self.step_at(entry.start)..self.step_at(entry.end) {
                self.steps[index].catch = Some(self.catches.len());
            }
            self.catches.push(Catch {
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
