//! The builtins that consume an iterable: `sum`, `min`, `max`, `any`, `all`, `list`, `join` and so
//! on.
//!
//! Once one has taken an item from a cursor it can no longer bail out, so it finishes the work
//! itself or calls the original with the rest.

use std::cmp::Ordering;

use rustpython_vm::builtins::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyStr, PyTuple};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult};

use super::strings;
use crate::interpreter::executor::program::op::{Source, Usage};
use crate::interpreter::executor::run::calls::call_native;
use crate::interpreter::executor::run::frame::{
    Bailout, FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require,
};
use crate::interpreter::executor::run::generator_wrappers;
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::numbers::Number;
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::value::{Cursor, Value};
use crate::interpreter::library::corrections::aggregates::Compensated;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn consume(
        &mut self,
        builtin: KnownBuiltin,
        arguments: &[Source],
    ) -> FastResult<Value> {
        let vm = self.runner.vm;
        match (builtin, arguments) {
            (KnownBuiltin::Sum, &[items]) => self.sum(items),
            (KnownBuiltin::List, &[items]) if self.is_collectable(items) => Ok(Value::Object(
                vm.ctx().new_list(self.collect(items)?).into(),
            )),
            (KnownBuiltin::Set, &[items])
                if self.is_collectable(items) && !self.has_stored_hashes(items) =>
            {
                let (mut cursor, set) = (
                    self.take_cursor(items)?,
                    PySet::default().into_ref(vm.ctx()),
                );
                while let Some(item) = self.runner.next(&mut cursor, Usage::Escaping)? {
                    self.runner.add_to_set(&set, item.into_object(vm))?;
                    self.runner.checkpoint()?;
                }
                Ok(Value::Object(set.into()))
            }
            (KnownBuiltin::Any | KnownBuiltin::All, &[items])
                if self.is_plainly_iterable(items) =>
            {
                let wanted = builtin == KnownBuiltin::Any;
                Ok(Value::bool(
                    self.has_item_with_truth(wanted, items)? == wanted,
                ))
            }
            // `tuple` of a tuple must give the same object, which is left to the original.
            (KnownBuiltin::Tuple, &[items])
                if self.is_collectable(items) && self.get(items).exact::<PyTuple>(vm).is_none() =>
            {
                Ok(Value::Object(
                    vm.ctx().new_tuple(self.collect(items)?).into(),
                ))
            }
            (KnownBuiltin::Join, &[separator, parts]) => self.join_strings(separator, parts),
            (KnownBuiltin::Next, &[items] | &[items, _]) => {
                self.next_item(items, arguments.get(1).copied())
            }
            _ => Err(SLOW_PATH),
        }
    }

    /// Whether the real `set` would reuse the container's hashes, and not call `__hash__`.
    fn has_stored_hashes(&self, source: Source) -> bool {
        self.get(source).object().is_some_and(|it| {
            it.downcastable::<PySet>()
                || it.downcastable::<PyFrozenSet>()
                || it.downcastable::<PyDict>()
        })
    }

    fn has_item_with_truth(&mut self, wanted: bool, items: Source) -> PyResult<bool> {
        let (runner, mut cursor) = (self.runner, self.take_cursor(items)?);
        while let Some(item) = runner.next(&mut cursor, Usage::Operand)? {
            let truth = match runner.truth(&item) {
                Some(truth) => truth,
                None => item
                    .into_object(runner.vm)
                    .try_to_bool(runner.write_back())?,
            };
            if truth == wanted {
                return Ok(true);
            }
            runner.checkpoint()?;
        }
        Ok(false)
    }

    fn is_generator(&self, source: Source) -> bool {
        let generator = self.runner.vm.ctx().types.generator_type;
        self.is_cursor(source)
            || self
                .get(source)
                .object()
                .is_some_and(|it| it.class().is(generator))
    }

    pub(super) fn collect(&mut self, items: Source) -> PyResult<Vec<PyObjectRef>> {
        if let Some(list) = self.get(items).exact::<PyList>(self.runner.vm) {
            let copy = list.borrow_vec().to_vec();
            return self.runner.checkpoint().map(|()| copy);
        }
        let (mut cursor, mut collected) = (self.take_cursor(items)?, Vec::new());
        while let Some(item) = self.runner.next(&mut cursor, Usage::Escaping)? {
            collected.push(item.into_object(self.runner.vm));
            self.runner.checkpoint()?;
        }
        Ok(collected)
    }

    fn join_strings(&mut self, separator: Source, parts: Source) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let separator = self
            .get(separator)
            .exact::<PyStr>(vm)
            .or_slow_path()?
            .to_owned();
        let parts = match self.get(parts).exact::<PyList>(vm) {
            Some(list) => {
                let parts = list.borrow_vec();
                let size = strings::joined_size(&separator, &parts, vm).or_slow_path()?;
                return Ok(strings::join(&separator, &parts, size, vm)?);
            }
            None => require(self.is_generator(parts)).and_then(|()| Ok(self.collect(parts)?))?,
        };
        if let Some(size) = strings::joined_size(&separator, &parts, vm) {
            return Ok(strings::join(&separator, &parts, size, vm)?);
        }
        let proof = runner.cache_safe(separator.as_object());
        let arguments = vec![separator.into(), vm.ctx().new_list(parts).into()];
        let join = runner.state.registry.method(KnownBuiltin::Join);
        Ok(Value::Object(call_native(
            join,
            arguments,
            None,
            runner.write_back_unless(proof),
        )?))
    }

    fn next_item(&mut self, items: Source, default: Option<Source>) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        require(default.is_none_or(|default| !self.is_cursor(default)))?;
        let step = match self.get(items) {
            Value::Object(wrapper) => {
                let holder = generator_wrappers::holder_of(wrapper).or_slow_path()?;
                runner.resume_wrapped(wrapper, &holder, Value::None, false)?
            }
            Value::Cursor(_) => runner
                .next(&mut *self.take_cursor(items)?, Usage::Escaping)?
                .ok_or(Value::None),
            _ => return Err(SLOW_PATH),
        };
        match (step, default) {
            (Ok(item), _) => Ok(item),
            (Err(_), Some(default)) => Ok(self.take(default)),
            (Err(result), None) => Err(vm
                .new_stop_iteration(vm.option_if_none(result.into_object(vm)))
                .into()),
        }
    }

    fn sum(&mut self, items: Source) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let mut total = Total::Int(0);
        if !self.is_cursor(items) {
            let add = |item: &PyObjectRef| total.add(&Value::unboxed(item, vm), runner);
            let added = match self.get(items).exact::<PyList>(vm) {
                Some(list) => list.borrow_vec().iter().try_for_each(add),
                None => self
                    .get(items)
                    .exact::<PyTuple>(vm)
                    .and_then(|it| it.as_slice().iter().try_for_each(add)),
            };
            added.or_slow_path()?;
            runner.checkpoint()?;
            return Ok(total.value());
        }

        let mut cursor = self.take_cursor(items)?;
        while let Some(item) = runner.next(&mut cursor, Usage::Operand)? {
            runner.checkpoint()?;
            if total.add(&item, runner).is_some() {
                continue;
            }
            let item = item.into_object(vm);
            let Cursor::Generator(mut generator) = *cursor else {
                // Any other cursor that gets here gives only ints: see `is_consumed_next`.
                let add = |total: &PyObject, item: &PyObject| {
                    runner
                        .write_back_unless(runner.cache_safe(item))
                        ._add(total, item)
                };
                let mut total = add(&total.value().into_object(vm), &item)?;
                while let Some(item) = runner.next(&mut cursor, Usage::Escaping)? {
                    total = add(&total, &item.into_object(vm))?;
                    runner.checkpoint()?;
                }
                return Ok(Value::from_object(total, vm));
            };
            // Put the item back, and let the real `sum` go on from the total so far.
            generator.returned_item = Some(item);
            let arguments = vec![
                runner.wrap_generator(generator, None)?,
                total.value().into_object(vm),
            ];
            return Ok(runner.call_original(KnownBuiltin::Sum, arguments)?);
        }
        Ok(total.value())
    }

    pub(super) fn min_or_max(
        &mut self,
        builtin: KnownBuiltin,
        arguments: &[Source],
        keywords: &[PyObjectRef],
    ) -> FastResult<Value> {
        let vm = self.runner.vm;
        let wanted = if builtin == KnownBuiltin::Min {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        let (first, others) = arguments.split_first().or_slow_path()?;
        if others.len() == keywords.len() {
            return self.min_or_max_of_iterable(builtin, wanted, *first, others, keywords);
        }
        require(keywords.is_empty())?;
        let mut best = *first;
        for other in others {
            if order::of_values(self.get(*other), self.get(best), vm).or_slow_path()? == wanted {
                best = *other;
            }
        }
        Ok(self.take(best))
    }

    #[inline(never)]
    fn min_or_max_of_iterable(
        &mut self,
        builtin: KnownBuiltin,
        wanted: Ordering,
        items: Source,
        options: &[Source],
        names: &[PyObjectRef],
    ) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let [key, default] = self.options(["key", "default"], options, names)?;
        require(self.is_plainly_iterable(items))?;
        let key = key
            .map(|key| self.take_object(key))
            .filter(|key| !vm.is_none(key));
        let (mut cursor, mut best) = (self.take_cursor(items)?, None::<(Value, Option<Value>)>);
        while let Some(mut item) = runner.next(&mut cursor, Usage::Escaping)? {
            let sort_key = key
                .as_ref()
                .map(|key| runner.call_key(key, &item.box_in_place(vm)))
                .transpose()?;
            let is_better = match &best {
                Some((best, best_key)) => runner.is_better(
                    sort_key.as_ref().unwrap_or(&item),
                    best_key.as_ref().unwrap_or(best),
                    wanted,
                )?,
                None => true,
            };
            if is_better {
                best = Some((item, sort_key));
            }
            runner.checkpoint()?;
        }
        match (best, default) {
            (Some((best, _)), _) => Ok(best),
            (None, Some(default)) => Ok(self.take(default)),
            // The original raises the `ValueError`.
            (None, None) => {
                Ok(runner.call_original(builtin, vec![vm.ctx().empty_tuple.clone().into()])?)
            }
        }
    }

    /// The keyword arguments, in the order of `known`. Bails out on any other keyword.
    pub(super) fn options(
        &self,
        known: [&str; 2],
        options: &[Source],
        names: &[PyObjectRef],
    ) -> FastResult<[Option<Source>; 2]> {
        let mut found = [None; 2];
        for (option, name) in options.iter().zip(names) {
            let name = name.downcast_ref::<PyStr>().or_slow_path()?.as_bytes();
            found[known
                .iter()
                .position(|it| it.as_bytes() == name)
                .or_slow_path()?] = Some(*option);
            require(!self.is_cursor(*option))?;
        }
        Ok(found)
    }
}

