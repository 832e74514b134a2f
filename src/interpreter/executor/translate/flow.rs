//! Walks the code along its jumps, and translates jumps, tests, loops and exception handling.

use rustpython_vm::bytecode::{ComparisonOperator, Opcode, RaiseKind, oparg};

use super::decode::{ExceptionEntry, Instruction};
use super::pass::Pass;
use super::stack::{Constant, Entry, Location, Role, Stack};
use crate::interpreter::executor::program::body::{Handler, OpOrigin};
use crate::interpreter::executor::program::op::{Comparison, Label, Op, TestTarget, Usage};

impl Pass<'_> {
    /// Translates all reachable code. Until [`Self::link`], a jump's label is an instruction's
    /// index.
    pub fn walk(&mut self) -> Option<()> {
        self.record_entry(0, self.stack.clone())?;
        while let Some(start) = self.pending.pop_first() {
            self.stack = self.entry_stacks[&start].clone();
            self.labels.insert(start, self.ops.len() as Label);
            self.next = start;
            while self.translate_next()? {}
        }
        Some(())
    }

    /// Translates one instruction, and says whether the walk continues straight on.
    fn translate_next(&mut self) -> Option<bool> {
        let instruction = *self.decoded.instructions.get(self.next)?;
        (self.current, self.next) = (self.next, self.next + 1);
        self.op_origin = OpOrigin {
            offset: instruction.offset,
            handler: None,
        };
        if let Some(catch) = instruction.catch.filter(|_| can_raise(instruction.opcode)) {
            self.attach_handler(catch)?;
        }
        self.translate(instruction)?;
        if instruction.opcode.is_no_fallthrough() {
            return Some(false);
        }
        if !self.decoded.instructions.get(self.next)?.is_jumped_to {
            return Some(true);
        }
        self.arrange()?;
        let label = self.label_for(self.next)?;
        if self.pending.first() != Some(&self.next) {
            self.emit(Op::Jump(label));
        }
        Some(false)
    }

    fn arrange_lowest(&mut self, depth: usize) -> Option<()> {
        for (one, other) in self.stack.arrange(depth)? {
            self.emit(Op::Swap(one, other));
        }
        Some(())
    }

    /// Puts the stack as a label expects it. Call this before popping a jump's operands.
    fn arrange(&mut self) -> Option<()> {
        self.arrange_lowest(self.stack.entries.len())
    }

    /// Records a jump from here to the instruction, and gives its label.
    fn label_for(&mut self, instruction: usize) -> Option<Label> {
        self.record_entry(instruction, self.stack.clone())?;
        instruction.try_into().ok()
    }

    fn record_entry(&mut self, instruction: usize, stack: Stack) -> Option<()> {
        if let Some(known) = self.entry_stacks.get(&instruction) {
            return known.reconcile(&stack, self.hints);
        }
        self.entry_stacks.insert(instruction, stack);
        self.pending.insert(instruction);
        Some(())
    }

    /// Makes the operations of the current instruction raise into this exception entry's handler.
    fn attach_handler(&mut self, index: usize) -> Option<()> {
        let catch = &self.decoded.exception_entries[index];
        self.arrange_lowest(catch.depth)?;
        let mut stack = self.stack.clone();
        stack.entries.truncate(catch.depth);
        for position in catch.depth..=catch.depth + usize::from(catch.has_index) {
            let location = Location::Temporary(stack.register_at(position)?, Role::Plain);
            stack.entries.push(Entry {
                location,
                origin: catch.handler,
            });
        }
        self.op_origin.handler = Some(index.try_into().ok()?);
        self.record_entry(catch.handler, stack)
    }

    /// Points labels at operations, and gives the handlers.
    pub fn link(&mut self) -> Option<Vec<Handler>> {
        for label in self.ops.iter_mut().filter_map(Op::label_mut) {
            *label = *self.labels.get(&(*label as usize))?;
        }
        // A jump back to a `Next` becomes a copy of it, which saves an operation in each round.
        for index in 0..self.ops.len() {
            if let Op::Loop(head) = self.ops[index]
                && let Op::Next {
                    to,
                    cursor,
                    pair,
                    body,
                    exit,
                } = *self.ops.get(head as usize)?
            {
                self.ops[index] = Op::Next {
                    to,
                    cursor,
                    pair,
                    body,
                    exit,
                };
                self.origins[index] = self.origins[head as usize];
            }
        }
        let handler = |catch: &ExceptionEntry| {
            let instruction = catch.handler;
            let registers = self
                .entry_stacks
                .get(&instruction)?
                .entries
                .iter()
                .filter_map(|entry| match entry.location {
                    Location::Temporary(register, _) => Some(register),
                    _ => None,
                });
            let mut kept: Vec<_> = registers.collect();
            let raised = kept.pop()?;
            kept.truncate(kept.len().checked_sub(catch.has_index.into())?);
            Some(Handler {
                label: self.labels[&instruction],
                raised,
                kept: kept.into(),
            })
        };
        // An entry that covers nothing that can raise gets a blank, to keep the indexes in step.
        let unused = || Handler {
            label: 0,
            raised: 0,
            kept: Box::default(),
        };
        let exception_entries = self.decoded.exception_entries.iter();
        Some(
            exception_entries
                .map(|catch| handler(catch).unwrap_or_else(unused))
                .collect(),
        )
    }

    pub fn jump(&mut self, instruction: Instruction, op: fn(Label) -> Op) -> Option<Op> {
        self.arrange()?;
        Some(op(self.label_for(instruction.jump)?))
    }

    /// The conditional jump that consumes a test's answer, and whether a `not` comes between.
    fn following_jump(&self) -> Option<(Instruction, bool)> {
        let is_negated = self.lookahead(0)?.opcode == Opcode::UnaryNot;
        let instruction = self.lookahead(is_negated.into())?;
        matches!(
            instruction.opcode,
            Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse
        )
        .then_some((instruction, is_negated))
    }

    /// Translates an instruction whose result is a bool, fusing a `not` or a jump that follows.
    /// `operands` pops its operands.
    fn test<T>(
        &mut self,
        is_negated: bool,
        operands: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, TestTarget)> {
        let Some((jump, has_not)) = self.following_jump() else {
            let operands = operands(self)?;
            let is_negated = is_negated ^ self.fuse_next(Opcode::UnaryNot).is_some();
            return Some((
                operands,
                TestTarget::Store {
                    to: self.target()?.register,
                    is_negated,
                },
            ));
        };
        self.next += 1 + usize::from(has_not);
        self.branch(
            jump,
            (jump.opcode == Opcode::PopJumpIfTrue) ^ has_not ^ is_negated,
            operands,
        )
    }

    fn branch<T>(
        &mut self,
        jump: Instruction,
        when: bool,
        operands: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, TestTarget)> {
        self.arrange()?;
        let operands = operands(self)?;
        Some((
            operands,
            TestTarget::Jump {
                when,
                label: self.label_for(jump.jump)?,
            },
        ))
    }

    pub fn condition(&mut self, instruction: Instruction) -> Option<Op> {
        use Opcode::*;
        let one = |pass: &mut Self| pass.pop(Usage::Operand);
        let two = |pass: &mut Self| Some((pass.pop(Usage::Escaping)?, pass.pop(Usage::Escaping)?));
        let is_negated = instruction.argument != 0;
        Some(match instruction.opcode {
            ToBool | UnaryNot => {
                let (from, target) = self.test(instruction.opcode == UnaryNot, one)?;
                Op::Truth { from, target }
            }
            PopJumpIfTrue | PopJumpIfFalse => {
                let (from, target) =
                    self.branch(instruction, instruction.opcode == PopJumpIfTrue, one)?;
                Op::Truth { from, target }
            }
            PopJumpIfNone | PopJumpIfNotNone => {
                let (from, target) =
                    self.branch(instruction, instruction.opcode == PopJumpIfNone, one)?;
                Op::IsNone { from, target }
            }
            IsOp => {
                let ((right, left), target) = self.test(is_negated, two)?;
                Op::Is {
                    left,
                    right,
                    target,
                }
            }
            ContainsOp => {
                let ((container, item), target) = self.test(is_negated, two)?;
                Op::Contains {
                    item,
                    container,
                    target,
                }
            }
            _ => {
                let operands = |pass: &mut Self| {
                    Some((pass.pop(Usage::Escaping)?, pass.peek(1, Usage::Escaping)?))
                };
                let ((class, raised), target) = self.test(false, operands)?;
                Op::Matches {
                    raised,
                    class,
                    target,
                }
            }
        })
    }

    pub fn compare(&mut self, argument: u32) -> Option<Op> {
        let operator = ComparisonOperator::try_from(argument).ok()?.into();
        let operands = |pass: &mut Self| {
            let (right, left) = (pass.pop(Usage::Operand)?, pass.pop(Usage::Operand)?);
            Some(Comparison::new(left, right, operator))
        };
        if self.following_jump().is_some()
            && let (comparison, TestTarget::Jump { when, label }) = self.test(false, operands)?
        {
            return Some(Op::JumpIfCompared {
                comparison,
                when,
                label,
            });
        }
        let (comparison, is_coerced) =
            (operands(self)?, argument & oparg::COMPARE_OP_BOOL_MASK != 0);
        Some(Op::Compare {
            to: self.target()?.register,
            comparison,
            is_coerced,
        })
    }

    pub fn next_item(&mut self, instruction: Instruction) -> Option<Op> {
        self.arrange()?;
        let cursor = self.peek_register(1, Usage::Iterated)?;
        let exit = self.label_for(instruction.jump)?;
        let is_pair = |instruction: Instruction| {
            instruction.opcode == Opcode::UnpackSequence && instruction.argument == 2
        };
        let pair = self.lookahead(0).is_some_and(is_pair);
        Some(Op::Next {
            to: self.target()?,
            cursor,
            pair,
            body: self.ops.len() as Label + 1,
            exit,
        })
    }

    pub fn send(&mut self, instruction: Instruction) -> Option<Op> {
        self.arrange()?;
        let (from, delegate) = (
            self.pop(Usage::Escaping)?,
            self.peek_register(1, Usage::Escaping)?,
        );
        let to = self.push_temporary(Role::Plain)?;
        Some(Op::Send {
            to,
            delegate,
            from,
            exit: self.label_for(instruction.jump)?,
        })
    }

    /// `CleanupThrow`. It leaves a `None` in the delegate's place, which the next instruction
    /// drops.
    pub fn catch_result(&mut self) -> Option<()> {
        let raised = self.pop(Usage::Escaping)?;
        let to = raised.0.try_into().ok()?;
        self.emit(Op::CatchResult { to, raised });
        self.discard()?;
        self.discard()?;
        self.push(Location::Temporary(to, Role::Plain));
        self.load(Location::Constant(Constant::None))?;
        self.stack.swap_top(2)
    }

    pub fn raise(&mut self, argument: u32) -> Option<Op> {
        let kind = RaiseKind::try_from(argument).ok()?;
        let mut pop_if = |wanted: bool| {
            if wanted {
                self.pop(Usage::Escaping).map(Some)
            } else {
                Some(None)
            }
        };
        let cause = pop_if(kind == RaiseKind::RaiseCause)?;
        Some(match (kind, pop_if(kind != RaiseKind::BareRaise)?) {
            (RaiseKind::ReraiseFromStack, raised) => Op::Reraise(raised?),
            (_, raised) => Op::Raise { raised, cause },
        })
    }
}

/// Only an instruction that can raise gets a handler. Some of the others run while the stack is not
/// as the handler expects.
fn can_raise(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(
        opcode,
        Copy | JumpForward
            | LoadConst
            | LoadFast
            | LoadFastAndClear
            | LoadSmallInt
            | Nop
            | PopExcept
            | PopIter
            | PopTop
            | PushExcInfo
            | PushNull
            | ReturnValue
            | StoreFast
            | Swap
    )
}
