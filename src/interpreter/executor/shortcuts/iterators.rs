//! The builtins that make an iterator, which needs no object if a loop or a shortcut uses it up.

use rustpython_vm::AsObject;
use rustpython_vm::builtins::{PyList, PyRange, PyStr};

use crate::interpreter::executor::program::op::{Op, Source, Target, Usage};
use crate::interpreter::executor::run::frame::{Frame, OrUnfit, Quick, UNFIT, require};
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::{Cursor, Value, View};

/// Whatever collects a longer range is left to RustPython, where a size check sees it.
const SHORT_RANGE: u64 = 1 << 20;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn iterator(
        &mut self,
        owner: Shortcut,
        arguments: &[Source],
        to: Target,
        following: &Op,
    ) -> Quick<Box<Cursor>> {
        let is_looped_over = to.usage == Usage::Iterated;
        require(is_looped_over || self.is_used_up(owner, arguments, to, following))?;
        let cursor = self.new_cursor(owner, arguments)?;
        require(is_looped_over || owner != Shortcut::Range || is_short(&cursor))?;
        Ok(cursor)
    }

    /// Whether the next operation hands it to a shortcut that cannot turn it down.
    fn is_used_up(
        &self,
        owner: Shortcut,
        arguments: &[Source],
        result: Target,
        following: &Op,
    ) -> bool {
        use Shortcut::*;
        let Op::Call { to, call } = following else {
            return false;
        };
        let (Value::Shortcut(user), [others @ .., last]) =
            (self.get(call.callee), &*call.arguments)
        else {
            return false;
        };
        let gives_ints = || {
            let function = arguments.first().and_then(|it| self.get(*it).object());
            let function =
                function.and_then(|it| self.runner.machine.natives.recognise(it, self.runner.vm));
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

    fn new_cursor(&mut self, shortcut: Shortcut, arguments: &[Source]) -> Quick<Box<Cursor>> {
        let vm = self.runner.vm;
        let int = |source| self.get(source).int(vm).or_unfit();
        let view = |dict, view| self.receiver(dict).map(|dict| Cursor::dict(dict, view));
        Ok(Box::new(match (shortcut, arguments) {
            (Shortcut::Range, &[stop]) => Cursor::range(0, int(stop)?, 1).or_unfit()?,
            (Shortcut::Range, &[start, stop]) => {
                Cursor::range(int(start)?, int(stop)?, 1).or_unfit()?
            }
            (Shortcut::Range, &[start, stop, step]) => {
                Cursor::range(int(start)?, int(stop)?, int(step)?).or_unfit()?
            }
            (Shortcut::Keys, &[dict]) => view(dict, View::Keys)?,
            (Shortcut::Values, &[dict]) => view(dict, View::Values)?,
            (Shortcut::Items, &[dict]) => view(dict, View::Items)?,
            (Shortcut::Reversed, &[range]) if let Value::Cursor(range) = self.get(range) => {
                let Cursor::Range {
                    next,
                    step,
                    remaining,
                } = **range
                else {
                    return Err(UNFIT);
                };
                // These wrap as the loop does, and so meet the same numbers.
                let last = next.wrapping_add(step.wrapping_mul(remaining.wrapping_sub(1) as i64));
                Cursor::Range {
                    next: last,
                    step: step.wrapping_neg(),
                    remaining,
                }
            }
            (Shortcut::Map, &[function, items]) => {
                let (machine, callee) =
                    (self.runner.machine, self.get(function).object().or_unfit()?);
                // Any other might ask for its caller's frame.
                let is_ours = || machine.body_of(callee.downcast_ref()?, vm);
                require(machine.natives.recognise(callee, vm).is_some() || is_ours().is_some())?;
                require(self.is_plainly_iterable(items))?;
                Cursor::Map {
                    function: self.take_object(function),
                    items: self.take_cursor(items)?,
                }
            }
            (Shortcut::Reversed, &[list]) => {
                let list = self.get(list).exact::<PyList>(vm).or_unfit()?;
                Cursor::Reversed {
                    list: list.to_owned(),
                    remaining: list.borrow_vec().len(),
                }
            }
            (Shortcut::Enumerate, &[items] | &[items, _]) => {
                let count = arguments.get(1).map_or(Ok(0), |start| int(*start))?;
                require(count < i64::MAX / 2 && self.is_plainly_iterable(items))?;
                Cursor::Enumerate {
                    items: self.take_cursor(items)?,
                    count,
                }
            }
            (Shortcut::Zip, [_, ..]) => {
                require(arguments.iter().all(|part| self.is_plainly_iterable(*part)))?;
                let parts = arguments
                    .iter()
                    .map(|part| self.take_cursor(*part).map(|cursor| *cursor));
                Cursor::Zip(parts.collect::<Result<_, _>>()?)
            }
            _ => return Err(UNFIT),
        }))
    }

    /// Whether `iter` takes it, and neither that nor asking for its length runs Python code.
    pub(super) fn is_plainly_iterable(&self, source: Source) -> bool {
        let (runner, types) = (self.runner, &self.runner.vm.ctx.types);
        let Value::Object(object) = self.get(source) else {
            return self.is_cursor(source);
        };
        let class = object.class();
        let is_known = class.is(types.range_type) || class.is(types.generator_type);
        is_known || runner.is_quiet(self.get(source)) && class.slots().iter.load().is_some()
    }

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
