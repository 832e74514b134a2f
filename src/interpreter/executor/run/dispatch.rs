//! The inner loop, which tries each operation's fast path.

use std::mem;

use rustpython_vm::bytecode::BinaryOperator;

use super::frame::{Bailout, FastResult, Frame, SLOW_PATH};
use crate::interpreter::executor::program::op::{Binary, Comparison, Op, Source, TestTarget};
use crate::interpreter::executor::values::numbers::{on_floats, on_ints};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    /// Runs from `position` until the code returns or yields, or until it bails out with something
    /// that needs a real frame. `position` then says where.
    pub fn dispatch(&mut self) -> FastResult<Value> {
        let (ops, runner) = (&*self.body.ops, self.runner);
        let mut next = self.position;
        loop {
            let op = &ops[next];
            // The value of a fast path. If it bails out, the loop goes on after the slow path, or
            // ends.
            macro_rules! fast {
                ($attempt:expr) => {
                    match $attempt {
                        Ok(value) => value,
                        Err(bailout) => {
                            next = self.bailout(next, Bailout::from(bailout))?;
                            continue;
                        }
                    }
                };
            }
            macro_rules! finish_test {
                ($target:expr, $answer:expr) => {{
                    let answer = $answer;
                    next = self.finish_test(*$target, answer, next);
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
                Op::RequireBound(register) => fast!(self.require_bound(*register)),

                Op::LoadGlobal { to, global } => fast!(self.load_global(*to, global)),
                Op::StoreGlobal { from, global } => fast!(self.store_global(*from, global)),
                Op::MakeCell(register) => fast!(self.make_cell(*register)),
                Op::LoadCell { to, cell } => fast!(self.load_cell(*to, *cell)),
                Op::StoreCell { cell, from } => fast!(self.store_cell(*cell, *from)),

                Op::Add(binary) => fast!(self.arithmetic(binary, BinaryOperator::Add)),
                Op::Subtract(binary) => fast!(self.arithmetic(binary, BinaryOperator::Subtract)),
                Op::Multiply(binary) => fast!(self.arithmetic(binary, BinaryOperator::Multiply)),
                Op::Divide(binary) => fast!(self.arithmetic(binary, BinaryOperator::TrueDivide)),
                Op::FloorDivide(binary) => {
                    fast!(self.arithmetic(binary, BinaryOperator::FloorDivide))
                }
                Op::Remainder(binary) => fast!(self.arithmetic(binary, BinaryOperator::Remainder)),
                Op::OtherBinary(binary) => fast!(self.binary(binary)),
                Op::Unary { to, from, operator } => fast!(self.unary(*to, *from, *operator)),

                Op::Compare { to, comparison, .. } => {
                    let answer = fast!(self.compare_numbers(comparison));
                    self.set(*to, Value::bool(answer));
                }
                Op::JumpIfCompared {
                    comparison,
                    when,
                    label,
                } => {
                    if fast!(self.compare_numbers(comparison)) == *when {
                        next = *label as usize;
                        continue;
                    }
                }
                Op::Truth { from, target } => {
                    finish_test!(target, fast!(self.truth_of_number(*from)))
                }
                Op::IsNone { from, target } => finish_test!(target, self.is_none(*from)),
                Op::Is {
                    left,
                    right,
                    target,
                } => finish_test!(target, self.is(*left, *right)),
                Op::Contains {
                    item,
                    container,
                    target,
                } => finish_test!(target, fast!(self.contains(*container, *item))),
                Op::Matches {
                    raised,
                    class,
                    target,
                } => finish_test!(target, fast!(self.matches(*raised, *class))),
                Op::Jump(label) => {
                    next = *label as usize;
                    continue;
                }
                Op::Loop(label) => {
                    fast!(runner.checkpoint());
                    next = *label as usize;
                    continue;
                }
                Op::Iterate { to, from } => fast!(self.iterate(*to, *from)),
                Op::Next {
                    to,
                    cursor,
                    pair,
                    body,
                    exit,
                } => {
                    fast!(runner.checkpoint());
                    next = fast!(self.next(*to, *cursor, *pair, *body)).unwrap_or(*exit) as usize;
                    continue;
                }

                Op::LoadItem { to, container, key } => {
                    // Two subscripts in a row, as in `grid[y][x]`, are tried as one.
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
                    fast!(self.load_item(*to, *container, *key))
                }
                Op::StoreItem {
                    container,
                    key,
                    from,
                } => fast!(self.store_item(*container, *key, *from)),
                Op::LoadSlice {
                    to,
                    container,
                    start,
                    stop,
                } => fast!(self.load_slice(*to, *container, *start, *stop)),
                Op::LoadAttribute {
                    to,
                    owner,
                    attribute,
                } => fast!(self.load_attribute(*to, *owner, attribute)),
                Op::LoadMethod {
                    to,
                    owner,
                    attribute,
                } => fast!(self.load_method(*to, *owner, attribute)),
                Op::StoreAttribute {
                    owner,
                    from,
                    attribute,
                } => fast!(self.store_attribute(*owner, *from, attribute)),
                Op::LoadSuper { to, lookup } => fast!(self.load_super(*to, lookup)),

                Op::Build {
                    to,
                    collection,
                    parts,
                } => fast!(self.build(*to, *collection, parts)),
                Op::Append { list, from } => fast!(self.append(*list, *from)),
                Op::AddToSet { set, from } => fast!(self.add_to_set(*set, *from)),
                Op::AddToDict { dict, key, from } => fast!(self.add_to_dict(*dict, *key, *from)),
                Op::Unpack { from, targets } => fast!(self.unpack(*from, targets)),
                Op::Format {
                    to,
                    from,
                    specification,
                } => fast!(self.format(*to, *from, specification.as_deref())),

                Op::Call { to, call } => {
                    fast!(self.call(*to, call, ops.get(next + 1).unwrap_or(op)))
                }
                Op::MakeGenerator { to, expression } => fast!(self.make_generator(*to, expression)),
                Op::Return(from) => {
                    return Ok(match self.slots.get_mut(usize::from(from.0)) {
                        // With no real frame, no traceback can keep the variable, so move it out.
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
                    if fast!(self.send(*to, *delegate, *from)) {
                        next = *exit as usize;
                        continue;
                    }
                }
                Op::EnterHandler { previous, raised } => self.enter_handler(*previous, *raised),
                Op::LeaveHandler { previous } => self.leave_handler(*previous),
                Op::Fallback(fallback) => {
                    fast!(self.fast_fallback(fallback, ops.get(next + 1).unwrap_or(op)))
                }

                // These have no fast path.
                Op::CatchResult { .. }
                | Op::DeleteItem { .. }
                | Op::ExitWithError { .. }
                | Op::Extend { .. }
                | Op::Import { .. }
                | Op::LoadClassBuilder(_)
                | Op::LoadSpecial { .. }
                | Op::Raise { .. }
                | Op::Reraise(_)
                | Op::StoreSlice { .. } => fast!(FastResult::<()>::Err(SLOW_PATH)),
            }
            next += 1;
        }
    }

    /// Takes the slow path here and now if the operands are cache-safe, and gives the next
    /// operation. Any other bailout needs a real frame, and is passed up.
    #[inline(never)]
    fn bailout(&mut self, position: usize, bailout: Bailout) -> FastResult<usize> {
        self.position = position;
        if bailout.0.is_none()
            && let Some(proof) = self.cache_safe_operation(&self.body.ops[position])
        {
            return Ok(self.slow_path(self.runner.write_back_instances(proof))?);
        }
        Err(bailout)
    }

    /// Stores a test's answer or jumps on it, and gives the next operation.
    #[inline(always)]
    pub fn finish_test(&mut self, target: TestTarget, answer: bool, position: usize) -> usize {
        match target {
            TestTarget::Jump { when, label } if when == answer => return label as usize,
            TestTarget::Jump { .. } => {}
            TestTarget::Store { to, is_negated } => self.set(to, Value::bool(answer ^ is_negated)),
        }
        position + 1
    }

    #[inline(always)]
    fn arithmetic(&mut self, binary: &Binary, operator: BinaryOperator) -> FastResult {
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
    fn compare_numbers(&mut self, comparison: &Comparison) -> FastResult<bool> {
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
    fn truth_of_number(&mut self, from: Source) -> FastResult<bool> {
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
