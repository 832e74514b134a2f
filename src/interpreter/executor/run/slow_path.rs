//! The slow path: does each operation as RustPython's instruction would, on real objects.

use rustpython_vm::builtins::{PySlice, PyStr};
use rustpython_vm::bytecode::{Opcode, SpecialMethod};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyResult, TryFromObject, VirtualMachine};

use super::frame::Frame;
use crate::interpreter::executor::classes::CacheSafe;
use crate::interpreter::executor::program::op::{Comparison, Op, Source, TestTarget, Unary};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::sizes::operators::forget_iterated;

impl Frame<'_> {
    /// The proof that the operation's slow path needs no real frame, and no write-back of the
    /// globals.
    pub fn cache_safe_operation(&self, op: &Op) -> Option<CacheSafe> {
        let all = |sources: &[Source]| {
            CacheSafe::all(sources.iter().filter_map(|source| match self.get(*source) {
                Value::Object(object) => Some(self.runner.cache_safe(object)),
                Value::Cursor(_) => Some(None),
                // An unboxed value is a number, a string, a bool or `None`.
                _ => None,
            }))
        };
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
            } => None,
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
            Op::Call { call, .. } if self.is_native(call.callee) => all(&call.arguments),
            _ => None,
        }
    }

    /// Does the operation at `position`, and gives the next. `vm` must come from a write-back.
    pub fn slow_path(&mut self, vm: &VirtualMachine) -> PyResult<usize> {
        forget_iterated();
        let jump = self.slow_test(&self.body.ops[self.position], vm)?;
        // A single native call can take much time or memory.
        self.runner.checkpoint()?;
        Ok(match jump {
            Some((target, answer)) => self.finish_test(target, answer, self.position),
            None => self.position + 1,
        })
    }

    /// Gives a test's answer and its target. Any other operation goes on to [`Self::slow_action`].
    fn slow_test(&mut self, op: &Op, vm: &VirtualMachine) -> PyResult<Option<(TestTarget, bool)>> {
        let (target, answer) = match *op {
            Op::JumpIfCompared {
                ref comparison,
                when,
                label,
            } => (
                TestTarget::Jump { when, label },
                self.rich_compare(comparison, vm)?.try_to_bool(vm)?,
            ),
            Op::Compare {
                to,
                ref comparison,
                is_coerced: true,
            } => (
                TestTarget::Store {
                    to,
                    is_negated: false,
                },
                self.rich_compare(comparison, vm)?.try_to_bool(vm)?,
            ),
            Op::Truth { from, target } => (target, self.take_object(from).try_to_bool(vm)?),
            Op::Contains {
                item,
                container,
                target,
            } => {
                let operands = (self.take_object(item), self.take_object(container));
                (target, vm._contains(&operands.1, &operands.0)?)
            }
            Op::Matches {
                raised,
                class,
                target,
            } => {
                let inputs = vec![
                    Some(self.peek_object(raised)),
                    Some(self.take_object(class)),
                ];
                let answer =
                    self.runner
                        .run_instruction((Opcode::CheckExcMatch, 0), None, inputs, 1)?;
                (target, answer.is(&vm.ctx.true_value))
            }
            _ => return self.slow_action(op, vm).map(|()| None),
        };
        Ok(Some((target, answer)))
    }

    fn slow_action(&mut self, op: &Op, vm: &VirtualMachine) -> PyResult<()> {
        match *op {
            Op::RequireBound(register) | Op::LoadCell { cell: register, .. } => {
                return Err(self.unbound(register, vm));
            }
            Op::LoadGlobal { to, ref global } => self.slow_load_global(to, global, vm)?,
            Op::Add(ref binary)
            | Op::Subtract(ref binary)
            | Op::Multiply(ref binary)
            | Op::Divide(ref binary)
            | Op::FloorDivide(ref binary)
            | Op::Remainder(ref binary)
            | Op::OtherBinary(ref binary) => self.slow_binary(binary, vm)?,
            Op::Unary { to, from, operator } => self.slow_unary(to, from, operator, vm)?,
            Op::Compare {
                to, ref comparison, ..
            } => {
                let answer = self.rich_compare(comparison, vm)?;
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
            Op::LoadSuper { to, ref lookup } => self.slow_load_super(to, lookup, vm)?,
            Op::LoadSpecial { to, owner, method } => {
                let bound = self.special_method(owner, method, vm)?;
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
                let items =
                    self.runner
                        .run_instruction(instruction, None, inputs, targets.len())?;
                self.store_results(items, targets);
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
            Op::Call { to, ref call } => self.slow_call(to, call, vm)?,
            Op::CatchResult { to, raised } => {
                let raised = self.take_exception(raised, vm)?;
                if !raised.fast_isinstance(vm.ctx.exceptions.stop_iteration) {
                    return Err(raised);
                }
                self.set_object(to, vm.unwrap_or_none(raised.get_arg(0)));
            }
            Op::Raise { raised, cause } => return Err(self.raise(raised, cause, vm)?),
            Op::Reraise(raised) => return Err(self.take_exception(raised, vm)?),
            Op::ExitWithError { to, exit } => {
                let answer = self.exit_with_error(exit, vm)?;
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
                    .state
                    .globals
                    .builtins
                    .get_item(vm.ctx.names.__build_class__, vm)?;
                self.set(to, Value::Object(builder));
            }
            Op::Fallback(ref fallback) => self.run_fallback(fallback)?,
            _ => unreachable!("the quick path of any other operation always fits"),
        }
        Ok(())
    }

    fn rich_compare(&mut self, comparison: &Comparison, vm: &VirtualMachine) -> PyResult {
        let operands = (
            self.take_object(comparison.left),
            self.take_object(comparison.right),
        );
        operands
            .0
            .as_object()
            .rich_compare(&operands.1, comparison.operator, vm)
    }

    fn take_slice(&mut self, start: Source, stop: Source) -> PyObjectRef {
        let slice = PySlice {
            start: Some(self.take_object(start)),
            stop: self.take_object(stop),
            step: None,
        };
        slice.into_ref(self.runner.vm.ctx()).into()
    }

    fn special_method(&mut self, owner: Source, method: u32, vm: &VirtualMachine) -> PyResult {
        let owner = self.take_object(owner);
        let name = match SpecialMethod::try_from(method) {
            Ok(SpecialMethod::Enter) => vm.ctx.names.__enter__,
            _ => vm.ctx.names.__exit__,
        };
        match owner.class().get_attr(name) {
            Some(method) => vm.call_if_get_descriptor(&method, owner),
            // RustPython's instruction raises the right `TypeError`.
            None => self.runner.run_instruction(
                (Opcode::LoadSpecial, method),
                None,
                vec![Some(owner)],
                0,
            ),
        }
    }
}
