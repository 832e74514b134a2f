//! A model of RustPython's stack at translation time, which says where each value is.
//!
//! Loading a variable or a constant emits nothing: the operation that uses the value reads it where
//! it is. If the variable changes in between, as in `a, b = b, a`, a hint makes the next pass copy
//! it at the load.

use crate::interpreter::executor::program::op::{Register, Usage};

/// What one pass learns for the next.
pub struct Hints {
    /// For each instruction: its load must be copied into a temporary.
    must_copy: Vec<bool>,
    /// For each instruction: how its result is used.
    usages: Vec<Option<Usage>>,
    /// For each variable: whether it is ever used as more than an operand.
    escapes: Vec<bool>,
    pub have_changed: bool,
}

impl Hints {
    pub fn new(instructions: usize, variables: usize) -> Self {
        Self {
            must_copy: vec![false; instructions],
            usages: vec![None; instructions],
            escapes: vec![false; variables],
            have_changed: false,
        }
    }

    pub fn must_copy(&self, origin: usize) -> bool {
        self.must_copy[origin]
    }

    pub fn usage_of_result(&self, origin: usize) -> Usage {
        self.usages[origin].unwrap_or(Usage::Escaping)
    }

    pub fn usage_of_variable(&self, variable: Register) -> Usage {
        if self.escapes[usize::from(variable)] {
            Usage::Escaping
        } else {
            Usage::Operand
        }
    }

    /// A value that is used in two different ways counts as escaping.
    pub fn record_use(&mut self, entry: Entry, usage: Usage) {
        if let Location::Variable(variable) = entry.location {
            let escapes = &mut self.escapes[usize::from(variable)];
            self.have_changed |= !*escapes && usage != Usage::Operand;
            *escapes |= usage != Usage::Operand;
        }
        let known = &mut self.usages[entry.origin];
        let merged = if known.is_none_or(|known| known == usage) {
            usage
        } else {
            Usage::Escaping
        };
        self.have_changed |= known.replace(merged) != Some(merged);
    }

    /// Makes the next pass load the entry into a temporary. `None` if it has no value to copy.
    fn require_copy(&mut self, entry: Entry) -> Option<()> {
        match entry.location {
            Location::Variable(_) | Location::Constant(_) => {
                self.must_copy[entry.origin] = true;
                self.have_changed = true;
                Some(())
            }
            Location::Temporary(..) => Some(()),
            Location::Null | Location::GeneratorFunction | Location::Unpacker => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub location: Location,
    /// The index of the instruction that pushed it.
    pub origin: usize,
}

/// Where a stack entry's value is when the code runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    Temporary(Register, Role),
    Variable(Register),
    Constant(Constant),
    /// The null that RustPython pushes for a call with no receiver.
    Null,
    /// The function of a generator expression, which is never made.
    GeneratorFunction,
    /// The function that snipbox's compiler passes the operand of `**` through. It is never made
    /// either.
    Unpacker,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// A callee whose receiver is the entry above it.
    Method,
    Cursor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constant {
    None,
    Int(u32),
    /// An index into the code's constants.
    Indexed(u32),
    /// One of RustPython's `CommonConstant`s, such as `AssertionError`.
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

    /// The top entry is at depth one.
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

    /// The temporary that a position on the stack has at every label.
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
        let holds = |entry: &Entry| matches!(entry.location, Location::Temporary(held, _) if held == register);
        self.entries.iter().position(holds)
    }

    /// Moves each temporary among the lowest `depth` entries to its position's register, so that
    /// all paths into a label agree. Gives the swaps to emit.
    pub fn arrange(&mut self, depth: usize) -> Option<Vec<(Register, Register)>> {
        let mut swaps = Vec::new();
        for position in 0..depth {
            let wanted = self.register_at(position)?;
            let Location::Temporary(held, role) = self.entries.get(position)?.location else {
                continue;
            };
            if held == wanted {
                continue;
            }
            if let Some(other) = self.holder_of(wanted)
                && let Location::Temporary(register, _) = &mut self.entries[other].location
            {
                *register = held;
            }
            self.entries[position].location = Location::Temporary(wanted, role);
            swaps.push((held, wanted));
        }
        Some(swaps)
    }

    /// Checks that a second path into a label has the same stack as this, the first. Where they
    /// differ, it asks the next pass for copies.
    pub fn reconcile(&self, other: &Self, hints: &mut Hints) -> Option<()> {
        (self.entries.len() == other.entries.len()).then_some(())?;
        for (one, other) in self.entries.iter().zip(&other.entries) {
            match (one.location, other.location) {
                (Location::GeneratorFunction, _) if one.origin != other.origin => return None,
                (first, second) if first == second => {}
                // A comprehension's handler drops its cursor or its result, whichever is there.
                (Location::Temporary(_, first), Location::Temporary(_, second)) => {
                    (first != Role::Method && second != Role::Method).then_some(())?;
                }
                _ => hints.require_copy(*one).and(hints.require_copy(*other))?,
            }
        }
        Some(())
    }

    /// Call this before a variable changes. The entries that still refer to it need copies.
    pub fn before_write(&self, variable: Register, hints: &mut Hints) -> Option<()> {
        let mut readers = self
            .entries
            .iter()
            .filter(|it| it.location == Location::Variable(variable));
        readers.try_for_each(|entry| hints.require_copy(*entry))
    }
}
