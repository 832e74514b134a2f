//! The builtins that run through an iterable.

use std::cmp::Ordering;

use rustpython_vm::builtins::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyStr, PyTuple};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult};

use super::strings;
use crate::interpreter::executor::program::op::{Source, Usage};
use crate::interpreter::executor::run::frame::{
    Detour, Frame, OrUnfit, Quick, Runner, UNFIT, require,
};
use crate::interpreter::executor::run::shell;
use crate::interpreter::executor::values::numbers::Number;
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::{Cursor, Value};
use crate::interpreter::library::corrections::aggregates::Compensated;
use crate::interpreter::library::corrections::numbers::real;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn consume(&mut self, shortcut: Shortcut, arguments: &[Source]) -> Quick<Value> {
        let vm = self.runner.vm;
        match (shortcut, arguments) {
            (Shortcut::Sum, &[items]) => self.sum(items),
            (Shortcut::List, &[items]) if self.is_collectable(items) => {
                Ok(Value::Object(vm.ctx.new_list(self.collect(items)?).into()))
            }
            (Shortcut::Set, &[items]) if self.is_collectable(items) && !self.is_hashed(items) => {
                let (mut cursor, set) =
                    (self.take_cursor(items)?, PySet::default().into_ref(&vm.ctx));
                while let Some(item) = self.runner.next(&mut cursor, Usage::Kept)? {
                    set.add(item.into_object(vm), vm)?;
                    self.runner.checkpoint()?;
                }
                Ok(Value::Object(set.into()))
            }
            (Shortcut::Any | Shortcut::All, &[items]) if self.is_plainly_iterable(items) => {
                let wanted = shortcut == Shortcut::Any;
                Ok(Value::bool(self.has_one_that_is(wanted, items)? == wanted))
            }
            // A tuple is its own copy.
            (Shortcut::Tuple, &[items])
                if self.is_collectable(items) && self.get(items).exact::<PyTuple>(vm).is_none() =>
            {
                Ok(Value::Object(vm.ctx.new_tuple(self.collect(items)?).into()))
            }
            (Shortcut::Join, &[separator, parts]) => self.join_strings(separator, parts),
            (Shortcut::Next, &[items] | &[items, _]) => {
                self.first(items, arguments.get(1).copied())
            }
            _ => Err(UNFIT),
        }
    }

    /// Whether `set` would take the hashes that it has.
    fn is_hashed(&self, source: Source) -> bool {
        self.get(source).object().is_some_and(|it| {
            it.downcastable::<PySet>()
                || it.downcastable::<PyFrozenSet>()
                || it.downcastable::<PyDict>()
        })
    }

    fn has_one_that_is(&mut self, wanted: bool, items: Source) -> PyResult<bool> {
        let (runner, mut cursor) = (self.runner, self.take_cursor(items)?);
        while let Some(item) = runner.next(&mut cursor, Usage::Operand)? {
            let truth = match runner.truth(&item) {
                Some(truth) => truth,
                None => {
                    runner.publish();
                    item.into_object(runner.vm).try_to_bool(runner.vm)?
                }
            };
            if truth == wanted {
                return Ok(true);
            }
            runner.checkpoint()?;
        }
        Ok(false)
    }

    fn is_generator(&self, source: Source) -> bool {
        let generator = self.runner.vm.ctx.types.generator_type;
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
        while let Some(item) = self.runner.next(&mut cursor, Usage::Kept)? {
            collected.push(item.into_object(self.runner.vm));
            self.runner.checkpoint()?;
        }
        Ok(collected)
    }

    fn join_strings(&mut self, separator: Source, parts: Source) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let separator = self
            .get(separator)
            .exact::<PyStr>(vm)
            .or_unfit()?
            .to_owned();
        let parts = match self.get(parts).exact::<PyList>(vm) {
            Some(list) => {
                let parts = list.borrow_vec();
                let size = strings::joined_size(&separator, &parts, vm).or_unfit()?;
                return Ok(strings::join(&separator, &parts, size, vm)?);
            }
            None => require(self.is_generator(parts)).and_then(|()| Ok(self.collect(parts)?))?,
        };
        if let Some(size) = strings::joined_size(&separator, &parts, vm) {
            return Ok(strings::join(&separator, &parts, size, vm)?);
        }
        let arguments = vec![separator.into(), vm.ctx.new_list(parts).into()];
        let joined = runner.call_native(
            runner.machine.natives.method(Shortcut::Join),
            arguments,
            None,
        )?;
        Ok(Value::Object(joined))
    }

    fn first(&mut self, items: Source, default: Option<Source>) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        require(default.is_none_or(|default| !self.is_cursor(default)))?;
        let step = match self.get(items) {
            Value::Object(shell) => {
                let core = shell::core_of(shell).or_unfit()?;
                runner.resume_shell(shell, &core, Value::None, false)?
            }
            Value::Cursor(_) => runner
                .next(&mut *self.take_cursor(items)?, Usage::Kept)?
                .ok_or(Value::None),
            _ => return Err(UNFIT),
        };
        match (step, default) {
            (Ok(item), _) => Ok(item),
            (Err(_), Some(default)) => Ok(self.take(default)),
            (Err(result), None) => Err(vm
                .new_stop_iteration(vm.option_if_none(result.into_object(vm)))
                .into()),
        }
    }

    fn sum(&mut self, items: Source) -> Quick<Value> {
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
            added.or_unfit()?;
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
                // Any other gives only ints.
                let mut total = vm._add(&total.value().into_object(vm), &item)?;
                while let Some(item) = runner.next(&mut cursor, Usage::Kept)? {
                    total = vm._add(&total, &item.into_object(vm))?;
                    runner.checkpoint()?;
                }
                return Ok(Value::from_object(total, vm));
            };
            generator.returned_item = Some(item);
            let arguments = vec![
                runner.new_shell(generator, None)?,
                total.value().into_object(vm),
            ];
            return Ok(runner.call_builtin(Shortcut::Sum, arguments)?);
        }
        Ok(total.value())
    }

    /// `min` or `max`.
    pub(super) fn extreme(
        &mut self,
        shortcut: Shortcut,
        arguments: &[Source],
        keywords: &[PyObjectRef],
    ) -> Quick<Value> {
        let vm = self.runner.vm;
        let wanted = if shortcut == Shortcut::Min {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        let (first, others) = arguments.split_first().or_unfit()?;
        if others.len() == keywords.len() {
            return self.extreme_of_iterable(shortcut, wanted, *first, others, keywords);
        }
        require(keywords.is_empty())?;
        let mut best = *first;
        for other in others {
            if order::of_values(self.get(*other), self.get(best), vm).or_unfit()? == wanted {
                best = *other;
            }
        }
        Ok(self.take(best))
    }

    #[inline(never)]
    fn extreme_of_iterable(
        &mut self,
        shortcut: Shortcut,
        wanted: Ordering,
        items: Source,
        options: &[Source],
        names: &[PyObjectRef],
    ) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let [key, default] = self.options(["key", "default"], options, names)?;
        require(self.is_plainly_iterable(items))?;
        let key = key
            .map(|key| self.take_object(key))
            .filter(|key| !vm.is_none(key));
        let (mut cursor, mut best) = (self.take_cursor(items)?, None::<(Value, Option<Value>)>);
        while let Some(mut item) = runner.next(&mut cursor, Usage::Kept)? {
            let rank = key
                .as_ref()
                .map(|key| runner.call_key(key, &item.settle(vm)))
                .transpose()?;
            let is_better = match &best {
                Some((best, best_rank)) => runner.beats(
                    rank.as_ref().unwrap_or(&item),
                    best_rank.as_ref().unwrap_or(best),
                    wanted,
                )?,
                None => true,
            };
            if is_better {
                best = Some((item, rank));
            }
            runner.checkpoint()?;
        }
        match (best, default) {
            (Some((best, _)), _) => Ok(best),
            (None, Some(default)) => Ok(self.take(default)),
            // This raises.
            (None, None) => {
                Ok(runner.call_builtin(shortcut, vec![vm.ctx.empty_tuple.clone().into()])?)
            }
        }
    }

    /// Finds each keyword argument's place among those that are `known`.
    pub(super) fn options(
        &self,
        known: [&str; 2],
        options: &[Source],
        names: &[PyObjectRef],
    ) -> Quick<[Option<Source>; 2]> {
        let mut found = [None; 2];
        for (option, name) in options.iter().zip(names) {
            let name = name.downcast_ref::<PyStr>().or_unfit()?.as_bytes();
            found[known
                .iter()
                .position(|it| it.as_bytes() == name)
                .or_unfit()?] = Some(*option);
            require(!self.is_cursor(*option))?;
        }
        Ok(found)
    }
}

