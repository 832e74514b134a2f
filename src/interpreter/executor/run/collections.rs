//! Builds and unpacks collections, and formats strings.

use std::fmt::Write;

use rustpython_vm::builtins::{PyDict, PyList, PySet, PySlice, PyStr, PyTuple};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::{PyObjectRef, PyPayload, PyResult};

use super::frame::{Frame, OrUnfit, Quick, require};
use crate::interpreter::executor::program::op::{Collection, Register, Source, Target, Usage};
use crate::interpreter::executor::values::formats::{Format, plain_float};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::memory;

impl Frame<'_> {
    pub fn build(
        &mut self,
        to: Register,
        collection: Collection,
        parts: &[Source],
    ) -> PyResult<()> {
        let vm = self.runner.vm;
        let built: PyObjectRef = match collection {
            Collection::Tuple => vm.ctx.new_tuple(self.take_objects(parts)).into(),
            Collection::List => vm.ctx.new_list(self.take_objects(parts)).into(),
            Collection::String => self.join(parts)?,
            Collection::Set => {
                let set = PySet::default().into_ref(&vm.ctx);
                parts
                    .iter()
                    .try_for_each(|part| set.add(self.take_object(*part), vm))?;
                set.into()
            }
            Collection::Dict => {
                let dict = vm.ctx.new_dict();
                for [key, value] in parts.as_chunks().0 {
                    dict.inner_setitem(&*self.take_object(*key), self.take_object(*value), vm)?;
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
                .into_pyobject(vm)
            }
        };
        self.set(to, Value::Object(built));
        Ok(())
    }

    /// Each part is a string, or an int that [`Self::format`] has left as it was.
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
        memory::reserve(size as u64, vm)?;
        let mut joined = Wtf8Buf::with_capacity(size);
        for part in parts {
            match self.get(*part) {
                Value::Int(int) => drop(write!(joined, "{int}")),
                Value::Object(text) => {
                    joined.push_wtf8(text.try_downcast_ref::<PyStr>(vm)?.as_wtf8())
                }
                _ => unreachable!("the parts of an f-string are formatted"),
            }
            self.release(*part);
        }
        Ok(vm.ctx.new_str(joined).into())
    }

    pub fn format(
        &mut self,
        to: Target,
        from: Source,
        specification: Option<&(Source, Option<Format>)>,
    ) -> Quick {
        let (value, vm) = (self.get(from), self.runner.vm);
        let new = |text: String| Value::Object(vm.ctx.new_str(text).into());
        let text = match (specification, value.int(vm)) {
            (Some((_, format)), _) => new(format.and_then(|it| it.apply(value, vm)).or_unfit()?),
            (None, Some(int)) if to.usage == Usage::Piece => Value::Int(int),
            (None, Some(int)) => new(int.to_string()),
            (None, None) if value.exact::<PyStr>(vm).is_some() => self.take(from),
            (None, None) => new(plain_float(value, vm).or_unfit()?),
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
        self.being_built::<PySet>(set)?.add(item, self.runner.vm)
    }

    pub fn add_to_dict(&mut self, dict: Register, key: Source, from: Source) -> PyResult<()> {
        let (key, value) = (self.take_object(key), self.take_object(from));
        self.being_built::<PyDict>(dict)?
            .inner_setitem(&*key, value, self.runner.vm)
    }

    #[inline(always)]
    fn being_built<T: PyPayload>(&self, register: Register) -> PyResult<&rustpython_vm::Py<T>> {
        let vm = self.runner.vm;
        self.get(register.into())
            .exact(vm)
            .ok_or_else(|| vm.new_system_error("no collection is being built"))
    }

    pub fn unpack(&mut self, from: Source, targets: &[Target]) -> Quick {
        let (runner, vm) = (self.runner, self.runner.vm);
        let sequence = self.get(from);
        let is_list = sequence.exact::<PyList>(vm).is_some();
        let length = match sequence
            .object()
            .and_then(|it| it.downcast_ref::<PyTuple>().map(|tuple| (it, tuple)))
        {
            Some((object, tuple)) if runner.traits(object).iterates_as_tuple => {
                tuple.as_slice().len()
            }
            _ => runner.length(sequence).filter(|_| is_list).or_unfit()?,
        };
        require(length == targets.len())?;
        let sequence = self.take_object(from);
        match sequence.downcast_ref::<PyTuple>() {
            Some(tuple) => {
                for (to, item) in targets.iter().zip(tuple.as_slice()) {
                    self.set(to.register, runner.read(item, to.usage));
                }
            }
            // A `__del__` may change the list, so it is read whole first.
            None => {
                let items = sequence
                    .try_downcast_ref::<PyList>(vm)?
                    .borrow_vec()
                    .to_vec();
                targets
                    .iter()
                    .zip(items)
                    .for_each(|(to, item)| self.put_object(*to, item));
            }
        }
        Ok(())
    }

    /// The target at `star` takes what the others leave.
    pub fn unpack_with_star(&mut self, from: Source, targets: &[Target], star: usize) -> Quick {
        /// A longer copy needs a checkpoint.
        const MOST_ITEMS: usize = 256;
        let (sequence, vm) = (self.get(from), self.runner.vm);
        let copy = |items: &[PyObjectRef]| {
            let fits = (targets.len() - 1..=MOST_ITEMS).contains(&items.len());
            fits.then(|| items.to_vec()).or_unfit()
        };
        let mut items = match sequence.exact::<PyTuple>(vm) {
            Some(tuple) => copy(tuple.as_slice())?,
            None => copy(&sequence.exact::<PyList>(vm).or_unfit()?.borrow_vec())?,
        };
        self.release(from);
        let end = star + items.len() + 1 - targets.len();
        let rest = vm.ctx.new_list(items.drain(star..end).collect());
        items.insert(star, rest.into());
        for (to, item) in targets.iter().zip(items) {
            self.put_object(*to, item);
        }
        Ok(())
    }
}
