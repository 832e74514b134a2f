//! Translates calls, generator expressions, and the steps that RustPython runs for us.

use rustpython_vm::PyObjectRef;
use rustpython_vm::builtins::{PyCode, PyTuple};
use rustpython_vm::bytecode::{Opcode, UnpackExArgs};

use super::listing::Step;
use super::pass::Pass;
use super::stack::{Constant, Entry, Home, Role};
use crate::interpreter::executor::program::attributes::Attribute;
use crate::interpreter::executor::program::op::{
    Call, Comprehension, Inherited, Loan, Op, Register, Source, Target, Unary, Usage,
};

impl Pass<'_> {
    /// Puts a register for a method under its receiver, which is on top.
    fn push_method(&mut self) -> Option<Register> {
        let register = self.push_temporary(Role::Method)?;
        self.stack.swap_top(2)?;
        Some(register)
    }

    pub fn load_method(&mut self, name: u32) -> Option<Op> {
        let (attribute, owner) = (self.attribute(name)?, self.peek(1, Usage::Kept)?);
        Some(Op::LoadMethod {
            attribute,
            owner,
            to: self.push_method()?,
        })
    }

    pub fn load_inherited(&mut self, argument: u32) -> Option<Op> {
        let (is_method, names_class) = (argument & 1 != 0, argument & 2 != 0);
        let instance = self.stack.peek(1)?;
        let inputs = self.pop_many(3, Usage::Kept)?.try_into().ok()?;
        let to = if is_method {
            self.stack.entries.push(instance);
            self.push_method()?
        } else {
            self.target()?.register
        };
        let attribute = *self.attribute(argument >> 2)?;
        Some(Op::LoadInherited {
            to,
            inherited: Box::new(Inherited {
                inputs,
                names_class,
                is_method,
                attribute,
            }),
        })
    }

    pub fn call_with_keywords(&mut self, count: u32) -> Option<Op> {
        let Home::Constant(names) = self.stack.entries.pop()?.home else {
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
        if callee.home == Home::Comprehension {
            return self.generate(callee);
        }
        if callee.home == Home::Unpacker {
            let from = self.pop(Usage::Kept)?;
            self.stack.entries.truncate(self.stack.entries.len() - 2);
            return Some(Op::Unary {
                from,
                operator: Unary::StoredItems,
                to: self.target()?,
            });
        }
        let has_first = self.stack.peek(count + 1)?.home != Home::Null;
        let arguments = self.pop_many(count + u32::from(has_first), Usage::Argument)?;
        if !has_first {
            self.stack.entries.pop();
        }
        let call = Call {
            callee: self.pop(Usage::Callee)?,
            arguments: arguments.into(),
            keywords: keywords.into(),
            has_receiver: matches!(callee.home, Home::Temporary(_, Role::Method)),
            may_have_generator: !self.comprehensions.is_empty(),
            constructor: Attribute::new(self.setting.vm.ctx.names.__init__),
        };
        Some(Op::Call {
            call: Box::new(call),
            to: self.target_or_none()?,
        })
    }

    /// Takes in the making of a generator expression's function, if that starts at this step with a
    /// tuple of so many cells, or with its code. Says whether it did.
    pub fn comprehension(&mut self, cells: u32) -> Option<bool> {
        use Opcode::{LoadConst, MakeFunction, SetFunctionAttribute};
        let expected: &[_] = match cells {
            0 => &[MakeFunction],
            _ => &[LoadConst, MakeFunction, SetFunctionAttribute],
        };
        let is_next = |(skipped, opcode): (_, &Opcode)| {
            self.upcoming(skipped)
                .is_some_and(|it| it.opcode == *opcode)
        };
        if !expected.iter().enumerate().all(is_next) {
            return Some(false);
        }
        let load = self.listing.steps[self.current + usize::from(cells > 0)];
        let code = self
            .constant(Constant::Listed(load.argument))?
            .downcast::<PyCode>()
            .ok()?;
        if code.obj_name.as_str() != "<genexpr>" {
            return Some(false);
        }
        (code.freevars.len() == cells as usize).then_some(())?;
        (self.setting.translate_inner)(&code).then_some(())?;
        let captured = self.pop_many(cells, Usage::Kept)?;
        let capture = |source: Source| {
            let variable = self.variable(source.0.into())?;
            Some((variable, self.listing.dissolved.contains(&variable.into())))
        };
        let cells = captured.into_iter().map(capture).collect::<Option<_>>()?;
        self.comprehensions.insert(self.current, (code, cells));
        self.push(Home::Comprehension);
        self.next += expected.len();
        Some(true)
    }

    fn generate(&mut self, function: Entry) -> Option<Op> {
        let (code, cells) = self.comprehensions.get(&function.origin)?.clone();
        let items = self.pop(Usage::Iterated)?;
        (self.stack.entries.pop()?.home == Home::Comprehension).then_some(())?;
        let comprehension = Box::new(Comprehension {
            code,
            cells: cells.into(),
            items,
        });
        Some(Op::Generate {
            comprehension,
            to: self.target()?,
        })
    }

    /// Where so many results go, from the top of the stack down.
    pub fn targets(&mut self, count: usize) -> Option<Vec<Target>> {
        let mut targets: Vec<_> = (0..count).map_while(|_| self.stored_target()).collect();
        let pushed: Vec<_> = (targets.len()..count)
            .map(|_| self.pushed_target())
            .collect::<Option<_>>()?;
        targets.extend(pushed.into_iter().rev());
        Some(targets)
    }

    pub fn loan(
        &mut self,
        Step {
            opcode, argument, ..
        }: Step,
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
        let input = |depth| match self.stack.peek(depth)?.home {
            Home::Null => Some(None),
            _ => self.peek(depth, Usage::Kept).map(Some),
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
        Some(Op::Lend(Box::new(Loan {
            instruction: (opcode, if name.is_some() { 0 } else { argument }),
            name,
            inputs,
            peeked: peeked as usize,
            made: Default::default(),
            outputs: self.targets(pushed as usize)?.into(),
        })))
    }
}
