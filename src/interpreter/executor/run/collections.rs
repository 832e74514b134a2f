//! Builds and unpacks collections, and formats strings.

use std::fmt::Write;

use rustpython_vm::builtins::{PyList, PySet, PySlice, PyStr, PyTuple};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::{PyObjectRef, PyPayload, PyResult};

use super::frame::{FastResult, Frame, OrSlowPath, require};
use crate::interpreter::executor::program::op::{Collection, Register, Source, Target, Usage};
use crate::interpreter::executor::restricted_vm::Downcast;
use crate::interpreter::executor::values::formats::{Format, plain_float};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    pub fn build(
        &mut self,
        to: Register,
        collection: Collection,
        parts: &[Source],
    ) -> PyResult<()> {
        let vm = self.runner.vm;
        let built: PyObjectRef = match collection {
            Collection::Tuple => vm.ctx().new_tuple(self.take_objects(parts)).into(),
            Collection::List => vm.ctx().new_list(self.take_objects(parts)).into(),
            Collection::String => self.join(parts)?,
            Collection::Set => {
                let set = PySet::default().into_ref(vm.ctx());
                parts
                    .iter()
                    .try_for_each(|part| self.runner.add_to_set(&set, self.take_object(*part)))?;
                set.into()
            }
            Collection::Dict => {
                let dict = vm.ctx().new_dict();
                for [key, value] in parts.as_chunks().0 {
                    self.runner.set_in_dict(
                        &dict,
                        &self.take_object(*key),
                        self.take_object(*value),
                    )?;
                }
                dict.into()
            }
            Collection::Slice => {
                let mut parts = parts.iter().map(|part| self.take_object(*part));
                let (start, stop) = (parts.next(), vm.unwrap_or_none(parts.next()));
                PySlice {
                    start,
                    stop,
                    step: parts.next(),
                }
                .into_ref(vm.ctx())
                .into()
            }
        };
        self.set(to, Value::Object(built));
        Ok(())
    }

    /// Joins an f-string. Each part is a string, or an int that [`Self::format`] left unformatted.
    fn join(&mut self, parts: &[Source]) -> PyResult {
        const TYPICAL_INT: usize = 6;
        let vm = self.runner.vm;
        let size = |part: &Source| {
            let text = self
                .get(*part)
                .object()
                .and_then(|it| it.downcast_ref::<PyStr>());
            text.map_or(TYPICAL_INT, |text| text.as_bytes().len())
        };
        let size: usize = parts.iter().map(size).sum();
        vm.reserve_memory(size)?;
        let mut joined = Wtf8Buf::with_capacity(size);
        for part in parts {
            match self.get(*part) {
                Value::Int(int) => drop(write!(joined, "{int}")),
                Value::Object(text) => joined.push_wtf8(text.try_as::<PyStr>(vm)?.as_wtf8()),
                _ => unreachable!("the parts of an f-string are formatted"),
            }
            self.release(*part);
        }
        Ok(vm.ctx().new_str(joined).into())
    }

    pub fn format(
        &mut self,
        to: Target,
        from: Source,
        specification: Option<&(Source, Option<Format>)>,
    ) -> FastResult {
        let (value, vm) = (self.get(from), self.runner.vm);
        let new = |text: String| Value::Object(vm.ctx().new_str(text).into());
        let text = match (specification, value.int(vm)) {
            (Some((_, format)), _) => {
                new(format.and_then(|it| it.apply(value, vm)).or_slow_path()?)
            }
            (None, Some(int)) if to.usage == Usage::FStringPart => Value::Int(int),
            (None, Some(int)) => new(int.to_string()),
            (None, None) if value.exact::<PyStr>(vm).is_some() => self.take(from),
            (None, None) => new(plain_float(value, vm).or_slow_path()?),
        };
        self.release(from);
        self.set(to.register, text);
        Ok(())
    }

    pub fn append(&mut self, list: Register, from: Source) -> PyResult<()> {
        let item = self.take_object(from);
        self.being_built::<PyList>(list)?
            .borrow_vec_mut()
            .push(item);
        Ok(())
    }

    pub fn add_to_set(&mut self, set: Register, from: Source) -> PyResult<()> {
        let item = self.take_object(from);
        self.runner.add_to_set(self.being_built(set)?, item)
    }

    pub fn add_to_dict(&mut self, dict: Register, key: Source, from: Source) -> PyResult<()> {
        let (key, value) = (self.take_object(key), self.take_object(from));
        self.runner
            .set_in_dict(self.being_built(dict)?, &key, value)
    }

    /// The collection that a display or a comprehension is filling.
    #[inline(always)]
    fn being_built<T: PyPayload>(&self, register: Register) -> PyResult<&rustpython_vm::Py<T>> {
        let vm = self.runner.vm;
        self.get(register.into())
            .exact(vm)
            .ok_or_else(|| vm.new_system_error("no collection is being built"))
    }

    pub fn unpack(&mut self, from: Source, targets: &[Target]) -> FastResult {
        let (runner, vm) = (self.runner, self.runner.vm);
        let sequence = self.get(from);
        let is_list = sequence.exact::<PyList>(vm).is_some();
        let length = match sequence
            .object()
            .and_then(|it| it.downcast_ref::<PyTuple>().map(|tuple| (it, tuple)))
        {
            Some((object, tuple)) if runner.class_info(object).iterates_as_tuple => {
                tuple.as_slice().len()
            }
            _ => runner.length(sequence).filter(|_| is_list).or_slow_path()?,
        };
        require(length == targets.len())?;
        let sequence = self.take_object(from);
        match sequence.downcast_ref::<PyTuple>() {
            Some(tuple) => {
                for (to, item) in targets.iter().zip(tuple.as_slice()) {
                    self.set(to.register, runner.borrowed_value(item, to.usage));
                }
            }
            // Storing a target may run a `__del__` that changes the list, so copy it first.
            None => {
                let items = sequence.try_as::<PyList>(vm)?.borrow_vec().to_vec();
                targets
                    .iter()
                    .zip(items)
                    .for_each(|(to, item)| self.put_object(*to, item));
            }
        }
        Ok(())
    }

    /// `a, *b, c = items`. The target at index `star` gets a list of what the others leave.
    pub fn unpack_with_star(
        &mut self,
        from: Source,
        targets: &[Target],
        star: usize,
    ) -> FastResult {
        // A longer copy is left to the slow path, which ends with a checkpoint.
        const MOST_ITEMS: usize = 256;
        let (sequence, vm) = (self.get(from), self.runner.vm);
        let copy = |items: &[PyObjectRef]| {
            let fits = (targets.len() - 1..=MOST_ITEMS).contains(&items.len());
            fits.then(|| items.to_vec()).or_slow_path()
        };
        let mut items = match sequence.exact::<PyTuple>(vm) {
            Some(tuple) => copy(tuple.as_slice())?,
            None => copy(&sequence.exact::<PyList>(vm).or_slow_path()?.borrow_vec())?,
        };
        self.release(from);
        let end = star + items.len() + 1 - targets.len();
        let rest = vm.ctx().new_list(items.drain(star..end).collect());
        items.insert(star, rest.into());
        for (to, item) in targets.iter().zip(items) {
            self.put_object(*to, item);
        }
        Ok(())
    }
}
