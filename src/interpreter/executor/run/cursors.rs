//! `for` loops: makes and steps a [`Cursor`].

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyDict, PyIntRef, PyList, PyRange, PyStr, PyTuple};
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, TryFromObject};

use super::frame::{Frame, Runner};
use super::generator_wrappers;
use super::generators::Input;
use crate::interpreter::executor::classes::CacheSafe;
use crate::interpreter::executor::program::op::{Label, Op, Register, Source, Target, Usage};
use crate::interpreter::executor::restricted_vm::Downcast;
use crate::interpreter::executor::values::value::{Cursor, Value, View};

impl Frame<'_> {
    pub fn iterate(&mut self, to: Register, from: Source) -> PyResult<()> {
        let cursor = self.take_cursor(from)?;
        self.set(to, Value::Cursor(cursor));
        Ok(())
    }

    pub fn take_cursor(&mut self, from: Source) -> PyResult<Box<Cursor>> {
        match self.take(from) {
            Value::Cursor(cursor) => Ok(cursor),
            iterable => self
                .runner
                .cursor(iterable.into_object(self.runner.vm))
                .map(Box::new),
        }
    }

    /// Stores the next item, and gives the operation to go on with. `None` at the cursor's end.
    #[inline(always)]
    pub fn next(
        &mut self,
        to: Target,
        cursor: Register,
        pair: bool,
        body: Label,
    ) -> PyResult<Option<Label>> {
        if let Value::Cursor(cursor) = self.slot(cursor)
            && let Cursor::Range {
                next,
                step,
                remaining: remaining @ 1..,
            } = &mut **cursor
        {
            let item = Value::Int(*next);
            (*next, *remaining) = (next.wrapping_add(*step), *remaining - 1);
            self.set(to.register, item);
            return Ok(Some(body));
        }
        self.next_of_any(to, cursor, pair, body)
    }

    #[inline(never)]
    fn next_of_any(
        &mut self,
        to: Target,
        cursor: Register,
        pair: bool,
        body: Label,
    ) -> PyResult<Option<Label>> {
        let (runner, ops) = (self.runner, &self.body.ops);
        let item = match &mut self.slots[usize::from(cursor)] {
            Value::Cursor(cursor) => {
                if pair
                    && cursor.makes_pairs()
                    && let Op::Unpack { targets, .. } = &ops[body as usize]
                    && let [first, second] = targets[..]
                {
                    let Some((one, other)) = runner.next_pair(cursor, first.usage, second.usage)?
                    else {
                        return Ok(None);
                    };
                    self.set(first.register, one);
                    self.set(second.register, other);
                    return Ok(Some(body + 1));
                }
                runner.next(cursor, to.usage)?
            }
            // RustPython called this generator expression, and passed it a real iterator.
            iterator => runner.next_of_object(&iterator.to_object(runner.vm), None, to.usage)?,
        };
        Ok(item.map(|item| {
            self.set(to.register, item);
            body
        }))
    }
}

impl Cursor {
    /// `None` for a step of zero, which raises.
    pub fn range(start: i64, stop: i64, step: i64) -> Option<Self> {
        let distance = match step.signum() {
            0 => return None,
            1 if start < stop => stop.abs_diff(start),
            -1 if start > stop => stop.abs_diff(start),
            _ => 0,
        };
        Some(Self::Range {
            next: start,
            step,
            remaining: distance.div_ceil(step.unsigned_abs()),
        })
    }

    pub fn of_range(range: &PyRange) -> Option<Self> {
        let int = |int: &PyIntRef| int.as_bigint().to_i64();
        Self::range(int(&range.start)?, int(&range.stop)?, int(&range.step)?)
    }

    pub fn dict(dict: &Py<PyDict>, view: View) -> Self {
        Self::Dict {
            dict: dict.to_owned(),
            view,
            next: 0,
            size: size_of(dict),
        }
    }

    #[inline]
    fn makes_pairs(&self) -> bool {
        match self {
            Self::Zip(parts) => parts.len() == 2,
            _ => matches!(
                self,
                Self::Enumerate { .. }
                    | Self::Dict {
                        view: View::Items,
                        ..
                    }
            ),
        }
    }
}