impl Runner<'_> {
    fn call_builtin(self, shortcut: Shortcut, arguments: Vec<PyObjectRef>) -> PyResult<Value> {
        self.publish();
        let result = self
            .machine
            .natives
            .function(shortcut)
            .call(arguments, self.vm)?;
        Ok(Value::from_object(result, self.vm))
    }

    pub fn call_key(self, key: &PyObject, item: &PyObject) -> PyResult<Value> {
        let vm = self.vm;
        if let Some(shortcut) = self.machine.natives.recognise(key, vm)
            && let Some(rank) = self.of_one(shortcut, &Value::of(item, vm))
        {
            return Ok(rank);
        }
        match self.call_directly(key, || Value::of(item, vm)) {
            Ok(rank) => Ok(rank),
            Err(Detour(Some(raised))) => Err(raised),
            Err(Detour(None)) => {
                self.publish();
                Ok(Value::from_object(
                    key.vectorcall(vec![item.to_owned()], 1, None, vm)?,
                    vm,
                ))
            }
        }
    }

    fn beats(self, rank: &Value, best: &Value, wanted: Ordering) -> PyResult<bool> {
        let vm = self.vm;
        if let Some(order) = order::of_values(rank, best, vm) {
            return Ok(order == wanted);
        }
        self.publish();
        let operator = if wanted.is_lt() {
            PyComparisonOp::Lt
        } else {
            PyComparisonOp::Gt
        };
        rank.to_object(vm)
            .rich_compare_bool(&best.to_object(vm), operator, vm)
    }
}

enum Total {
    Int(i64),
    Float(Compensated),
}

impl Total {
    /// After `None` it is as it was.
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
                total.add(real(int, runner.vm)?.ok()?);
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
