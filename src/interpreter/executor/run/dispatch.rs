//! The inner loop.

use std::mem;

use rustpython_vm::bytecode::BinaryOperator;

use super::frame::{Detour, Frame, Quick, UNFIT};
use crate::interpreter::executor::program::op::{Binary, Comparison, Op, Source, Verdict};
use crate::interpreter::executor::values::numbers::{on_floats, on_ints};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    /// Runs from `position` until it returns or yields. After a detour, `position` says where.
    pub fn dispatch(&mut self) -> Quick<Value> {
        let (ops, runner) = (&*self.body.ops, self.runner);
        let mut next = self.position;
        loop {
            let op = &ops[next];
            macro_rules! quick {
                ($attempt:expr) => {
                    match $attempt {
                        Ok(value) => value,
                        Err(detour) => {
                            next = self.detour(next, Detour::from(detour))?;
                            continue;
                        }
                    }
                };
            }
            macro_rules! conclude {
                ($verdict:expr, $answer:expr) => {{
                    let answer = $answer;
                    next = self.conclude(*$verdict, answer, next);
                    continue;
                }};
            }
            match op {
                Op::Start => {}
                Op::Move { to, from } => {
                    let value = self.take(*from);
                    self.set(*to, value);
                }
                Op::Copy { to, from } => {
                    let value = self.peek(*from);
                    self.set(*to, value);
                }
                Op::Take { to, from } => {
                    let value = mem::take(self.slot(*from));
                    self.set(*to, value);
                }
                Op::Swap(one, other) => self.slots.swap((*one).into(), (*other).into()),
                Op::Clear(register) => self.set(*register, Value::Unbound),
                Op::RequireBound(register) => quick!(self.require_bound(*register)),

                Op::LoadGlobal { to, global } => quick!(self.load_global(*to, global)),
                Op::StoreGlobal { from, global } => quick!(self.store_global(*from, global)),
                Op::MakeCell(register) => quick!(self.make_cell(*register)),
                Op::LoadCell { to, cell } => quick!(self.load_cell(*to, *cell)),
                Op::StoreCell { cell, from } => quick!(self.store_cell(*cell, *from)),

                Op::Add(binary) => quick!(self.arithmetic(binary, BinaryOperator::Add)),
                Op::Subtract(binary) => quick!(self.arithmetic(binary, BinaryOperator::Subtract)),
                Op::Multiply(binary) => quick!(self.arithmetic(binary, BinaryOperator::Multiply)),
                Op::Divide(binary) => quick!(self.arithmetic(binary, BinaryOperator::TrueDivide)),
                Op::FloorDivide(binary) => {
                    quick!(self.arithmetic(binary, BinaryOperator::FloorDivide))
                }
                Op::Remainder(binary) => quick!(self.arithmetic(binary, BinaryOperator::Remainder)),
                Op::OtherBinary(binary) => quick!(self.binary(binary)),
                Op::Unary { to, from, operator } => quick!(self.unary(*to, *from, *operator)),

                Op::Compare { to, comparison, .. } => {
                    let answer = quick!(self.compare_numbers(comparison));
                    self.set(*to, Value::bool(answer));
                }
                Op::JumpIfCompared {
                    comparison,
                    when,
                    label,
                } => {
                    if quick!(self.compare_numbers(comparison)) == *when {
                        next = *label as usize;
                        continue;
                    }
                }
                Op::Truth { from, verdict } => {
                    conclude!(verdict, quick!(self.truth_of_number(*from)))
                }
                Op::IsNone { from, verdict } => conclude!(verdict, self.is_none(*from)),
                Op::Is {
                    left,
                    right,
                    verdict,
                } => conclude!(verdict, self.is(*left, *right)),
                Op::Contains {
                    item,
                    container,
                    verdict,
                } => conclude!(verdict, quick!(self.contains(*container, *item))),
                Op::Matches {
                    raised,
                    class,
                    verdict,
                } => conclude!(verdict, quick!(self.matches(*raised, *class))),
                Op::Jump(label) => {
                    next = *label as usize;
                    continue;
                }
                Op::Loop(label) => {
                    quick!(runner.checkpoint());
                    next = *label as usize;
                    continue;
                }
                Op::Iterate { to, from } => quick!(self.iterate(*to, *from)),
                Op::Next {
                    to,
                    cursor,
                    pair,
                    body,
                    exit,
                } => {
                    quick!(runner.checkpoint());
                    next = quick!(self.next(*to, *cursor, *pair, *body)).unwrap_or(*exit) as usize;
                    continue;
                }

                Op::LoadItem { to, container, key } => {
                    if let Some(Op::LoadItem {
                        to: end,
                        container: row,
                        key: column,
                    }) = ops.get(next + 1)
                        && *row == to.register.into()
                        && self
                            .load_from_grid(*end, [*container, *key, *row, *column])
                            .is_some()
                    {
                        next += 2;
                        continue;
                    }
                    quick!(self.load_item(*to, *container, *key))
                }
                Op::StoreItem {
                    container,
                    key,
                    from,
                } => quick!(self.store_item(*container, *key, *from)),
                Op::LoadSlice {
                    to,
                    container,
                    start,
                    stop,
                } => quick!(self.load_slice(*to, *container, *start, *stop)),
                Op::LoadAttribute {
                    to,
                    owner,
                    attribute,
                } => quick!(self.load_attribute(*to, *owner, attribute)),
                Op::LoadMethod {
                    to,
                    owner,
                    attribute,
                } => quick!(self.load_method(*to, *owner, attribute)),
                Op::StoreAttribute {
                    owner,
                    from,
                    attribute,
                } => quick!(self.store_attribute(*owner, *from, attribute)),
                Op::LoadInherited { to, inherited } => quick!(self.load_inherited(*to, inherited)),

                Op::Build {
                    to,
                    collection,
                    parts,
                } => quick!(self.build(*to, *collection, parts)),
                Op::Append { list, from } => quick!(self.append(*list, *from)),
                Op::AddToSet { set, from } => quick!(self.add_to_set(*set, *from)),
                Op::AddToDict { dict, key, from } => quick!(self.add_to_dict(*dict, *key, *from)),
                Op::Unpack { from, targets } => quick!(self.unpack(*from, targets)),
                Op::Format {
                    to,
                    from,
                    specification,
                } => quick!(self.format(*to, *from, specification.as_deref())),

                Op::Call { to, call } => {
                    quick!(self.call(*to, call, ops.get(next + 1).unwrap_or(op)))
                }
                Op::Generate { to, comprehension } => quick!(self.generate(*to, comprehension)),
                Op::Return(from) => {
                    return Ok(match self.slots.get_mut(usize::from(from.0)) {
                        // Without a real frame, no traceback could keep the variable.
                        Some(slot) if !self.is_framed => mem::take(slot),
                        _ => self.take(*from),
                    });
                }
                Op::Yield { from, .. } => {
                    (self.position, self.has_yielded) = (next, true);
                    return Ok(self.take(*from));
                }
                Op::Send {
                    to,
                    delegate,
                    from,
                    exit,
                } => {
                    if quick!(self.send(*to, *delegate, *from)) {
                        next = *exit as usize;
                        continue;
                    }
                }
                Op::EnterHandler { previous, raised } => self.enter_handler(*previous, *raised),
                Op::LeaveHandler { previous } => self.leave_handler(*previous),
                Op::Lend(loan) => quick!(self.avoid_loan(loan, ops.get(next + 1).unwrap_or(op))),

                Op::CatchResult { .. }
                | Op::DeleteItem { .. }
                | Op::ExitWithError { .. }
                | Op::Extend { .. }
                | Op::Import { .. }
                | Op::LoadClassBuilder(_)
                | Op::LoadSpecial { .. }
                | Op::Raise { .. }
                | Op::Reraise(_)
                | Op::StoreSlice { .. } => quick!(Quick::<()>::Err(UNFIT)),
            }
            next += 1;
        }
    }

    /// Does a quiet operation the general way, and gives the next. Any other detour goes on.
    #[inline(never)]
    fn detour(&mut self, position: usize, detour: Detour) -> Quick<usize> {
        self.position = position;
        if detour.0.is_some() || !self.is_quiet(&self.body.ops[position]) {
            return Err(detour);
        }
        Ok(self.general()?)
    }

    /// Gives the next operation.
    #[inline(always)]
    pub fn conclude(&mut self, verdict: Verdict, answer: bool, position: usize) -> usize {
        match verdict {
            Verdict::Jump { when, label } if when == answer => return label as usize,
            Verdict::Jump { .. } => {}
            Verdict::Store { to, is_negated } => self.set(to, Value::bool(answer ^ is_negated)),
        }
        position + 1
    }

    #[inline(always)]
    fn arithmetic(&mut self, binary: &Binary, operator: BinaryOperator) -> Quick {
        let result = match (self.get(binary.left), self.get(binary.right)) {
            (Value::Int(left), Value::Int(right)) => on_ints(operator, *left, *right),
            (Value::Float(left), Value::Float(right)) => {
                on_floats(operator, left.get(), right.get()).map(Value::float)
            }
            _ => None,
        };
        match result {
            Some(result) => self.set(binary.to.register, result),
            None => return self.binary(binary),
        }
        Ok(())
    }

    #[inline(always)]
    fn compare_numbers(&mut self, comparison: &Comparison) -> Quick<bool> {
        let order = match (self.get(comparison.left), self.get(comparison.right)) {
            (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
            (Value::Float(left), Value::Float(right)) => left.get().partial_cmp(&right.get()),
            _ => None,
        };
        match order {
            Some(order) => Ok(comparison.accepts(order)),
            None => self.compare(comparison),
        }
    }

    #[inline(always)]
    fn truth_of_number(&mut self, from: Source) -> Quick<bool> {
        match self.get(from) {
            Value::True => Ok(true),
            Value::False | Value::None => Ok(false),
            Value::Int(int) => Ok(*int != 0),
            _ => self.truth(from),
        }
    }

    #[inline(always)]
    fn is_none(&mut self, from: Source) -> bool {
        let is_none = matches!(self.get(from), Value::None);
        self.release(from);
        is_none
    }
}