impl Runner<'_> {
    fn call_original(self, builtin: KnownBuiltin, arguments: Vec<PyObjectRef>) -> PyResult<Value> {
        let result = self
            .state
            .registry
            .function(builtin)
            .call(arguments, self.write_back())?;
        Ok(Value::from_object(result, self.vm))
    }

    /// Calls a `key` or `map` function on one item, by the fastest way that applies.
    pub fn call_key(self, key: &PyObject, item: &PyObject) -> PyResult<Value> {
        let vm = self.vm;
        if let Some(builtin) = self.state.registry.recognise(key, vm)
            && let Some(sort_key) = self.call_with_one(builtin, &Value::of(item, vm))
        {
            return Ok(sort_key);
        }
        match self.call_directly(key, || Value::of(item, vm)) {
            Ok(sort_key) => Ok(sort_key),
            Err(Bailout(Some(raised))) => Err(raised),
            Err(Bailout(None)) => {
                let sort_key = key.vectorcall(vec![item.to_owned()], 1, None, self.write_back())?;
                Ok(Value::from_object(sort_key, vm))
            }
        }
    }

    fn is_better(self, sort_key: &Value, best: &Value, wanted: Ordering) -> PyResult<bool> {
        let vm = self.vm;
        if let Some(order) = order::of_values(sort_key, best, vm) {
            return Ok(order == wanted);
        }
        let operator = if wanted.is_lt() {
            PyComparisonOp::Lt
        } else {
            PyComparisonOp::Gt
        };
        sort_key
            .to_object(vm)
            .rich_compare_bool(&best.to_object(vm), operator, self.write_back())
    }
}

/// A running `sum`. Floats are added with compensation, as in CPython.
enum Total {
    Int(i64),
    Float(Compensated),
}

impl Total {
    /// `None` if the item cannot be added here. The total is then unchanged.
    #[inline(always)]
    fn add(&mut self, item: &Value, runner: Runner<'_>) -> Option<()> {
        match (&mut *self, Number::of(item, runner.vm)) {
            (Self::Int(total), Some(Number::Int(int))) => *total = total.checked_add(int)?,
            (Self::Int(_), None) => return None,
            (Self::Int(total), Some(Number::Float(float))) => {
                *self = Self::Float(Compensated::new(*total as f64 + float))
            }
            (Self::Float(total), Some(number)) => total.add(number.to_float()),
            (Self::Float(total), None) => {
                let int = item.object().filter(|it| it.downcastable::<PyInt>())?;
                total.add(runner.vm.int_to_float(int)?);
            }
        }
        Some(())
    }

    fn value(&self) -> Value {
        match self {
            Self::Int(total) => Value::Int(*total),
            Self::Float(total) => Value::float(total.total()),
        }
    }
}
