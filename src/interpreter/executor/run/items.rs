//! Subscripts.

use std::mem;

use rustpython_vm::builtins::{PyDict, PyList, PySlice, PyStr, PyTuple};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult};

use super::frame::{Frame, OrUnfit, Quick, Runner, UNFIT, require};
use crate::interpreter::executor::program::op::{Source, Target, Usage};
use crate::interpreter::executor::values::slices::{Bounds, position};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(never)]
    pub fn load_item(&mut self, to: Target, container: Source, key: Source) -> Quick {
        let (runner, vm) = (self.runner, self.runner.vm);
        let (items, index) = (self.get(container), self.get(key));
        let item = match (items.exact::<PyList>(vm), index) {
            (Some(list), Value::Int(index)) => {
                let items = list.borrow_vec();
                runner.read(
                    items.get(position(*index, items.len())).or_unfit()?,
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

    /// `grid[y][x]` on lists, with no reference counted to the row, whose register stays empty.
    #[inline(never)]
    pub fn load_from_grid(&mut self, to: Target, [grid, y, row, x]: [Source; 4]) -> Option<()> {
        let (runner, vm) = (self.runner, self.runner.vm);
        (x != row && self.temporary(row).is_some()).then_some(())?;
        let item = {
            let (y, x) = (self.get(y).int(vm)?, self.get(x).int(vm)?);
            let rows = self.get(grid).exact::<PyList>(vm)?.borrow_vec();
            let row = rows
                .get(position(y, rows.len()))?
                .downcast_ref_if_exact::<PyList>(vm)?
                .borrow_vec();
            runner.read(row.get(position(x, row.len()))?, to.usage)
        };
        // Freeing a grid that nothing else holds could run code before the second subscript.
        let is_last = |grid: &mut Value| grid.object().is_some_and(|it| it.strong_count() == 1);
        (!self.temporary(grid).is_some_and(is_last)).then_some(())?;
        [grid, y, x]
            .into_iter()
            .for_each(|source| self.release(source));
        self.set(to.register, item);
        Some(())
    }

    #[inline(never)]
    pub fn store_item(&mut self, container: Source, key: Source, from: Source) -> Quick {
        let (runner, vm) = (self.runner, self.runner.vm);
        let object = self.get(container).object().or_unfit()?;
        if object.class().is(vm.ctx.types.list_type) {
            let index = self.get(key).int(vm).or_unfit()?;
            let item = self.take_object(from);
            let list = self.get(container).exact::<PyList>(vm).or_unfit()?;
            let mut items = list.borrow_vec_mut();
            let length = items.len();
            // The old item is freed once the list is unlocked.
            let old = match items.get_mut(position(index, length)) {
                Some(slot) => Ok(mem::replace(slot, item)),
                None => Err(item),
            };
            drop(items);
            if let Err(item) = old {
                list.as_object()
                    .set_item(&*self.get(key).to_object(vm), item, vm)?;
            }
        } else {
            let is_dict =
                object.class().is(vm.ctx.types.dict_type) || runner.traits(object).writes_as_dict;
            require(is_dict && !runner.is_globals(object))?;
            let (name, item) = (self.take_object(key), self.take_object(from));
            let dict = self
                .get(container)
                .object()
                .and_then(|it| it.downcast_ref::<PyDict>())
                .or_unfit()?;
            dict.inner_setitem(&*name, item, vm)?;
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
    ) -> Quick {
        let bounds = Bounds::new(self.get(start), self.get(stop), self.runner.vm).or_unfit()?;
        let part = self.runner.cut(self.get(container), bounds)?;
        [container, start, stop]
            .into_iter()
            .for_each(|source| self.release(source));
        self.set(to.register, part);
        Ok(())
    }
}

impl Runner<'_> {
    #[inline(never)]
    fn item(self, container: &Value, key: &Value, usage: Usage) -> Quick<Value> {
        let vm = self.vm;
        if let Some(dict) = container
            .exact::<PyDict>(vm)
            .filter(|it| !self.is_globals(it.as_object()))
        {
            return Ok(self.adopt(self.look_up(dict, key)?.or_unfit()?, usage));
        }
        if let Some(item) = key
            .int(vm)
            .and_then(|index| self.item_at(container, index, usage))
        {
            return Ok(item);
        }
        if let Some(slice) = key.exact::<PySlice>(vm) {
            return self.cut(container, Bounds::of(slice, vm).or_unfit()?);
        }
        let dict = container
            .object()
            .and_then(|it| self.readable_dict(it))
            .or_unfit()?;
        Ok(self.adopt(self.look_up(dict, key)?.or_unfit()?, usage))
    }

    #[inline(always)]
    fn item_at(self, sequence: &Value, index: i64, usage: Usage) -> Option<Value> {
        let vm = self.vm;
        let item = |items: &[PyObjectRef]| {
            Some(self.read(items.get(position(index, items.len()))?, usage))
        };
        match sequence {
            _ if let Some(text) = sequence.exact::<PyStr>(vm) => {
                let bytes = text.kind().is_ascii().then(|| text.as_bytes())?;
                let byte = bytes.get(position(index, bytes.len()))?;
                Some(Value::Object(vm.ctx.latin1_char(*byte).into()))
            }
            _ if let Some(tuple) = sequence.exact::<PyTuple>(vm) => item(tuple.as_slice()),
            _ if let Some(list) = sequence.exact::<PyList>(vm) => item(&list.borrow_vec()),
            // A deque has no other slot.
            Value::Object(object)
                if self.traits(object).is_quiet
                    && object.class().slots().as_mapping.subscript.load().is_none() =>
            {
                let item = object
                    .sequence_unchecked()
                    .get_item(index.try_into().ok()?, vm);
                Some(self.adopt(item.ok()?, usage))
            }
            Value::Text(text) => {
                let at = position(index, text.characters());
                Some(Value::Object(text.part(at..at.checked_add(1)?, vm)?.into()))
            }
            _ => None,
        }
    }

    fn cut(self, sequence: &Value, bounds: Bounds) -> Quick<Value> {
        let part = match sequence {
            Value::Text(text) => match bounds.within(text.characters()) {
                whole if whole.len() == text.characters() => None,
                range => text.part(range, self.vm).map(Into::into),
            },
            _ => sequence.object().and_then(|it| bounds.cut(it, self.vm)),
        };
        let part = part.or_unfit()?;
        self.checkpoint()?;
        Ok(Value::Object(part))
    }

    /// A dict in which a key that is present is found in the plain way.
    #[inline]
    pub fn readable_dict(self, object: &PyObject) -> Option<&Py<PyDict>> {
        let is_plain =
            object.class().is(self.vm.ctx.types.dict_type) || self.traits(object).reads_as_dict;
        (is_plain && !self.is_globals(object)).then(|| object.downcast_ref())?
    }

    /// After a miss the general way may look again, so only a key that could not tell will do.
    #[inline]
    pub fn look_up(self, dict: &Py<PyDict>, key: &Value) -> Quick<Option<PyObjectRef>> {
        let vm = self.vm;
        match key {
            Value::Int(int @ 0..) => Ok(dict.inner_getitem_opt(&(*int as usize), vm)?),
            _ if let Some(text) = key.exact::<PyStr>(vm) => Ok(dict.inner_getitem_opt(text, vm)?),
            _ => self.with_key(key, |key| dict.inner_getitem_opt(key, vm)),
        }
    }

    /// Hands over a key whose hash runs no Python code.
    #[inline]
    pub fn with_key<T>(self, key: &Value, look: impl FnOnce(&PyObject) -> PyResult<T>) -> Quick<T> {
        Ok(match key {
            Value::Object(key) if self.is_plain_key(key, 2) => look(key)?,
            Value::Int(_) | Value::None | Value::True | Value::False => {
                look(&key.to_object(self.vm))?
            }
            _ => return Err(UNFIT),
        })
    }

    #[inline]
    pub fn is_plain_key(self, key: &PyObject, depth: u8) -> bool {
        let (class, types) = (key.class(), &self.vm.ctx.types);
        match key.downcast_ref_if_exact::<PyTuple>(self.vm) {
            Some(tuple) => {
                // A long one has its hash noted, which the general way finds.
                const MAX_ITEMS: usize = 16;
                depth > 0
                    && tuple.as_slice().len() <= MAX_ITEMS
                    && tuple
                        .as_slice()
                        .iter()
                        .all(|item| self.is_plain_key(item, depth - 1))
            }
            None if class.is(types.int_type) || class.is(types.str_type) => true,
            None => self.traits(key).has_native_hash,
        }
    }
}
