//! Methods of lists, dicts, sets and deques.

use rustpython_vm::builtins::{PyDict, PyList, PySet};
use rustpython_vm::{Py, PyPayload};

use crate::interpreter::executor::program::op::{Source, Usage};
use crate::interpreter::executor::run::frame::{Frame, OrUnfit, Quick, UNFIT, require};
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::slices::position;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    /// The receiver of a native method, which may be of a subclass.
    #[inline(always)]
    pub(super) fn receiver<T: PyPayload>(&self, source: Source) -> Quick<&Py<T>> {
        let object = self
            .get(source)
            .object()
            .filter(|it| !self.runner.is_globals(it));
        object.and_then(|it| it.downcast_ref()).or_unfit()
    }

    /// Whether an argument is a generator that has no object.
    #[inline(always)]
    pub(super) fn is_cursor(&self, source: Source) -> bool {
        matches!(self.get(source), Value::Cursor(_))
    }

    #[inline(always)]
    pub(super) fn container_method(
        &mut self,
        shortcut: Shortcut,
        receiver: Source,
        arguments: &[Source],
        usage: Usage,
    ) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        require(!arguments.iter().any(|argument| self.is_cursor(*argument)))?;
        match (shortcut, arguments) {
            (Shortcut::Append, &[item]) => {
                let item = self.take_object(item);
                self.receiver::<PyList>(receiver)?
                    .borrow_vec_mut()
                    .push(item);
            }
            (Shortcut::Extend, &[more]) => {
                runner
                    .extend_list(self.receiver(receiver)?, self.get(more))
                    .or_unfit()?;
                runner.checkpoint()?;
            }
            (Shortcut::Pop, [] | [_]) => {
                let index = arguments
                    .first()
                    .map_or(Some(-1), |index| self.get(*index).int(vm))
                    .or_unfit()?;
                let mut items = self.receiver::<PyList>(receiver)?.borrow_vec_mut();
                let index = position(index, items.len());
                require(index < items.len())?;
                return Ok(runner.adopt(items.remove(index), usage));
            }
            (Shortcut::Get, &[key] | &[key, _]) => {
                return Ok(
                    match runner.look_up(self.receiver(receiver)?, self.get(key))? {
                        Some(value) => runner.adopt(value, usage),
                        None => arguments
                            .get(1)
                            .map_or(Value::None, |default| self.take(*default)),
                    },
                );
            }
            (Shortcut::SetDefault, &[key, default]) => {
                if let Some(value) = runner.look_up(self.receiver(receiver)?, self.get(key))? {
                    return Ok(runner.adopt(value, usage));
                }
                let (key, default) = (self.take_object(key), self.take_object(default));
                self.receiver::<PyDict>(receiver)?
                    .inner_setitem(&*key, default.clone(), vm)?;
                return Ok(runner.adopt(default, usage));
            }
            (Shortcut::Add, &[item]) => {
                require(
                    self.get(item)
                        .object()
                        .is_none_or(|it| runner.is_plain_key(it, 2)),
                )?;
                let item = self.take_object(item);
                self.receiver::<PySet>(receiver)?.add(item, vm)?;
            }
            (Shortcut::PopFront, []) => {
                let arguments = self.take_objects(&[receiver]);
                let item =
                    runner.call_native(runner.machine.natives.method(shortcut), arguments, None)?;
                return Ok(runner.adopt(item, usage));
            }
            // These never look at the item, so it need not be quiet.
            (Shortcut::PushBack | Shortcut::PushFront, &[item]) => {
                let arguments = self.take_objects(&[receiver, item]);
                runner.call_native(runner.machine.natives.method(shortcut), arguments, None)?;
            }
            _ => return Err(UNFIT),
        }
        Ok(Value::None)
    }
}
