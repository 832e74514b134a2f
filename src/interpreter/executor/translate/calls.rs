//! Translates calls, generator expressions, and the instructions that fall back on RustPython.

use rustpython_vm::PyObjectRef;
use rustpython_vm::builtins::{PyCode, PyTuple};
use rustpython_vm::bytecode::{Opcode, UnpackExArgs};

use super::decode::Instruction;
use super::pass::Pass;
use super::stack::{Constant, Entry, Location, Role};
use crate::interpreter::executor::program::attributes::AttributeCache;
use crate::interpreter::executor::program::op::{
    Call, Fallback, GeneratorExpression, Op, Register, Source, SuperAttribute, Target, Unary, Usage,
};

impl Pass<'_> {
    /// Pushes a register for a method, under its receiver, which is on top of the stack.
    fn push_method(&mut self) -> Option<Register> {
        let register = self.push_temporary(Role::Method)?;
        self.stack.swap_top(2)?;
        Some(register)
    }

    pub fn load_method(&mut self, name: u32) -> Option<Op> {
        let (attribute, owner) = (self.attribute(name)?, self.peek(1, Usage::Escaping)?);
        Some(Op::LoadMethod {
            attribute,
            owner,
            to: self.push_method()?,
        })
    }

    pub fn load_super(&mut self, argument: u32) -> Option<Op> {
        let (is_method, names_class) = (argument & 1 != 0, argument & 2 != 0);
        let instance = self.stack.peek(1)?;
        let inputs = self.pop_many(3, Usage::Escaping)?.try_into().ok()?;
        let to = if is_method {
            self.stack.entries.push(instance);
            self.push_method()?
        } else {
            self.target()?.register
        };
        let attribute = *self.attribute(argument >> 2)?;
        Some(Op::LoadSuper {
            to,
            lookup: Box::new(SuperAttribute {
                inputs,
                names_class,
                is_method,
                attribute,
            }),
        })
    }

    pub fn call_with_keywords(&mut self, count: u32) -> Option<Op> {
        let Location::Constant(names) = self.stack.entries.pop()?.location else {
            return None;
        };
        let names = self
            .constant(names)?
            .downcast_ref::<PyTuple>()?
            .as_slice()
            .to_vec();
        self.call(count, names)
    }

    pub fn call(&mut self, count: u32, keywords: Vec<PyObjectRef>) -> Option<Op> {
        let callee = self.stack.peek(count + 2)?;
        if callee.location == Location::GeneratorFunction {
            return self.make_generator(callee);
        }
        if callee.location == Location::Unpacker {
            let from = self.pop(Usage::Escaping)?;
            self.stack.entries.truncate(self.stack.entries.len() - 2);
            return Some(Op::Unary {
                from,
                operator: Unary::StoredItems,
                to: self.target()?,
            });
        }
        let has_first = self.stack.peek(count + 1)?.location != Location::Null;
        let arguments = self.pop_many(count + u32::from(has_first), Usage::Argument)?;
        if !has_first {
            self.stack.entries.pop();
        }
        let call = Call {
            callee: self.pop(Usage::Callee)?,
            arguments: arguments.into(),
            keywords: keywords.into(),
            has_receiver: matches!(callee.location, Location::Temporary(_, Role::Method)),
            may_have_generator: !self.generator_expressions.is_empty(),
            constructor: AttributeCache::new(self.context.vm.ctx.names.__init__),
        };
        Some(Op::Call {
            call: Box::new(call),
            to: self.target_or_none()?,
        })
    }

    /// Fuses the instructions that make a generator expression's function, and says whether these
    /// were such. They start with a tuple of `cells` cells, or with the code if there are none.
    pub fn fuse_generator_expression(&mut self, cells: u32) -> Option<bool> {
        use Opcode::{LoadConst, MakeFunction, SetFunctionAttribute};
        let expected: &[_] = match cells {
            0 => &[MakeFunction],
            _ => &[LoadConst, MakeFunction, SetFunctionAttribute],
        };
        let is_next = |(skipped, opcode): (_, &Opcode)| {
            self.lookahead(skipped)
                .is_some_and(|it| it.opcode == *opcode)
        };
        if !expected.iter().enumerate().all(is_next) {
            return Some(false);
        }
        let load = self.decoded.instructions[self.current + usize::from(cells > 0)];
        let code = self
            .constant(Constant::Indexed(load.argument))?
            .downcast::<PyCode>()
            .ok()?;
        if code.obj_name.as_str() != "<genexpr>" {
            return Some(false);
        }
        (code.freevars.len() == cells as usize).then_some(())?;
        (self.context.translate_inner)(&code).then_some(())?;
        let captured = self.pop_many(cells, Usage::Escaping)?;
        let capture = |source: Source| {
            let variable = self.variable(source.0.into())?;
            Some((
                variable,
                self.decoded.elided_cells.contains(&variable.into()),
            ))
        };
        let cells = captured.into_iter().map(capture).collect::<Option<_>>()?;
        self.generator_expressions
            .insert(self.current, (code, cells));
        self.push(Location::GeneratorFunction);
        self.next += expected.len();
        Some(true)
    }

    fn make_generator(&mut self, function: Entry) -> Option<Op> {
        let (code, cells) = self.generator_expressions.get(&function.origin)?.clone();
        let items = self.pop(Usage::Iterated)?;
        (self.stack.entries.pop()?.location == Location::GeneratorFunction).then_some(())?;
        let expression = Box::new(GeneratorExpression {
            code,
            cells: cells.into(),
            items,
        });
        Some(Op::MakeGenerator {
            expression,
            to: self.target()?,
        })
    }

    /// The targets of `count` results, from the top of the stack down.
    pub fn targets(&mut self, count: usize) -> Option<Vec<Target>> {
        let mut targets: Vec<_> = (0..count).map_while(|_| self.stored_target()).collect();
        let pushed: Vec<_> = (targets.len()..count)
            .map(|_| self.pushed_target())
            .collect::<Option<_>>()?;
        targets.extend(pushed.into_iter().rev());
        Some(targets)
    }

    /// An operation that has RustPython run the instruction. `None` if its effect on the stack is
    /// not listed here.
    pub fn fallback(
        &mut self,
        Instruction {
            opcode, argument, ..
        }: Instruction,
    ) -> Option<Op> {
        use Opcode::*;
        let (peeked, popped, pushed) = match opcode {
            DeleteName | DeleteGlobal | SetupAnnotations => (0, 0, 0),
            DeleteAttr => (0, 1, 0),
            CallIntrinsic1 | MakeFunction => (0, 1, 1),
            BuildTemplate | CallIntrinsic2 | SetFunctionAttribute => (0, 2, 1),
            BuildInterpolation => (0, 2 + (argument & 1), 1),
            MatchClass => (0, 3, 1),
            CallFunctionEx => (0, 4, 1),
            UnpackEx => {
                let counts = UnpackExArgs::from(argument);
                (0, 1, u32::from(counts.before) + 1 + counts.after)
            }
            ImportFrom => (1, 0, 1),
            MatchKeys => (2, 0, 1),
            DictUpdate | SetUpdate => (argument, 1, 0),
            DictMerge => (argument + 3, 1, 0),
            _ => return None,
        };
        let input = |depth| match self.stack.peek(depth)?.location {
            Location::Null => Some(None),
            _ => self.peek(depth, Usage::Escaping).map(Some),
        };
        let inputs = (1..=peeked + popped)
            .rev()
            .map(input)
            .collect::<Option<_>>()?;
        self.stack
            .entries
            .truncate(self.stack.entries.len() - popped as usize);
        let name = if opcode.has_name() {
            Some(self.name(argument)?)
        } else {
            None
        };
        Some(Op::Fallback(Box::new(Fallback {
            instruction: (opcode, if name.is_some() { 0 } else { argument }),
            name,
            inputs,
            peeked: peeked as usize,
            key_function: Default::default(),
            outputs: self.targets(pushed as usize)?.into(),
        })))
    }
}
