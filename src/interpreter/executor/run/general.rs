//! Does each operation as RustPython's instruction would.

use rustpython_vm::builtins::{PySlice, PyStr};
use rustpython_vm::bytecode::{Opcode, SpecialMethod};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyResult, TryFromObject};

use super::frame::Frame;
use crate::interpreter::executor::program::op::{Comparison, Op, Source, Unary, Verdict};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::sizes::operators::forget_iterated;

impl Frame<'_> {
    /// Whether the general way needs no real frame, and nothing published.
    pub fn is_quiet(&self, op: &Op) -> bool {
        let all = |sources: &[Source]| sources.iter().all(|it| self.runner.is_quiet(self.get(*it)));
        match op {
            Op::Add(binary)
            | Op::Subtract(binary)
            | Op::Multiply(binary)
            | Op::Divide(binary)
            | Op::FloorDivide(binary)
            | Op::Remainder(binary)
            | Op::OtherBinary(binary) => all(&[binary.left, binary.right]),
            Op::Compare { comparison, .. } | Op::JumpIfCompared { comparison, .. } => {
                all(&[comparison.left, comparison.right])
            }
            Op::Unary {
                operator: Unary::Delegate,
                ..
            } => false,
            Op::Unary { from, .. }
            | Op::Truth { from, .. }
            | Op::Format { from, .. }
            | Op::Extend { from, .. } => all(&[*from]),
            Op::Contains {
                container,
                item: key,
                ..
            }
            | Op::LoadItem { container, key, .. }
            | Op::StoreItem { container, key, .. }
            | Op::DeleteItem { container, key } => all(&[*container, *key]),
            Op::LoadSlice {
                container,
                start,
                stop,
                ..
            } => all(&[*container, *start, *stop]),
            Op::StoreSlice {
                container,
                start,
                stop,
                from,
            } => all(&[*container, *start, *stop, *from]),
            Op::Call { call, .. } => self.is_native(call.callee) && all(&call.arguments),
            _ => false,
        }
    }

    /// Does the operation at `position`, and gives the next.
    pub fn general(&mut self) -> PyResult<usize> {
        self.runner.machine.fields.flush(self.runner.vm);
        forget_iterated();
        let jump = self.operate(&self.body.ops[self.position])?;
        // One native call can take much time or memory.
        self.runner.checkpoint()?;
        Ok(match jump {
            Some((verdict, answer)) => self.conclude(verdict, answer, self.position),
            None => self.position + 1,
        })
    }

    fn operate(&mut self, op: &Op) -> PyResult<Option<(Verdict, bool)>> {
        let vm = self.runner.vm;
        let (verdict, answer) = match *op {
            Op::JumpIfCompared {
                ref comparison,
                when,
                label,
            } => (
                Verdict::Jump { when, label },
                self.rich_compare(comparison)?.try_to_bool(vm)?,
            ),
            Op::Compare {
                to,
                ref comparison,
                is_coerced: true,
            } => (
                Verdict::Store {
                    to,
                    is_negated: false,
                },
                self.rich_compare(comparison)?.try_to_bool(vm)?,
            ),
            Op::Truth { from, verdict } => (verdict, self.take_object(from).try_to_bool(vm)?),
            Op::Contains {
                item,
                container,
                verdict,
            } => {
                let operands = (self.take_object(item), self.take_object(container));
                (verdict, vm._contains(&operands.1, &operands.0)?)
            }
            Op::Matches {
                raised,
                class,
                verdict,
            } => {
                let inputs = vec![
                    Some(self.peek_object(raised)),
                    Some(self.take_object(class)),
                ];
                let answer = self
                    .runner
                    .lend((Opcode::CheckExcMatch, 0), None, inputs, 1)?;
                (verdict, answer.is(&vm.ctx.true_value))
            }
            _ => return self.act(op).map(|()| None),
        };
        Ok(Some((verdict, answer)))
    }

    fn act(&mut self, op: &Op) -> PyResult<()> {
        let vm = self.runner.vm;
        match *op {
            Op::RequireBound(register) | Op::LoadCell { cell: register, .. } => {
                return Err(self.unbound(register));
            }
            Op::LoadGlobal { to, ref global } => self.find_global(to, global)?,
            Op::Add(ref binary)
            | Op::Subtract(ref binary)
            | Op::Multiply(ref binary)
            | Op::Divide(ref binary)
            | Op::FloorDivide(ref binary)
            | Op::Remainder(ref binary)
            | Op::OtherBinary(ref binary) => self.any_binary(binary)?,
            Op::Unary { to, from, operator } => self.any_unary(to, from, operator)?,
            Op::Compare {
                to, ref comparison, ..
            } => {
                let answer = self.rich_compare(comparison)?;
                self.set_object(to, answer);
            }
            Op::LoadItem { to, container, key } => {
                let operands = (self.take_object(container), self.take_object(key));
                let item = operands.0.get_item(&*operands.1, vm)?;
                drop(operands);
                self.put_object(to, item);
            }
            Op::StoreItem {
                container,
                key,
                from,
            } => {
                let (container, key) = (self.take_object(container), self.take_object(key));
                container.set_item(&*key, self.take_object(from), vm)?;
            }
            Op::DeleteItem { container, key } => self
                .take_object(container)
                .del_item(&*self.take_object(key), vm)?,
            Op::LoadSlice {
                to,
                container,
                start,
                stop,
            } => {
                let part = self
                    .take_object(container)
                    .get_item(&*self.take_slice(start, stop), vm)?;
                self.put_object(to, part);
            }
            Op::StoreSlice {
                container,
                start,
                stop,
                from,
            } => {
                let slice = self.take_slice(start, stop);
                self.take_object(container)
                    .set_item(&*slice, self.take_object(from), vm)?;
            }
            Op::LoadAttribute {
                to,
                owner,
                ref attribute,
            } => {
                let value = self.take_object(owner).get_attr(attribute.name, vm)?;
                self.put_object(to, value);
            }
            Op::LoadMethod {
                to,
                owner,
                ref attribute,
            } => {
                let value = self.take_object(owner).get_attr(attribute.name, vm)?;
                self.set_object(to, value);
            }
            Op::StoreAttribute {
                owner,
                from,
                ref attribute,
            } => {
                self.take_object(owner)
                    .set_attr(attribute.name, self.take_object(from), vm)?;
            }
            Op::LoadInherited { to, ref inherited } => self.any_inherited(to, inherited)?,
            Op::LoadSpecial { to, owner, method } => {
                let bound = self.special_method(owner, method)?;
                self.set_object(to, bound);
            }
            Op::Extend { list, from } => {
                let inputs = vec![
                    Some(self.peek_object(list.into())),
                    Some(self.take_object(from)),
                ];
                self.runner.extend(inputs)?;
            }
            Op::Unpack { from, ref targets } => {
                let inputs = vec![Some(self.take_object(from))];
                let instruction = (Opcode::UnpackSequence, targets.len() as u32);
                let items = self.runner.lend(instruction, None, inputs, targets.len())?;
                self.deliver(items, targets);
            }
            Op::Format {
                to,
                from,
                ref specification,
            } => {
                let specification = match specification {
                    Some(specification) => self
                        .take_object(specification.0)
                        .try_downcast::<PyStr>(vm)?,
                    None => vm.ctx.empty_str.to_owned(),
                };
                let text = vm.format(&self.take_object(from), specification)?;
                self.put_object(to, text.into());
            }
            Op::Call { to, ref call } => self.any_call(to, call)?,
            Op::CatchResult { to, raised } => {
                let raised = self.take_exception(raised)?;
                if !raised.fast_isinstance(vm.ctx.exceptions.stop_iteration) {
                    return Err(raised);
                }
                self.set_object(to, vm.unwrap_or_none(raised.get_arg(0)));
            }
            Op::Raise { raised, cause } => return Err(self.raise(raised, cause)?),
            Op::Reraise(raised) => return Err(self.take_exception(raised)?),
            Op::ExitWithError { to, exit } => {
                let answer = self.exit_with_error(exit)?;
                self.set_object(to, answer);
            }
            Op::Import {
                to,
                level,
                members,
                module,
            } => {
                let level = usize::try_from_object(vm, self.take_object(level))?;
                let module = vm.import_from(module, self.take_object(members), level)?;
                self.set_object(to, module);
            }
            Op::LoadClassBuilder(to) => {
                let builder = self
                    .runner
                    .machine
                    .globals
                    .builtins
                    .get_item(vm.ctx.names.__build_class__, vm)?;
                self.set(to, Value::Object(builder));
            }
            Op::Lend(ref loan) => self.lend(loan)?,
            _ => unreachable!("the quick path of any other operation always fits"),
        }
        Ok(())
    }

    fn rich_compare(&mut self, comparison: &Comparison) -> PyResult {
        let operands = (
            self.take_object(comparison.left),
            self.take_object(comparison.right),
        );
        operands
            .0
            .as_object()
            .rich_compare(&operands.1, comparison.operator, self.runner.vm)
    }

    fn take_slice(&mut self, start: Source, stop: Source) -> PyObjectRef {
        let slice = PySlice {
            start: Some(self.take_object(start)),
            stop: self.take_object(stop),
            step: None,
        };
        slice.into_pyobject(self.runner.vm)
    }

    fn special_method(&mut self, owner: Source, method: u32) -> PyResult {
        let (owner, vm) = (self.take_object(owner), self.runner.vm);
        let name = match SpecialMethod::try_from(method) {
            Ok(SpecialMethod::Enter) => vm.ctx.names.__enter__,
            _ => vm.ctx.names.__exit__,
        };
        match owner.class().get_attr(name) {
            Some(method) => vm.call_if_get_descriptor(&method, owner),
            // This raises.
            None => self
                .runner
                .lend((Opcode::LoadSpecial, method), None, vec![Some(owner)], 0),
        }
    }
}
