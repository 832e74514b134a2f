//! Translates each kind of instruction. Calls are in `calls`, and control flow in `flow`.

use rustpython_vm::builtins::PyStr;
use rustpython_vm::bytecode::{BinaryOperator, IntrinsicFunction1, Opcode};

use super::decode::Instruction;
use super::pass::Pass;
use super::stack::{Constant, Location, Role};
use crate::interpreter::executor::program::attributes::AttributeCache;
use crate::interpreter::executor::program::op::{Binary, Collection, Name, Op, Unary, Usage};
use crate::interpreter::executor::values::formats::Format;
use crate::interpreter::vm::code::UNPACK;

impl Pass<'_> {
    pub fn translate(&mut self, instruction: Instruction) -> Option<()> {
        use Opcode::*;
        use Usage::{Escaping, Operand};
        let Instruction {
            opcode, argument, ..
        } = instruction;
        let op = match opcode {
            Nop => return Some(()),
            LoadFast => return self.load(Location::Variable(self.variable(argument)?)),
            LoadFastCheck => {
                self.emit(Op::RequireBound(self.variable(argument)?));
                return self.load(Location::Variable(self.variable(argument)?));
            }
            LoadConst if self.fuse_generator_expression(0)? => return Some(()),
            LoadConst => return self.load(Location::Constant(Constant::Indexed(argument))),
            LoadSmallInt => return self.load(Location::Constant(Constant::Int(argument))),
            LoadCommonConstant => return self.load(Location::Constant(Constant::Common(argument))),
            ReturnGenerator => return self.load(Location::Constant(Constant::None)),
            PushNull => {
                self.push(Location::Null);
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
            // The low bit says that the value is called. The same goes for `LoadAttr`.
            LoadGlobal => self.load_global(argument >> 1, argument & 1 != 0)?,
            StoreName | StoreGlobal => {
                let global = self.context.globals.named(self.name(argument)?);
                Op::StoreGlobal {
                    from: self.pop(Escaping)?,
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
                from: Some(self.pop(Escaping)?),
            },
            DeleteDeref => Op::StoreCell {
                cell: self.variable(argument)?,
                from: None,
            },

            BinaryOp => self.binary(argument.try_into().ok()?)?,
            UnaryNegative => self.unary(Unary::Negative, Operand)?,
            UnaryInvert => self.unary(Unary::Invert, Operand)?,
            ConvertValue => self.unary(Unary::Convert(argument.try_into().ok()?), Escaping)?,
            GetYieldFromIter => self.unary(Unary::Delegate, Escaping)?,
            MatchSequence => self
                .copy(1)
                .and_then(|()| self.unary(Unary::IsSequence, Escaping))?,
            MatchMapping => self
                .copy(1)
                .and_then(|()| self.unary(Unary::IsMapping, Escaping))?,
            GetLen => self
                .copy(1)
                .and_then(|()| self.unary(Unary::Length, Escaping))?,
            CallIntrinsic1 => match argument.try_into().ok()? {
                IntrinsicFunction1::UnaryPositive => self.unary(Unary::Positive, Escaping)?,
                IntrinsicFunction1::ListToTuple => self.unary(Unary::ListToTuple, Escaping)?,
                _ => self.fallback(instruction)?,
            },

            CompareOp => self.compare(argument)?,
            ToBool | UnaryNot | IsOp | ContainsOp | CheckExcMatch | PopJumpIfTrue
            | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone => self.condition(instruction)?,
            JumpForward => self.jump(instruction, Op::Jump)?,
            JumpBackward | JumpBackwardNoInterrupt => self.jump(instruction, Op::Loop)?,
            GetIter => Op::Iterate {
                from: self.pop(Usage::Iterated)?,
                to: self.push_temporary(Role::Cursor)?,
            },
            ForIter => self.next_item(instruction)?,

            StoreSubscr => Op::StoreItem {
                key: self.pop(Escaping)?,
                container: self.pop(Escaping)?,
                from: self.pop(Escaping)?,
            },
            DeleteSubscr => Op::DeleteItem {
                key: self.pop(Escaping)?,
                container: self.pop(Escaping)?,
            },
            BinarySlice => {
                let (stop, start) = (self.pop(Operand)?, self.pop(Operand)?);
                Op::LoadSlice {
                    start,
                    stop,
                    container: self.pop(Escaping)?,
                    to: self.target()?,
                }
            }
            StoreSlice => {
                let (stop, start) = (self.pop(Operand)?, self.pop(Operand)?);
                Op::StoreSlice {
                    start,
                    stop,
                    container: self.pop(Escaping)?,
                    from: self.pop(Escaping)?,
                }
            }
            LoadAttr if argument & 1 != 0 && self.name(argument >> 1)?.as_str() == UNPACK => {
                self.discard()?;
                self.push(Location::Unpacker);
                self.push(Location::Null);
                return Some(());
            }
            LoadAttr if argument & 1 != 0 => self.load_method(argument >> 1)?,
            LoadAttr => {
                let attribute = self.attribute(argument >> 1)?;
                Op::LoadAttribute {
                    attribute,
                    owner: self.pop(Escaping)?,
                    to: self.target()?,
                }
            }
            StoreAttr => {
                let attribute = self.attribute(argument)?;
                Op::StoreAttribute {
                    attribute,
                    owner: self.pop(Escaping)?,
                    from: self.pop(Escaping)?,
                }
            }
            LoadSuperAttr => self.load_super(argument)?,
            LoadSpecial => {
                let (owner, to) = (self.pop(Escaping)?, self.push_temporary(Role::Plain)?);
                self.push(Location::Null);
                Op::LoadSpecial {
                    to,
                    owner,
                    method: argument,
                }
            }

            BuildTuple if self.fuse_generator_expression(argument)? => return Some(()),
            BuildTuple => self.build(Collection::Tuple, argument)?,
            BuildList => self.build(Collection::List, argument)?,
            BuildSet => self.build(Collection::Set, argument)?,
            BuildMap => self.build(Collection::Dict, argument.checked_mul(2)?)?,
            BuildString => self.build(Collection::String, argument)?,
            BuildSlice => self.build(Collection::Slice, argument)?,
            ListAppend => Op::Append {
                from: self.pop(Escaping)?,
                list: self.peek_register(argument, Escaping)?,
            },
            ListExtend => Op::Extend {
                from: self.pop(Escaping)?,
                list: self.peek_register(argument, Escaping)?,
            },
            SetAdd => Op::AddToSet {
                from: self.pop(Escaping)?,
                set: self.peek_register(argument, Escaping)?,
            },
            MapAdd => {
                let (from, key) = (self.pop(Escaping)?, self.pop(Escaping)?);
                Op::AddToDict {
                    key,
                    from,
                    dict: self.peek_register(argument, Escaping)?,
                }
            }
            UnpackSequence => self.unpack(argument)?,
            FormatSimple => Op::Format {
                from: self.pop(Escaping)?,
                specification: None,
                to: self.target()?,
            },
            FormatWithSpec => self.format()?,

            Call => self.call(argument, Vec::new())?,
            CallKw => self.call_with_keywords(argument)?,
            ReturnValue => Op::Return(self.pop(Escaping)?),
            YieldValue => {
                let from = self.pop(Escaping)?;
                let delegate = if argument == 0 {
                    None
                } else {
                    Some(self.peek_register(1, Escaping)?)
                };
                Op::Yield {
                    from,
                    delegate,
                    to: self.target_or_none()?,
                }
            }
            Send => self.send(instruction)?,
            EndSend => return self.stack.swap_top(2).and_then(|()| self.discard()),
            CleanupThrow => return self.catch_result(),

            RaiseVarargs => self.raise(argument)?,
            Reraise => Op::Reraise(self.pop(Escaping)?),
            PushExcInfo => {
                let (raised, previous) =
                    (self.peek(1, Escaping)?, self.push_temporary(Role::Plain)?);
                self.stack.swap_top(2)?;
                Op::EnterHandler { previous, raised }
            }
            PopExcept => Op::LeaveHandler {
                previous: self.pop(Escaping)?,
            },
            WithExceptStart => Op::ExitWithError {
                exit: self.peek(5, Escaping)?,
                to: self.push_temporary(Role::Plain)?,
            },

            ImportName => {
                let (members, level) = (self.pop(Escaping)?, self.pop(Escaping)?);
                Op::Import {
                    level,
                    members,
                    module: self.name(argument)?,
                    to: self.target()?.register,
                }
            }
            LoadBuildClass => Op::LoadClassBuilder(self.target()?.register),
            _ => self.fallback(instruction)?,
        };
        self.emit(op);
        Some(())
    }

    pub fn name(&self, index: u32) -> Option<Name> {
        self.code.names.get(index as usize).copied()
    }

    pub fn attribute(&self, index: u32) -> Option<Box<AttributeCache>> {
        Some(Box::new(AttributeCache::new(self.name(index)?)))
    }

    fn store_variable(&mut self, index: u32) -> Option<Op> {
        let is_constant = matches!(self.stack.peek(1)?.location, Location::Constant(_));
        let may_unbox = is_constant && !self.context.keeps_identity;
        let from = self.pop(if may_unbox {
            Usage::Operand
        } else {
            Usage::Escaping
        })?;
        Some(Op::Move {
            from,
            to: self.overwritten(index)?,
        })
    }

    fn load_global(&mut self, index: u32, is_called: bool) -> Option<Op> {
        let global = self.context.globals.named(self.name(index)?);
        let to = if is_called {
            self.pushed_target()?
        } else {
            self.target()?
        };
        if is_called {
            self.push(Location::Null);
        }
        Some(Op::LoadGlobal { to, global })
    }

    fn copy(&mut self, depth: u32) -> Option<()> {
        let entry = self.stack.peek(depth)?;
        if let Location::Variable(_) | Location::Constant(_) = entry.location {
            self.stack.entries.push(entry);
            return Some(());
        }
        let (from, to) = (
            self.source(entry, Usage::Escaping)?,
            self.target()?.register,
        );
        self.emit(Op::Copy { to, from });
        Some(())
    }

    fn binary(&mut self, operator: BinaryOperator) -> Option<Op> {
        use BinaryOperator::*;
        let right = self.pop(Usage::Operand)?;
        if operator == Subscr {
            return Some(Op::LoadItem {
                key: right,
                container: self.pop(Usage::Escaping)?,
                to: self.target()?,
            });
        }
        let is_store = |instruction: Instruction| {
            matches!(
                instruction.opcode,
                Opcode::StoreFast | Opcode::StoreGlobal | Opcode::StoreName
            )
        };
        let is_assigned = self.lookahead(0).is_some_and(is_store);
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
            Usage::FStringPart
        } else {
            Usage::Escaping
        };
        let parts = Box::new(self.pop_many(count, usage)?.into());
        Some(Op::Build {
            collection,
            parts,
            to: self.target()?.register,
        })
    }

    fn unpack(&mut self, count: u32) -> Option<Op> {
        let from = self.pop(Usage::Escaping)?;
        Some(Op::Unpack {
            from,
            targets: Box::new(self.targets(count as usize)?.into()),
        })
    }

    fn format(&mut self) -> Option<Op> {
        let format = match self.stack.peek(1)?.location {
            Location::Constant(text) => {
                Format::parse(self.constant(text)?.downcast_ref::<PyStr>()?.as_bytes())
            }
            _ => None,
        };
        let specification = Some(Box::new((self.pop(Usage::Escaping)?, format)));
        Some(Op::Format {
            specification,
            from: self.pop(Usage::Escaping)?,
            to: self.target()?,
        })
    }
}
