//! Methods of lists, dicts, sets and deques.

use rustpython_vm::builtins::{PyList, PySet};
use rustpython_vm::{Py, PyPayload, PyResult};

use crate::interpreter::executor::program::op::{Source, Usage};
use crate::interpreter::executor::run::calls::call_native;
use crate::interpreter::executor::run::frame::{FastResult, Frame, OrSlowPath, SLOW_PATH, require};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::slices::position;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    /// A native method's receiver, which may be of a subclass. Bails out on the dict of globals.
    #[inline(always)]
    pub(super) fn receiver<T: PyPayload>(&self, source: Source) -> FastResult<&Py<T>> {
        let object = self
            .get(source)
            .object()
            .filter(|it| !self.runner.is_globals(it));
        object.and_then(|it| it.downcast_ref()).or_slow_path()
    }

    /// Whether an argument is an iterator or a generator that has no Python object.
    #[inline(always)]
    pub(super) fn is_cursor(&self, source: Source) -> bool {
        matches!(self.get(source), Value::Cursor(_))
    }

    #[inline(always)]
    pub(super) fn container_method(
        &mut self,
        builtin: KnownBuiltin,
        receiver: Source,
        arguments: &[Source],
        usage: Usage,
    ) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        require(!arguments.iter().any(|argument| self.is_cursor(*argument)))?;
        match (builtin, arguments) {
            (KnownBuiltin::Append, &[item]) => {
                let item = self.take_object(item);
                self.receiver::<PyList>(receiver)?
                    .borrow_vec_mut()
                    .push(item);
            }
            (KnownBuiltin::Extend, &[more]) => {
                runner
                    .extend_list(self.receiver(receiver)?, self.get(more))
                    .or_slow_path()?;
                runner.checkpoint()?;
            }
            (KnownBuiltin::Pop, [] | [_]) => {
                let index = arguments
                    .first()
                    .map_or(Some(-1), |index| self.get(*index).int(vm))
                    .or_slow_path()?;
                let mut items = self.receiver::<PyList>(receiver)?.borrow_vec_mut();
                let index = position(index, items.len());
                require(index < items.len())?;
                return Ok(runner.owned_value(items.remove(index), usage));
            }
            (KnownBuiltin::Get, &[key] | &[key, _]) => {
                return Ok(
                    match runner.look_up(self.receiver(receiver)?, self.get(key))? {
                        Some(value) => runner.owned_value(value, usage),
                        None => arguments
                            .get(1)
                            .map_or(Value::None, |default| self.take(*default)),
                    },
                );
            }
            (KnownBuiltin::SetDefault, &[key, default]) => {
                if let Some(value) = runner.look_up(self.receiver(receiver)?, self.get(key))? {
                    return Ok(runner.owned_value(value, usage));
                }
                let (key, default) = (self.take_object(key), self.take_object(default));
                runner.set_in_dict(self.receiver(receiver)?, &key, default.clone())?;
                return Ok(runner.owned_value(default, usage));
            }
            (KnownBuiltin::Add, &[item]) => {
                let check = |object| runner.cache_safe_key(object).or_slow_path();
                let proof = self.get(item).object().map(check).transpose()?;
                let item = self.take_object(item);
                let vm = runner.write_back_unless(proof.or_else(|| runner.cache_safe_key(&item)));
                self.receiver::<PySet>(receiver)?.add(item, vm)?;
            }
            (KnownBuiltin::PopFront, []) => {
                let item = self.deque_method(builtin, &[receiver])?;
                return Ok(runner.owned_value(item, usage));
            }
            (KnownBuiltin::PushBack | KnownBuiltin::PushFront, &[item]) => {
                self.deque_method(builtin, &[receiver, item])?;
            }
            _ => return Err(SLOW_PATH),
        }
        Ok(Value::None)
    }

    /// These methods never look at an item, so only the deque itself need be cache-safe.
    #[inline]
    fn deque_method(&mut self, builtin: KnownBuiltin, arguments: &[Source]) -> PyResult {
        let (runner, arguments) = (self.runner, self.take_objects(arguments));
        let vm = runner.write_back_unless(runner.cache_safe(&arguments[0]));
        call_native(runner.state.registry.method(builtin), arguments, None, vm)
    }
}
