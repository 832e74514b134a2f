//! Methods of lists, dicts, sets and deques, and the builtins that a loop runs over.

use rustpython_vm::builtins::{PyDict, PyList, PySet};
use rustpython_vm::{AsObject, Py, PyPayload};

use crate::interpreter::executor::program::op::{Source, Usage};
use crate::interpreter::executor::run::frame::{Frame, OrUnfit, Quick, UNFIT, require};
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::slices::position;
use crate::interpreter::executor::values::value::{Cursor, Value, View};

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
            // These never look at the item, so it need not be quiet.
            (Shortcut::PushBack | Shortcut::PushFront, &[item]) => {
                let arguments = self.take_objects(&[receiver, item]);
                runner.call_native(runner.machine.natives.method(shortcut), arguments, None)?;
            }
            _ => return Err(UNFIT),
        }
        Ok(Value::None)
    }

    pub(super) fn new_cursor(
        &mut self,
        shortcut: Shortcut,
        arguments: &[Source],
    ) -> Quick<Box<Cursor>> {
        let vm = self.runner.vm;
        let int = |source| self.get(source).int(vm).or_unfit();
        let view = |dict, view| self.receiver(dict).map(|dict| Cursor::dict(dict, view));
        Ok(Box::new(match (shortcut, arguments) {
            (Shortcut::Range, &[stop]) => Cursor::range(0, int(stop)?, 1).or_unfit()?,
            (Shortcut::Range, &[start, stop]) => {
                Cursor::range(int(start)?, int(stop)?, 1).or_unfit()?
            }
            (Shortcut::Range, &[start, stop, step]) => {
                Cursor::range(int(start)?, int(stop)?, int(step)?).or_unfit()?
            }
            (Shortcut::Keys, &[dict]) => view(dict, View::Keys)?,
            (Shortcut::Values, &[dict]) => view(dict, View::Values)?,
            (Shortcut::Items, &[dict]) => view(dict, View::Items)?,
            (Shortcut::Reversed, &[list]) => {
                let list = self.get(list).exact::<PyList>(vm).or_unfit()?;
                Cursor::Reversed {
                    list: list.to_owned(),
                    remaining: list.borrow_vec().len(),
                }
            }
            (Shortcut::Enumerate, &[items] | &[items, _]) => {
                let count = arguments.get(1).map_or(Ok(0), |start| int(*start))?;
                require(count < i64::MAX / 2 && self.is_plainly_iterable(items))?;
                Cursor::Enumerate {
                    items: self.take_cursor(items)?,
                    count,
                }
            }
            (Shortcut::Zip, [_, ..]) => {
                require(arguments.iter().all(|part| self.is_plainly_iterable(*part)))?;
                let parts = arguments
                    .iter()
                    .map(|part| self.take_cursor(*part).map(|cursor| *cursor));
                Cursor::Zip(parts.collect::<Result<_, _>>()?)
            }
            _ => return Err(UNFIT),
        }))
    }

    /// Whether `iter` takes it, and neither that nor asking for its length runs Python code.
    pub(super) fn is_plainly_iterable(&self, source: Source) -> bool {
        let (runner, types) = (self.runner, &self.runner.vm.ctx.types);
        let Value::Object(object) = self.get(source) else {
            return self.is_cursor(source);
        };
        let class = object.class();
        let is_known = class.is(types.range_type) || class.is(types.generator_type);
        is_known || runner.is_quiet(self.get(source)) && class.slots().iter.load().is_some()
    }
}
