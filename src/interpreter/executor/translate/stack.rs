//! Follows RustPython's stack, and says where each of its values is.
//!
//! Loading a variable or a constant does nothing: whoever uses the value reads it where it is. When
//! that turns out wrong, as in `a, b = b, a`, a hint makes the next pass copy it at the load.

use crate::interpreter::executor::program::op::{Register, Usage};

/// What one pass learns for the next.
pub struct Hints {
    /// For each step.
    must_copy: Vec<bool>,
    usages: Vec<Option<Usage>>,
    /// For each variable: whether it is ever more than an operand.
    is_kept: Vec<bool>,
    pub have_changed: bool,
}

impl Hints {
    pub fn new(steps: usize, variables: usize) -> Self {
        Self {
            must_copy: vec![false; steps],
            usages: vec![None; steps],
            is_kept: vec![false; variables],
            have_changed: false,
        }
    }

    pub fn must_copy(&self, origin: usize) -> bool {
        self.must_copy[origin]
    }

    pub fn usage_of_result(&self, origin: usize) -> Usage {
        self.usages[origin].unwrap_or(Usage::Kept)
    }

    pub fn usage_of_variable(&self, variable: Register) -> Usage {
        if self.is_kept[usize::from(variable)] {
            Usage::Kept
        } else {
            Usage::Operand
        }
    }

    pub fn note_use(&mut self, entry: Entry, usage: Usage) {
        if let Home::Variable(variable) = entry.home {
            let is_kept = &mut self.is_kept[usize::from(variable)];
            self.have_changed |= !*is_kept && usage != Usage::Operand;
            *is_kept |= usage != Usage::Operand;
        }
        let known = &mut self.usages[entry.origin];
        let merged = if known.is_none_or(|known| known == usage) {
            usage
        } else {
            Usage::Kept
        };
        self.have_changed |= known.replace(merged) != Some(merged);
    }

    /// `None` if the entry is not one that a copy could stand for.
    fn require_copy(&mut self, entry: Entry) -> Option<()> {
        match entry.home {
            Home::Variable(_) | Home::Constant(_) => {
                self.must_copy[entry.origin] = true;
                self.have_changed = true;
                Some(())
            }
            Home::Temporary(..) => Some(()),
            Home::Null | Home::Comprehension | Home::Unpacker => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub home: Home,
    /// The step that pushed it.
    pub origin: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Temporary(Register, Role),
    Variable(Register),
    Constant(Constant),
    Null,
    /// The function of a generator expression, which is never made.
    Comprehension,
    /// The function that the operand of a `**` goes through, which is never made either.
    Unpacker,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// What is above it is its receiver.
    Method,
    Cursor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constant {
    None,
    Int(u32),
    Listed(u32),
    Common(u32),
}

#[derive(Clone)]
pub struct Stack {
    pub entries: Vec<Entry>,
    first_temporary: usize,
}

impl Stack {
    pub fn new(first_temporary: usize) -> Self {
        Self {
            entries: Vec::new(),
            first_temporary,
        }
    }

    /// Counts from one, at the top.
    pub fn peek(&self, depth: u32) -> Option<Entry> {
        self.entries
            .iter()
            .rev()
            .nth((depth as usize).checked_sub(1)?)
            .copied()
    }

    pub fn swap_top(&mut self, depth: u32) -> Option<()> {
        let length = self.entries.len();
        self.entries
            .swap(length.checked_sub(1)?, length.checked_sub(depth as usize)?);
        Some(())
    }

    /// The register that belongs to a position.
    pub fn register_at(&self, position: usize) -> Option<Register> {
        (self.first_temporary + position).try_into().ok()
    }

    pub fn free_register(&self) -> Option<Register> {
        let length = self.entries.len();
        let mut registers = (0..=length)
            .rev()
            .map_while(|position| self.register_at(position));
        registers.find(|register| self.holder_of(*register).is_none())
    }

    fn holder_of(&self, register: Register) -> Option<usize> {
        let holds =
            |entry: &Entry| matches!(entry.home, Home::Temporary(held, _) if held == register);
        self.entries.iter().position(holds)
    }

    /// Moves each of the lowest temporaries to the register of its position, as every path into a
    /// label must. Gives the swaps that do so.
    pub fn arrange(&mut self, depth: usize) -> Option<Vec<(Register, Register)>> {
        let mut swaps = Vec::new();
        for position in 0..depth {
            let wanted = self.register_at(position)?;
            let Home::Temporary(held, role) = self.entries.get(position)?.home else {
                continue;
            };
            if held == wanted {
                continue;
            }
            if let Some(other) = self.holder_of(wanted)
                && let Home::Temporary(register, _) = &mut self.entries[other].home
            {
                *register = held;
            }
            self.entries[position].home = Home::Temporary(wanted, role);
            swaps.push((held, wanted));
        }
        Some(swaps)
    }

    /// Another path arrives where this stack was first seen.
    pub fn reconcile(&self, other: &Self, hints: &mut Hints) -> Option<()> {
        (self.entries.len() == other.entries.len()).then_some(())?;
        for (one, other) in self.entries.iter().zip(&other.entries) {
            match (one.home, other.home) {
                (Home::Comprehension, _) if one.origin != other.origin => return None,
                (first, second) if first == second => {}
                // A comprehension's handler drops its cursor or its result, whichever is there.
                (Home::Temporary(_, first), Home::Temporary(_, second)) => {
                    (first != Role::Method && second != Role::Method).then_some(())?;
                }
                _ => hints.require_copy(*one).and(hints.require_copy(*other))?,
            }
        }
        Some(())
    }

    /// A variable is about to change.
    pub fn release(&self, variable: Register, hints: &mut Hints) -> Option<()> {
        let mut readers = self
            .entries
            .iter()
            .filter(|it| it.home == Home::Variable(variable));
        readers.try_for_each(|entry| hints.require_copy(*entry))
    }
}
