//! Fast paths for subscripts and slices, and for the keys of dicts and sets.

use std::mem;

use rustpython_vm::builtins::{PyDict, PyList, PySet, PySlice, PyStr, PyTuple};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::frame::{FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::op::{Source, Target, Usage};
use crate::interpreter::executor::restricted_vm::Downcast;
use crate::interpreter::executor::values::slices::{Bounds, position};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(never)]
    pub fn load_item(&mut self, to: Target, container: Source, key: Source) -> FastResult {
        let (runner, vm) = (self.runner, self.runner.vm);
        let (items, index) = (self.get(container), self.get(key));
        let item = match (items.exact::<PyList>(vm), index) {
            (Some(list), Value::Int(index)) => {
                let items = list.borrow_vec();
                runner.borrowed_value(
                    items.get(position(*index, items.len())).or_slow_path()?,
                    to.usage,
                )
            }
            _ => runner.item(items, index, to.usage)?,
        };
        self.release(container);
        self.release(key);
        self.set(to.register, item);
        Ok(())
    }

    /// `grid[y][x]` on lists, without touching the row's reference count. The row's register stays
    /// empty. `None` if it does not apply, and then nothing has changed.
    #[inline(never)]
    pub fn load_from_grid(&mut self, to: Target, [grid, y, row, x]: [Source; 4]) -> Option<()> {
        let (runner, vm) = (self.runner, self.runner.vm);
        (x != row && self.temporary(row).is_some()).then_some(())?;
        let item = {
            let (y, x) = (self.get(y).int(vm)?, self.get(x).int(vm)?);
            let rows = self.get(grid).exact::<PyList>(vm)?.borrow_vec();
            let row = rows
                .get(position(y, rows.len()))?
                .exact::<PyList>(vm)?
                .borrow_vec();
            runner.borrowed_value(row.get(position(x, row.len()))?, to.usage)
        };
        // If this is the last reference to the grid, freeing it could run code between the two
        // subscripts.
        let is_last = |grid: &mut Value| grid.object().is_some_and(|it| it.strong_count() == 1);
        (!self.temporary(grid).is_some_and(is_last)).then_some(())?;
        [grid, y, x]
            .into_iter()
            .for_each(|source| self.release(source));
        self.set(to.register, item);
        Some(())
    }

    #[inline(never)]
    pub fn store_item(&mut self, container: Source, key: Source, from: Source) -> FastResult {
        let (runner, vm) = (self.runner, self.runner.vm);
        let object = self.get(container).object().or_slow_path()?;
        if object.class().is(vm.ctx().types.list_type) {
            let index = self.get(key).int(vm).or_slow_path()?;
            let item = self.take_object(from);
            let list = self.get(container).exact::<PyList>(vm).or_slow_path()?;
            let mut items = list.borrow_vec_mut();
            let length = items.len();
            // Freeing the old item may run code, so it waits until the list is unlocked.
            let old = match items.get_mut(position(index, length)) {
                Some(slot) => Ok(mem::replace(slot, item)),
                None => Err(item),
            };
            drop(items);
            if let Err(item) = old {
                // RustPython raises the `IndexError`.
                let (list, index) = (list.as_object(), self.get(key).to_object(vm));
                list.set_item(&*index, item, runner.write_back())?;
            }
        } else {
            let is_dict = object.class().is(vm.ctx().types.dict_type)
                || runner.class_info(object).writes_as_dict;
            require(is_dict && !runner.is_globals(object))?;
            let (name, item) = (self.take_object(key), self.take_object(from));
            let dict = self
                .get(container)
                .object()
                .and_then(|it| it.downcast_ref::<PyDict>())
                .or_slow_path()?;
            runner.set_in_dict(dict, &name, item)?;
        }
        self.release(container);
        self.release(key);
        Ok(())
    }

    pub fn load_slice(
        &mut self,
        to: Target,
        container: Source,
        start: Source,
        stop: Source,
    ) -> FastResult {
        let bounds = Bounds::new(self.get(start), self.get(stop), self.runner.vm).or_slow_path()?;
        let part = self.runner.slice_of(self.get(container), bounds)?;
        [container, start, stop]
            .into_iter()
            .for_each(|source| self.release(source));
        self.set(to.register, part);
        Ok(())
    }
}

