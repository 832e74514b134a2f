//! Translates jumps, tests, loops and exceptions, and walks the code along them.

use rustpython_vm::bytecode::{ComparisonOperator, Opcode, RaiseKind, oparg};

use super::listing::{Catch, Step};
use super::pass::Pass;
use super::stack::{Constant, Entry, Home, Role, Stack};
use crate::interpreter::executor::program::body::{Handler, Place};
use crate::interpreter::executor::program::op::{Comparison, Label, Op, Usage, Verdict};

impl Pass<'_> {
    /// Translates all that can be reached. A jump's label is a step until [`Self::link`].
    pub fn walk(&mut self) -> Option<()> {
        self.arrive(0, self.stack.clone())?;
        while let Some(start) = self.pending.pop_first() {
            self.stack = self.arrivals[&start].clone();
            self.labels.insert(start, self.ops.len() as Label);
            self.next = start;
            while self.step()? {}
        }
        Some(())
    }

    /// Says whether the next step follows straight on.
    fn step(&mut self) -> Option<bool> {
        let step = *self.listing.steps.get(self.next)?;
        (self.current, self.next) = (self.next, self.next + 1);
        self.place = Place {
            instruction: step.instruction,
            handler: None,
        };
        if let Some(catch) = step.catch.filter(|_| can_raise(step.opcode)) {
            self.protect(catch)?;
        }
        self.translate(step)?;
        if step.opcode.is_no_fallthrough() {
            return Some(false);
        }
        if !self.listing.steps.get(self.next)?.is_jumped_to {
            return Some(true);
        }
        self.arrange()?;
        let label = self.leave_for(self.next)?;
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

    /// Goes before a jump's operands are popped.
    fn arrange(&mut self) -> Option<()> {
        self.arrange_lowest(self.stack.entries.len())
    }

    fn leave_for(&mut self, step: usize) -> Option<Label> {
        self.arrive(step, self.stack.clone())?;
        step.try_into().ok()
    }

    fn arrive(&mut self, step: usize, stack: Stack) -> Option<()> {
        if let Some(known) = self.arrivals.get(&step) {
            return known.reconcile(&stack, self.hints);
        }
        self.arrivals.insert(step, stack);
        self.pending.insert(step);
        Some(())
    }

    fn protect(&mut self, index: usize) -> Option<()> {
        let catch = &self.listing.catches[index];
        self.arrange_lowest(catch.depth)?;
        let mut stack = self.stack.clone();
        stack.entries.truncate(catch.depth);
        for position in catch.depth..=catch.depth + usize::from(catch.has_index) {
            let home = Home::Temporary(stack.register_at(position)?, Role::Plain);
            stack.entries.push(Entry {
                home,
                origin: catch.handler,
            });
        }
        self.place.handler = Some(index.try_into().ok()?);
        self.arrive(catch.handler, stack)
    }

    pub fn link(&mut self) -> Option<Vec<Handler>> {
        for label in self.ops.iter_mut().filter_map(Op::label_mut) {
            *label = *self.labels.get(&(*label as usize))?;
        }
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
                self.places[index] = self.places[head as usize];
            }
        }
        let handler = |catch: &Catch| {
            let step = catch.handler;
            let registers =
                self.arrivals
                    .get(&step)?
                    .entries
                    .iter()
                    .filter_map(|entry| match entry.home {
                        Home::Temporary(register, _) => Some(register),
                        _ => None,
                    });
            let mut kept: Vec<_> = registers.collect();
            let raised = kept.pop()?;
            kept.truncate(kept.len().checked_sub(catch.has_index.into())?);
            Some(Handler {
                label: self.labels[&step],
                raised,
                kept: kept.into(),
            })
        };
        let unused = || Handler {
            label: 0,
            raised: 0,
            kept: Box::default(),
        };
        let catches = self.listing.catches.iter();
        Some(
            catches
                .map(|catch| handler(catch).unwrap_or_else(unused))
                .collect(),
        )
    }

    pub fn jump(&mut self, step: Step, op: fn(Label) -> Op) -> Option<Op> {
        self.arrange()?;
        Some(op(self.leave_for(step.jump)?))
    }

    /// The jump that a test's answer goes to, and whether a `not` comes between.
    fn upcoming_jump(&self) -> Option<(Step, bool)> {
        let is_negated = self.upcoming(0)?.opcode == Opcode::UnaryNot;
        let step = self.upcoming(is_negated.into())?;
        matches!(step.opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse)
            .then_some((step, is_negated))
    }

    /// A step whose result is a bool. `operands` pops them.
    fn test<T>(
        &mut self,
        is_negated: bool,
        operands: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, Verdict)> {
        let Some((jump, has_not)) = self.upcoming_jump() else {
            let operands = operands(self)?;
            let is_negated = is_negated ^ self.absorb(Opcode::UnaryNot).is_some();
            return Some((
                operands,
                Verdict::Store {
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
        jump: Step,
        when: bool,
        operands: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, Verdict)> {
        self.arrange()?;
        let operands = operands(self)?;
        Some((
            operands,
            Verdict::Jump {
                when,
                label: self.leave_for(jump.jump)?,
            },
        ))
    }

    pub fn condition(&mut self, step: Step) -> Option<Op> {
        use Opcode::*;
        let one = |pass: &mut Self| pass.pop(Usage::Operand);
        let two = |pass: &mut Self| Some((pass.pop(Usage::Kept)?, pass.pop(Usage::Kept)?));
        let is_negated = step.argument != 0;
        Some(match step.opcode {
            ToBool | UnaryNot => {
                let (from, verdict) = self.test(step.opcode == UnaryNot, one)?;
                Op::Truth { from, verdict }
            }
            PopJumpIfTrue | PopJumpIfFalse => {
                let (from, verdict) = self.branch(step, step.opcode == PopJumpIfTrue, one)?;
                Op::Truth { from, verdict }
            }
            PopJumpIfNone | PopJumpIfNotNone => {
                let (from, verdict) = self.branch(step, step.opcode == PopJumpIfNone, one)?;
                Op::IsNone { from, verdict }
            }
            IsOp => {
                let ((right, left), verdict) = self.test(is_negated, two)?;
                Op::Is {
                    left,
                    right,
                    verdict,
                }
            }
            ContainsOp => {
                let ((container, item), verdict) = self.test(is_negated, two)?;
                Op::Contains {
                    item,
                    container,
                    verdict,
                }
            }
            _ => {
                let operands =
                    |pass: &mut Self| Some((pass.pop(Usage::Kept)?, pass.peek(1, Usage::Kept)?));
                let ((class, raised), verdict) = self.test(false, operands)?;
                Op::Matches {
                    raised,
                    class,
                    verdict,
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
        if self.upcoming_jump().is_some()
            && let (comparison, Verdict::Jump { when, label }) = self.test(false, operands)?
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

    pub fn next_item(&mut self, step: Step) -> Option<Op> {
        self.arrange()?;
        let cursor = self.peek_register(1, Usage::Iterated)?;
        let exit = self.leave_for(step.jump)?;
        let is_pair = |step: Step| step.opcode == Opcode::UnpackSequence && step.argument == 2;
        let pair = self.upcoming(0).is_some_and(is_pair);
        Some(Op::Next {
            to: self.target()?,
            cursor,
            pair,
            body: self.ops.len() as Label + 1,
            exit,
        })
    }

    pub fn send(&mut self, step: Step) -> Option<Op> {
        self.arrange()?;
        let (from, delegate) = (self.pop(Usage::Kept)?, self.peek_register(1, Usage::Kept)?);
        let to = self.push_temporary(Role::Plain)?;
        Some(Op::Send {
            to,
            delegate,
            from,
            exit: self.leave_for(step.jump)?,
        })
    }

    /// Leaves a `None` in place of the delegate, which the next step drops.
    pub fn catch_result(&mut self) -> Option<()> {
        let raised = self.pop(Usage::Kept)?;
        let to = raised.0.try_into().ok()?;
        self.emit(Op::CatchResult { to, raised });
        self.discard()?;
        self.discard()?;
        self.push(Home::Temporary(to, Role::Plain));
        self.load(Home::Constant(Constant::None))?;
        self.stack.swap_top(2)
    }

    pub fn raise(&mut self, argument: u32) -> Option<Op> {
        let kind = RaiseKind::try_from(argument).ok()?;
        let mut pop_if = |wanted: bool| {
            if wanted {
                self.pop(Usage::Kept).map(Some)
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

/// Some of the others stand where the stack is not yet as a handler expects it.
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
