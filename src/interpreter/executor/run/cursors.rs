//! Loops.

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyDict, PyIntRef, PyList, PyRange, PyStr, PyTuple};
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, TryFromObject};

use super::frame::{Frame, Runner};
use super::generators::Input;
use super::shell;
use crate::interpreter::executor::program::op::{Label, Op, Register, Source, Target, Usage};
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

    /// Gives the operation to go on with, or `None` at the end.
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
            // RustPython made the iterator of this generator expression.
            iterator => runner.next_foreign(&iterator.to_object(runner.vm), false, to.usage)?,
        };
        Ok(item.map(|item| {
            self.set(to.register, item);
            body
        }))
    }
}

impl Cursor {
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
    /// Does what `iter` does.
    pub fn cursor(self, iterable: PyObjectRef) -> PyResult<Cursor> {
        if let Some(cursor) = self.own_cursor(&iterable) {
            return Ok(cursor);
        }
        if !self.traits(&iterable).is_quiet {
            self.publish();
        }
        let iterator: PyObjectRef = PyIter::try_from_object(self.vm, iterable)?.into();
        Ok(match shell::core_of(&iterator) {
            Some(core) => Cursor::Shell {
                shell: iterator,
                core,
            },
            None => Cursor::Foreign {
                is_quiet: self.traits(&iterator).is_quiet,
                iterator,
            },
        })
    }

    fn own_cursor(self, iterable: &PyObject) -> Option<Cursor> {
        let vm = self.vm;
        if let Some(list) = iterable.downcast_ref_if_exact::<PyList>(vm) {
            Some(Cursor::List {
                list: list.to_owned(),
                next: 0,
            })
        } else if let Some(tuple) = iterable.downcast_ref_if_exact::<PyTuple>(vm) {
            Some(Cursor::Tuple {
                tuple: tuple.to_owned(),
                next: 0,
            })
        } else if let Some(text) = iterable.downcast_ref_if_exact::<PyStr>(vm) {
            text.kind().is_ascii().then(|| Cursor::Ascii {
                text: text.to_owned(),
                next: 0,
            })
        } else if let Some(range) = iterable.downcast_ref_if_exact::<PyRange>(vm) {
            Cursor::of_range(range)
        } else if self.is_globals(iterable) {
            Some(Cursor::Foreign {
                iterator: iterable.to_owned().get_iter(vm).ok()?.into(),
                is_quiet: false,
            })
        } else {
            Some(Cursor::dict(
                iterable.downcast_ref_if_exact(vm)?,
                View::Keys,
            ))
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
                .map(|it| self.read(it, usage)),
            Cursor::Tuple { tuple, next } => tuple
                .as_slice()
                .get(advance(next))
                .map(|it| self.read(it, usage)),
            Cursor::Ascii { text, next } => text
                .as_bytes()
                .get(advance(next))
                .map(|byte| Value::Object(vm.ctx.latin1_char(*byte).into())),
            Cursor::Reversed { list, remaining } => {
                *remaining -= 1;
                list.borrow_vec()
                    .get(*remaining)
                    .map(|item| self.read(item, usage))
            }
            _ => return self.next_of_other(cursor, usage),
        })
    }

    #[inline(never)]
    fn next_of_other(self, cursor: &mut Cursor, usage: Usage) -> PyResult<Option<Value>> {
        let vm = self.vm;
        let tuple = |items: Vec<_>| Value::Object(vm.ctx.new_tuple(items).into());
        Ok(match cursor {
            Cursor::Generator(generator) => {
                let value = self.resume(generator, Input::Send(Value::None), false)?;
                (!generator.is_finished()).then_some(value)
            }
            Cursor::Shell { shell, core } => {
                self.resume_shell(shell, core, Value::None, false)?.ok()
            }
            Cursor::Foreign { iterator, is_quiet } => {
                self.next_foreign(iterator, *is_quiet, usage)?
            }
            Cursor::Dict {
                view: View::Keys, ..
            } => self
                .next_entry(cursor)?
                .map(|(key, _)| self.adopt(key, usage)),
            Cursor::Dict {
                view: View::Values, ..
            } => self
                .next_entry(cursor)?
                .map(|(_, value)| self.adopt(value, usage)),
            Cursor::Map { function, items } => {
                let Some(item) = self.next(items, Usage::Kept)? else {
                    return Ok(None);
                };
                match self.call_key(function, &item.into_object(vm)) {
                    Err(raised) if raised.fast_isinstance(vm.ctx.exceptions.stop_iteration) => None,
                    result => Some(result?),
                }
            }
            Cursor::Zip(parts) => {
                let mut items = Vec::with_capacity(parts.len());
                for part in parts {
                    let Some(item) = self.next(part, Usage::Kept)? else {
                        return Ok(None);
                    };
                    items.push(item.into_object(vm));
                }
                Some(tuple(items))
            }
            _ => {
                let pair = self.next_pair(cursor, Usage::Kept, Usage::Kept)?;
                pair.map(|(one, other)| tuple(vec![one.into_object(vm), other.into_object(vm)]))
            }
        })
    }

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
            _ => self
                .next_entry(cursor)?
                .map(|(key, value)| (self.adopt(key, first), self.adopt(value, second))),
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

    fn next_foreign(
        self,
        iterator: &PyObject,
        is_quiet: bool,
        usage: Usage,
    ) -> PyResult<Option<Value>> {
        if !is_quiet {
            self.publish();
        }
        Ok(match PyIter::new(iterator).next(self.vm)? {
            PyIterReturn::Return(item) => Some(self.adopt(item, usage)),
            PyIterReturn::StopIteration(_) => None,
        })
    }
}

/// Its entries, with and without those that were deleted.
fn size_of(dict: &Py<PyDict>) -> (usize, usize) {
    let size = dict.size();
    (size.entries_size, size.used)
}