impl Runner<'_> {
    #[inline(never)]
    fn item(self, container: &Value, key: &Value, usage: Usage) -> FastResult<Value> {
        let vm = self.vm;
        if let Some(dict) = container
            .exact::<PyDict>(vm)
            .filter(|it| !self.is_globals(it.as_object()))
        {
            return Ok(self.owned_value(self.look_up(dict, key)?.or_slow_path()?, usage));
        }
        if let Some(item) = key
            .int(vm)
            .and_then(|index| self.item_at(container, index, usage))
        {
            return Ok(item);
        }
        if let Some(slice) = key.exact::<PySlice>(vm) {
            return self.slice_of(container, Bounds::of(slice, vm).or_slow_path()?);
        }
        let dict = container
            .object()
            .and_then(|it| self.readable_dict(it))
            .or_slow_path()?;
        Ok(self.owned_value(self.look_up(dict, key)?.or_slow_path()?, usage))
    }

    #[inline(always)]
    fn item_at(self, sequence: &Value, index: i64, usage: Usage) -> Option<Value> {
        let vm = self.vm;
        let item = |items: &[PyObjectRef]| {
            Some(self.borrowed_value(items.get(position(index, items.len()))?, usage))
        };
        match sequence {
            _ if let Some(text) = sequence.exact::<PyStr>(vm) => {
                let bytes = text.kind().is_ascii().then(|| text.as_bytes())?;
                let byte = bytes.get(position(index, bytes.len()))?;
                Some(Value::Object(vm.ctx().latin1_char(*byte).into()))
            }
            _ if let Some(tuple) = sequence.exact::<PyTuple>(vm) => item(tuple.as_slice()),
            _ if let Some(list) = sequence.exact::<PyList>(vm) => item(&list.borrow_vec()),
            // A sequence with no mapping slot, such as a deque.
            Value::Object(object)
                if let Some(proof) = self.class_info(object).cache_safe
                    && object.class().slots().as_mapping.subscript.load().is_none() =>
            {
                let item = object
                    .sequence_unchecked()
                    .get_item(index.try_into().ok()?, vm.for_cache_safe(proof));
                Some(self.owned_value(item.ok()?, usage))
            }
            Value::Builder(text) => {
                let at = position(index, text.characters());
                Some(Value::Object(text.part(at..at.checked_add(1)?, vm)?.into()))
            }
            _ => None,
        }
    }

    fn slice_of(self, sequence: &Value, bounds: Bounds) -> FastResult<Value> {
        let part = match sequence {
            Value::Builder(text) => match bounds.within(text.characters()) {
                whole if whole.len() == text.characters() => None,
                range => text.part(range, self.vm).map(Into::into),
            },
            _ => sequence
                .object()
                .and_then(|it| bounds.slice_of(it, self.vm)),
        };
        let part = part.or_slow_path()?;
        self.checkpoint()?;
        Ok(Value::Object(part))
    }

    /// The object as a dict, if a key that is present is found as in a plain dict.
    #[inline]
    pub fn readable_dict(self, object: &PyObject) -> Option<&Py<PyDict>> {
        let is_plain = object.class().is(self.vm.ctx().types.dict_type)
            || self.class_info(object).reads_as_dict;
        (is_plain && !self.is_globals(object)).then(|| object.downcast_ref())?
    }

    /// After a miss the slow path may look again, so this bails out on a key whose `__hash__` could
    /// count the lookups.
    #[inline]
    pub fn look_up(self, dict: &Py<PyDict>, key: &Value) -> FastResult<Option<PyObjectRef>> {
        let vm = self.vm;
        match key {
            Value::Int(int @ 0..) => Ok(vm.get_by_int(dict, *int as usize)?),
            _ if let Some(text) = key.exact::<PyStr>(vm) => Ok(vm.get_by_str(dict, text)?),
            _ => self.with_key(key, |key, vm| dict.inner_getitem_opt(key, vm)),
        }
    }

    /// Calls `look` with the key as an object, if the key is cache-safe.
    #[inline]
    pub fn with_key<T>(
        self,
        key: &Value,
        look: impl FnOnce(&PyObject, &VirtualMachine) -> PyResult<T>,
    ) -> FastResult<T> {
        let key = match key {
            Value::Object(key) => key,
            Value::Int(_) | Value::None | Value::True | Value::False => &key.to_object(self.vm),
            _ => return Err(SLOW_PATH),
        };
        let proof = self.cache_safe_key(key).or_slow_path()?;
        Ok(look(key, self.vm.for_cache_safe(proof))?)
    }

    #[inline(always)]
    pub fn set_in_dict(
        self,
        dict: &Py<PyDict>,
        key: &PyObject,
        value: PyObjectRef,
    ) -> PyResult<()> {
        dict.inner_setitem(key, value, self.write_back_for_key(key))
    }

    #[inline(always)]
    pub fn add_to_set(self, set: &Py<PySet>, item: PyObjectRef) -> PyResult<()> {
        let vm = self.write_back_for_key(&item);
        set.add(item, vm)
    }
}