impl Runner<'_> {
    /// `iter`.
    pub fn cursor(self, iterable: PyObjectRef) -> PyResult<Cursor> {
        if let Some(cursor) = self.own_cursor(&iterable) {
            return Ok(cursor);
        }
        let is_globals = self.is_globals(&iterable);
        let vm = self.write_back_unless(self.cache_safe(&iterable));
        let iterator: PyObjectRef = PyIter::try_from_object(vm, iterable)?.into();
        Ok(match generator_wrappers::holder_of(&iterator) {
            Some(holder) => Cursor::Wrapped {
                wrapper: iterator,
                holder,
            },
            None => Cursor::Object {
                cache_safe: self.cache_safe(&iterator).filter(|_| !is_globals),
                iterator,
            },
        })
    }

    /// A cursor that reads the container directly. The globals get none, as their dict may be out
    /// of date.
    fn own_cursor(self, iterable: &PyObject) -> Option<Cursor> {
        let vm = self.vm;
        if let Some(list) = iterable.exact::<PyList>(vm) {
            Some(Cursor::List {
                list: list.to_owned(),
                next: 0,
            })
        } else if let Some(tuple) = iterable.exact::<PyTuple>(vm) {
            Some(Cursor::Tuple {
                tuple: tuple.to_owned(),
                next: 0,
            })
        } else if let Some(text) = iterable.exact::<PyStr>(vm) {
            text.kind().is_ascii().then(|| Cursor::Ascii {
                text: text.to_owned(),
                next: 0,
            })
        } else if let Some(range) = iterable.exact::<PyRange>(vm) {
            Cursor::of_range(range)
        } else if self.is_globals(iterable) {
            None
        } else {
            Some(Cursor::dict(iterable.exact(vm)?, View::Keys))
        }
    }

    #[inline]
    pub fn next(self, cursor: &mut Cursor, usage: Usage) -> PyResult<Option<Value>> {
        let vm = self.vm;
        let advance = |next: &mut usize| std::mem::replace(next, *next + 1);
        Ok(match cursor {
            Cursor::Range { remaining: 0, .. } | Cursor::Reversed { remaining: 0, .. } => None,
            Cursor::Range {
                next,
                step,
                remaining,
            } => {
                *remaining -= 1;
                Some(Value::Int(std::mem::replace(
                    next,
                    next.wrapping_add(*step),
                )))
            }
            Cursor::List { list, next } => list
                .borrow_vec()
                .get(advance(next))
                .map(|it| self.borrowed_value(it, usage)),
            Cursor::Tuple { tuple, next } => tuple
                .as_slice()
                .get(advance(next))
                .map(|it| self.borrowed_value(it, usage)),
            Cursor::Ascii { text, next } => text
                .as_bytes()
                .get(advance(next))
                .map(|byte| Value::Object(vm.ctx().latin1_char(*byte).into())),
            Cursor::Reversed { list, remaining } => {
                *remaining -= 1;
                list.borrow_vec()
                    .get(*remaining)
                    .map(|item| self.borrowed_value(item, usage))
            }
            _ => return self.next_of_other(cursor, usage),
        })
    }

    #[inline(never)]
    fn next_of_other(self, cursor: &mut Cursor, usage: Usage) -> PyResult<Option<Value>> {
        let vm = self.vm;
        let tuple = |items: Vec<_>| Value::Object(vm.ctx().new_tuple(items).into());
        Ok(match cursor {
            Cursor::Generator(generator) => {
                let value = self.resume(generator, Input::Send(Value::None), false)?;
                (!generator.is_finished()).then_some(value)
            }
            Cursor::Wrapped { wrapper, holder } => self
                .resume_wrapped(wrapper, holder, Value::None, false)?
                .ok(),
            Cursor::Object {
                iterator,
                cache_safe,
            } => self.next_of_object(iterator, *cache_safe, usage)?,
            Cursor::Dict {
                view: View::Keys, ..
            } => self
                .next_entry(cursor)?
                .map(|(key, _)| self.owned_value(key, usage)),
            Cursor::Dict {
                view: View::Values, ..
            } => self
                .next_entry(cursor)?
                .map(|(_, value)| self.owned_value(value, usage)),
            Cursor::Map { function, items } => {
                let Some(item) = self.next(items, Usage::Escaping)? else {
                    return Ok(None);
                };
                match self.call_key(function, &item.into_object(vm)) {
                    Err(raised) if raised.fast_isinstance(vm.ctx().exceptions.stop_iteration) => {
                        None
                    }
                    result => Some(result?),
                }
            }
            Cursor::Zip(parts) => {
                let mut items = Vec::with_capacity(parts.len());
                for part in parts {
                    let Some(item) = self.next(part, Usage::Escaping)? else {
                        return Ok(None);
                    };
                    items.push(item.into_object(vm));
                }
                Some(tuple(items))
            }
            _ => {
                let pair = self.next_pair(cursor, Usage::Escaping, Usage::Escaping)?;
                pair.map(|(one, other)| tuple(vec![one.into_object(vm), other.into_object(vm)]))
            }
        })
    }

    /// The two parts of the next item, without a tuple. The cursor must be one that makes pairs.
    fn next_pair(
        self,
        cursor: &mut Cursor,
        first: Usage,
        second: Usage,
    ) -> PyResult<Option<(Value, Value)>> {
        Ok(match cursor {
            Cursor::Enumerate { items, count } => self
                .next(items, second)?
                .map(|item| (Value::Int(std::mem::replace(count, *count + 1)), item)),
            Cursor::Zip(parts) => match self.next(&mut parts[0], first)? {
                Some(one) => self.next(&mut parts[1], second)?.map(|other| (one, other)),
                None => None,
            },
            _ => self.next_entry(cursor)?.map(|(key, value)| {
                (
                    self.owned_value(key, first),
                    self.owned_value(value, second),
                )
            }),
        })
    }

    fn next_entry(self, cursor: &mut Cursor) -> PyResult<Option<(PyObjectRef, PyObjectRef)>> {
        let Cursor::Dict {
            dict, next, size, ..
        } = cursor
        else {
            return Ok(None);
        };
        if size_of(dict) != *size {
            return Err(self
                .vm
                .new_runtime_error("dictionary changed size during iteration"));
        }
        Ok(dict.next_entry(*next).map(|(after, key, value)| {
            *next = after;
            (key, value)
        }))
    }

    fn next_of_object(
        self,
        iterator: &PyObject,
        proof: Option<CacheSafe>,
        usage: Usage,
    ) -> PyResult<Option<Value>> {
        Ok(
            match PyIter::new(iterator).next(self.write_back_unless(proof))? {
                PyIterReturn::Return(item) => Some(self.owned_value(item, usage)),
                PyIterReturn::StopIteration(_) => None,
            },
        )
    }
}

/// The dict's number of entries, with and without the deleted ones.
fn size_of(dict: &Py<PyDict>) -> (usize, usize) {
    let size = dict.size();
    (size.entries_size, size.used)
}
