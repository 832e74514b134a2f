//! Translates each kind of step.

use rustpython_vm::builtins::PyStr;
use rustpython_vm::bytecode::{BinaryOperator, IntrinsicFunction1, Opcode};

use super::listing::Step;
use super::pass::Pass;
use super::stack::{Constant, Home, Role};
use crate::interpreter::executor::program::attributes::Attribute;
use crate::interpreter::executor::program::op::{Binary, Collection, Name, Op, Unary, Usage};
use crate::interpreter::executor::values::formats::Format;
use crate::interpreter::vm::code::UNPACK;

impl Pass<'_> {
    pub fn translate(&mut self, step: Step) -> Option<()> {
        use Opcode::*;
        use Usage::{Kept, Operand};
        let Step {
            opcode, argument, ..
        } = step;
        let op = match opcode {
            Nop => return Some(()),
            LoadFast => return self.load(Home::Variable(self.variable(argument)?)),
            LoadFastCheck => {
                self.emit(Op::RequireBound(self.variable(argument)?));
                return self.load(Home::Variable(self.variable(argument)?));
            }
            LoadConst if self.comprehension(0)? => return Some(()),
            LoadConst => return self.load(Home::Constant(Constant::Listed(argument))),
            LoadSmallInt => return self.load(Home::Constant(Constant::Int(argument))),
            LoadCommonConstant => return self.load(Home::Constant(Constant::Common(argument))),
            ReturnGenerator => return self.load(Home::Constant(Constant::None)),
            PushNull => {
                self.push(Home::Null);
                return Some(());
            }
            PopTop | PopIter => return self.discard(),
            Swap => return self.stack.swap_top(argument),
            Copy => return self.copy(argument),
            LoadFastAndClear => {
                let from = self.overwritten(argument)?;
                Op::Take {
                    from,
                    to: self.push_temporary(Role::Plain)?,
                }
            }
            StoreFast => self.store_variable(argument)?,
            DeleteFast => {
                self.emit(Op::RequireBound(self.variable(argument)?));
                Op::Clear(self.overwritten(argument)?)
            }
            LoadName => self.load_global(argument, false)?,
            LoadGlobal => self.load_global(argument >> 1, argument & 1 != 0)?,
            StoreName | StoreGlobal => {
                let global = self.setting.globals.named(self.name(argument)?);
                Op::StoreGlobal {
                    from: self.pop(Kept)?,
                    global,
                }
            }
            MakeCell => Op::MakeCell(self.overwritten(argument)?),
            LoadDeref => Op::LoadCell {
                cell: self.variable(argument)?,
                to: self.target()?,
            },
            StoreDeref => Op::StoreCell {
                cell: self.variable(argument)?,
                from: Some(self.pop(Kept)?),
            },
            DeleteDeref => Op::StoreCell {
                cell: self.variable(argument)?,
                from: None,
            },

            BinaryOp => self.binary(argument.try_into().ok()?)?,
            UnaryNegative => self.unary(Unary::Negative, Operand)?,
            UnaryInvert => self.unary(Unary::Invert, Operand)?,
            ConvertValue => self.unary(Unary::Convert(argument.try_into().ok()?), Kept)?,
            GetYieldFromIter => self.unary(Unary::Delegate, Kept)?,
            MatchSequence => self
                .copy(1)
                .and_then(|()| self.unary(Unary::IsSequence, Kept))?,
            MatchMapping => self
                .copy(1)
                .and_then(|()| self.unary(Unary::IsMapping, Kept))?,
            GetLen => self
                .copy(1)
                .and_then(|()| self.unary(Unary::Length, Kept))?,
            CallIntrinsic1 => match argument.try_into().ok()? {
                IntrinsicFunction1::UnaryPositive => self.unary(Unary::Positive, Kept)?,
                IntrinsicFunction1::ListToTuple => self.unary(Unary::ListToTuple, Kept)?,
                _ => self.loan(step)?,
            },

            CompareOp => self.compare(argument)?,
            ToBool | UnaryNot | IsOp | ContainsOp | CheckExcMatch | PopJumpIfTrue
            | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone => self.condition(step)?,
            JumpForward => self.jump(step, Op::Jump)?,
            JumpBackward | JumpBackwardNoInterrupt => self.jump(step, Op::Loop)?,
            GetIter => Op::Iterate {
                from: self.pop(Usage::Iterated)?,
                to: self.push_temporary(Role::Cursor)?,
            },
            ForIter => self.next_item(step)?,

            StoreSubscr => Op::StoreItem {
                key: self.pop(Kept)?,
                container: self.pop(Kept)?,
                from: self.pop(Kept)?,
            },
            DeleteSubscr => Op::DeleteItem {
                key: self.pop(Kept)?,
                container: self.pop(Kept)?,
            },
            BinarySlice => {
                let (stop, start) = (self.pop(Operand)?, self.pop(Operand)?);
                Op::LoadSlice {
                    start,
                    stop,
                    container: self.pop(Kept)?,
                    to: self.target()?,
                }
            }
            StoreSlice => {
                let (stop, start) = (self.pop(Operand)?, self.pop(Operand)?);
                Op::StoreSlice {
                    start,
                    stop,
                    container: self.pop(Kept)?,
                    from: self.pop(Kept)?,
                }
            }
            LoadAttr if argument & 1 != 0 && self.name(argument >> 1)?.as_str() == UNPACK => {
                self.discard()?;
                self.push(Home::Unpacker);
                self.push(Home::Null);
                return Some(());
            }
            LoadAttr if argument & 1 != 0 => self.load_method(argument >> 1)?,
            LoadAttr => {
                let attribute = self.attribute(argument >> 1)?;
                Op::LoadAttribute {
                    attribute,
                    owner: self.pop(Kept)?,
                    to: self.target()?,
                }
            }
            StoreAttr => {
                let attribute = self.attribute(argument)?;
                Op::StoreAttribute {
                    attribute,
                    owner: self.pop(Kept)?,
                    from: self.pop(Kept)?,
                }
            }
            LoadSuperAttr => self.load_inherited(argument)?,
            LoadSpecial => {
                let (owner, to) = (self.pop(Kept)?, self.push_temporary(Role::Plain)?);
                self.push(Home::Null);
                Op::LoadSpecial {
                    to,
                    owner,
                    method: argument,
                }
            }

            BuildTuple if self.comprehension(argument)? => return Some(()),
            BuildTuple => self.build(Collection::Tuple, argument)?,
            BuildList => self.build(Collection::List, argument)?,
            BuildSet => self.build(Collection::Set, argument)?,
            BuildMap => self.build(Collection::Dict, argument.checked_mul(2)?)?,
            BuildString => self.build(Collection::String, argument)?,
            BuildSlice => self.build(Collection::Slice, argument)?,
            ListAppend => Op::Append {
                from: self.pop(Kept)?,
                list: self.peek_register(argument, Kept)?,
            },
            ListExtend => Op::Extend {
                from: self.pop(Kept)?,
                list: self.peek_register(argument, Kept)?,
            },
            SetAdd => Op::AddToSet {
                from: self.pop(Kept)?,
                set: self.peek_register(argument, Kept)?,
            },
            MapAdd => {
                let (from, key) = (self.pop(Kept)?, self.pop(Kept)?);
                Op::AddToDict {
                    key,
                    from,
                    dict: self.peek_register(argument, Kept)?,
                }
            }
            UnpackSequence => self.unpack(argument)?,
            FormatSimple => Op::Format {
                from: self.pop(Kept)?,
                specification: None,
                to: self.target()?,
            },
            FormatWithSpec => self.format()?,

            Call => self.call(argument, Vec::new())?,
            CallKw => self.call_with_keywords(argument)?,
            ReturnValue => Op::Return(self.pop(Kept)?),
            YieldValue => {
                let from = self.pop(Kept)?;
                let delegate = if argument == 0 {
                    None
                } else {
                    Some(self.peek_register(1, Kept)?)
                };
                Op::Yield {
                    from,
                    delegate,
                    to: self.target_or_none()?,
                }
            }
            Send => self.send(step)?,
            EndSend => return self.stack.swap_top(2).and_then(|()| self.discard()),
            CleanupThrow => return self.catch_result(),

            RaiseVarargs => self.raise(argument)?,
            Reraise => Op::Reraise(self.pop(Kept)?),
            PushExcInfo => {
                let (raised, previous) = (self.peek(1, Kept)?, self.push_temporary(Role::Plain)?);
                self.stack.swap_top(2)?;
                Op::EnterHandler { previous, raised }
            }
            PopExcept => Op::LeaveHandler {
                previous: self.pop(Kept)?,
            },
            WithExceptStart => Op::ExitWithError {
                exit: self.peek(5, Kept)?,
                to: self.push_temporary(Role::Plain)?,
            },

            ImportName => {
                let (members, level) = (self.pop(Kept)?, self.pop(Kept)?);
                Op::Import {
                    level,
                    members,
                    module: self.name(argument)?,
                    to: self.target()?.register,
                }
            }
            LoadBuildClass => Op::LoadClassBuilder(self.target()?.register),
            _ => self.loan(step)?,
        };
        self.emit(op);
        Some(())
    }

    pub fn name(&self, index: u32) -> Option<Name> {
        self.code.names.get(index as usize).copied()
    }

    pub fn attribute(&self, index: u32) -> Option<Box<Attribute>> {
        Some(Box::new(Attribute::new(self.name(index)?)))
    }

    fn store_variable(&mut self, index: u32) -> Option<Op> {
        let is_constant = matches!(self.stack.peek(1)?.home, Home::Constant(_));
        let may_unbox = is_constant && !self.setting.keeps_identity;
        let from = self.pop(if may_unbox {
            Usage::Operand
        } else {
            Usage::Kept
        })?;
        Some(Op::Move {
            from,
            to: self.overwritten(index)?,
        })
    }

    fn load_global(&mut self, index: u32, is_called: bool) -> Option<Op> {
        let global = self.setting.globals.named(self.name(index)?);
        let to = if is_called {
            self.pushed_target()?
        } else {
            self.target()?
        };
        if is_called {
            self.push(Home::Null);
        }
        Some(Op::LoadGlobal { to, global })
    }

    fn copy(&mut self, depth: u32) -> Option<()> {
        let entry = self.stack.peek(depth)?;
        if let Home::Variable(_) | Home::Constant(_) = entry.home {
            self.stack.entries.push(entry);
            return Some(());
        }
        let (from, to) = (self.source(entry, Usage::Kept)?, self.target()?.register);
        self.emit(Op::Copy { to, from });
        Some(())
    }

    fn binary(&mut self, operator: BinaryOperator) -> Option<Op> {
        use BinaryOperator::*;
        let right = self.pop(Usage::Operand)?;
        if operator == Subscr {
            return Some(Op::LoadItem {
                key: right,
                container: self.pop(Usage::Kept)?,
                to: self.target()?,
            });
        }
        let is_store = |step: Step| {
            matches!(
                step.opcode,
                Opcode::StoreFast | Opcode::StoreGlobal | Opcode::StoreName
            )
        };
        let is_assigned = self.upcoming(0).is_some_and(is_store);
        let binary = Binary {
            right,
            operator,
            is_assigned,
            left: self.pop(Usage::Operand)?,
            to: self.target()?,
        };
        Some(match operator {
            Add | InplaceAdd => Op::Add(binary),
            Subtract | InplaceSubtract => Op::Subtract(binary),
            Multiply | InplaceMultiply => Op::Multiply(binary),
            TrueDivide | InplaceTrueDivide => Op::Divide(binary),
            FloorDivide | InplaceFloorDivide => Op::FloorDivide(binary),
            Remainder | InplaceRemainder => Op::Remainder(binary),
            _ => Op::OtherBinary(binary),
        })
    }

    fn unary(&mut self, operator: Unary, usage: Usage) -> Option<Op> {
        Some(Op::Unary {
            operator,
            from: self.pop(usage)?,
            to: self.target()?,
        })
    }

    fn build(&mut self, collection: Collection, count: u32) -> Option<Op> {
        let usage = if matches!(collection, Collection::String) {
            Usage::Piece
        } else {
            Usage::Kept
        };
        let parts = Box::new(self.pop_many(count, usage)?.into());
        Some(Op::Build {
            collection,
            parts,
            to: self.target()?.register,
        })
    }

    fn unpack(&mut self, count: u32) -> Option<Op> {
        let from = self.pop(Usage::Kept)?;
        Some(Op::Unpack {
            from,
            targets: Box::new(self.targets(count as usize)?.into()),
        })
    }

    fn format(&mut self) -> Option<Op> {
        let format = match self.stack.peek(1)?.home {
            Home::Constant(text) => {
                Format::parse(self.constant(text)?.downcast_ref::<PyStr>()?.as_bytes())
            }
            _ => None,
        };
        let specification = Some(Box::new((self.pop(Usage::Kept)?, format)));
        Some(Op::Format {
            specification,
            from: self.pop(Usage::Kept)?,
            to: self.target()?,
        })
    }
}
