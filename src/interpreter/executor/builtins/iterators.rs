//! The builtins that make an iterator, such as `range` and `zip`. The iterator can be a [`Cursor`],
//! with no Python object, if a loop or another fast path consumes it at once.

use rustpython_vm::AsObject;
use rustpython_vm::builtins::{PyList, PyRange, PyStr};

use crate::interpreter::executor::program::op::{Op, Source, Target, Usage};
use crate::interpreter::executor::run::frame::{FastResult, Frame, OrSlowPath, SLOW_PATH, require};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::value::{Cursor, Value, View};

/// Collecting a longer range is left to RustPython, where the size check sees it.
const SHORT_RANGE: u64 = 1 << 20;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn iterator(
        &mut self,
        owner: KnownBuiltin,
        arguments: &[Source],
        to: Target,
        following: &Op,
    ) -> FastResult<Box<Cursor>> {
        let is_looped_over = to.usage == Usage::Iterated;
        require(is_looped_over || self.is_consumed_next(owner, arguments, to, following))?;
        let cursor = self.new_cursor(owner, arguments)?;
        require(is_looped_over || owner != KnownBuiltin::Range || is_short(&cursor))?;
        Ok(cursor)
    }

    /// Whether the next operation passes the iterator to a fast path that is sure not to bail out.
    /// The slow path could not take a cursor.
    fn is_consumed_next(
        &self,
        owner: KnownBuiltin,
        arguments: &[Source],
        result: Target,
        following: &Op,
    ) -> bool {
        use KnownBuiltin::*;
        let Op::Call { to, call } = following else {
            return false;
        };
        let (Value::Builtin(user), [others @ .., last]) = (self.get(call.callee), &*call.arguments)
        else {
            return false;
        };
        let gives_ints = || {
            let function = arguments.first().and_then(|it| self.get(*it).object());
            let function =
                function.and_then(|it| self.runner.state.registry.recognise(it, self.runner.vm));
            owner == Range || owner == Map && matches!(function, Some(Int | Len | Ord))
        };
        let takes_it = match (user, others) {
            (All | Any | List | Max | Min | Set | Sorted | Tuple, []) => true,
            (Enumerate, []) => to.usage == Usage::Iterated,
            (Reversed, []) => to.usage == Usage::Iterated && owner == Range,
            (Sum, []) => gives_ints(),
            (Join, [separator]) => self
                .get(*separator)
                .exact::<PyStr>(self.runner.vm)
                .is_some(),
            _ => false,
        };
        takes_it
            && result.usage == Usage::Argument
            && *last == result.register.into()
            && call.keywords.is_empty()
    }

    fn new_cursor(
        &mut self,
        builtin: KnownBuiltin,
        arguments: &[Source],
    ) -> FastResult<Box<Cursor>> {
        let vm = self.runner.vm;
        let int = |source| self.get(source).int(vm).or_slow_path();
        let view = |dict, view| self.receiver(dict).map(|dict| Cursor::dict(dict, view));
        Ok(Box::new(match (builtin, arguments) {
            (KnownBuiltin::Range, &[stop]) => Cursor::range(0, int(stop)?, 1).or_slow_path()?,
            (KnownBuiltin::Range, &[start, stop]) => {
                Cursor::range(int(start)?, int(stop)?, 1).or_slow_path()?
            }
            (KnownBuiltin::Range, &[start, stop, step]) => {
                Cursor::range(int(start)?, int(stop)?, int(step)?).or_slow_path()?
            }
            (KnownBuiltin::Keys, &[dict]) => view(dict, View::Keys)?,
            (KnownBuiltin::Values, &[dict]) => view(dict, View::Values)?,
            (KnownBuiltin::Items, &[dict]) => view(dict, View::Items)?,
            (KnownBuiltin::Reversed, &[range]) if let Value::Cursor(range) = self.get(range) => {
                let Cursor::Range {
                    next,
                    step,
                    remaining,
                } = **range
                else {
                    return Err(SLOW_PATH);
                };
                // This arithmetic wraps just as the loop's does, so it meets the same numbers.
                let last = next.wrapping_add(step.wrapping_mul(remaining.wrapping_sub(1) as i64));
                Cursor::Range {
                    next: last,
                    step: step.wrapping_neg(),
                    remaining,
                }
            }
            (KnownBuiltin::Map, &[function, items]) => {
                let (state, callee) = (
                    self.runner.state,
                    self.get(function).object().or_slow_path()?,
                );
                // Any other function might look at its caller's frame.
                let is_ours = || state.body_of(callee.downcast_ref()?, vm);
                require(state.registry.recognise(callee, vm).is_some() || is_ours().is_some())?;
                require(self.is_plainly_iterable(items))?;
                Cursor::Map {
                    function: self.take_object(function),
                    items: self.take_cursor(items)?,
                }
            }
            (KnownBuiltin::Reversed, &[list]) => {
                let list = self.get(list).exact::<PyList>(vm).or_slow_path()?;
                Cursor::Reversed {
                    list: list.to_owned(),
                    remaining: list.borrow_vec().len(),
                }
            }
            (KnownBuiltin::Enumerate, &[items] | &[items, _]) => {
                let count = arguments.get(1).map_or(Ok(0), |start| int(*start))?;
                require(count < i64::MAX / 2 && self.is_plainly_iterable(items))?;
                Cursor::Enumerate {
                    items: self.take_cursor(items)?,
                    count,
                }
            }
            (KnownBuiltin::Zip, [_, ..]) => {
                require(arguments.iter().all(|part| self.is_plainly_iterable(*part)))?;
                let parts = arguments
                    .iter()
                    .map(|part| self.take_cursor(*part).map(|cursor| *cursor));
                Cursor::Zip(parts.collect::<Result<_, _>>()?)
            }
            _ => return Err(SLOW_PATH),
        }))
    }

    /// Whether `iter` accepts the operand, and neither `iter` nor `len` would run Python code.
    pub(super) fn is_plainly_iterable(&self, source: Source) -> bool {
        let (runner, types) = (self.runner, &self.runner.vm.ctx().types);
        let Value::Object(object) = self.get(source) else {
            return self.is_cursor(source);
        };
        let class = object.class();
        let is_known = class.is(types.range_type) || class.is(types.generator_type);
        is_known || runner.cache_safe(object).is_some() && class.slots().iter.load().is_some()
    }

    /// Whether it is plainly iterable, and not a range too long to collect.
    pub(super) fn is_collectable(&self, source: Source) -> bool {
        let range = self.get(source).exact::<PyRange>(self.runner.vm);
        self.is_plainly_iterable(source)
            && range.is_none_or(|it| Cursor::of_range(it).is_some_and(|it| is_short(&it)))
    }
}

fn is_short(range: &Cursor) -> bool {
    matches!(
        range,
        Cursor::Range {
            remaining: ..=SHORT_RANGE,
            ..
        }
    )
}
