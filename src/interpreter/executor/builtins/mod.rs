//! Fast paths for common builtins and methods. Each gives CPython's answer, or bails out before it
//! has changed anything.
//!
//! To add one, list its name in `values/known_builtin.rs`, and give it an arm here.

mod aggregates;
mod containers;
mod heaps;
mod iterators;
mod scalars;
mod sorting;
mod strings;

use rustpython_vm::PyObjectRef;

use super::program::op::{Op, Source, Target};
use super::run::frame::{FastResult, Frame, OrSlowPath, SLOW_PATH};
use super::values::known_builtin::KnownBuiltin;
use super::values::value::Value;

impl Frame<'_> {
    /// A method's first argument is its receiver. `following` is the next operation.
    #[inline(never)]
    pub(super) fn call_builtin(
        &mut self,
        builtin: KnownBuiltin,
        arguments: &[Source],
        keywords: &[PyObjectRef],
        (to, following): (Target, &Op),
    ) -> FastResult<Value> {
        use KnownBuiltin::*;
        let runner = self.runner;
        let result = match (builtin, arguments) {
            (Min | Max, _) => self.min_or_max(builtin, arguments, keywords)?,
            (Sorted | Sort, [items, options @ ..]) if options.len() == keywords.len() => {
                self.sort(builtin, *items, options, keywords)?
            }
            _ if !keywords.is_empty() => return Err(SLOW_PATH),
            (Len, [sized]) => Value::Int(runner.length(self.get(*sized)).or_slow_path()? as i64),
            (
                Append | Extend | Pop | Get | SetDefault | Add | PopFront | PushBack | PushFront,
                [receiver, rest @ ..],
            ) => self.container_method(builtin, *receiver, rest, to.usage)?,
            (Range | Enumerate | Zip | Map | Reversed | Items | Keys | Values, _) => {
                Value::Cursor(self.iterator(builtin, arguments, to, following)?)
            }
            (Sum | List | Tuple | Set | Any | All | Join | Next, _) => {
                self.consume(builtin, arguments)?
            }
            (HeapPush | HeapPop, [heap, rest @ ..]) => self.heap(builtin, *heap, rest)?,
            (BitLength, [int]) => {
                let int = self.get(*int).int(runner.vm).or_slow_path()?.unsigned_abs();
                Value::Int((u64::BITS - int.leading_zeros()).into())
            }
            (StartsWith | EndsWith, [text, part]) => {
                strings::starts_or_ends_with(builtin, self.get(*text), self.get(*part), runner.vm)
                    .or_slow_path()?
            }
            (Split, [text, separator @ ..]) if separator.len() < 2 => {
                runner.split(self.get(*text), separator.first().map(|it| self.get(*it)))?
            }
            (Replace, [text, old, new]) => {
                strings::replace([text, old, new].map(|it| self.get(*it)), runner.vm)
                    .or_slow_path()?
            }
            (_, [one]) if builtin.is_method() => {
                strings::method(builtin, self.get(*one), runner.vm).or_slow_path()?
            }
            (_, [one, other]) if builtin.is_method() => {
                strings::method_with_argument(builtin, self.get(*one), self.get(*other), runner.vm)
                    .or_slow_path()?
            }
            (Pow, [base, power, modulus]) => {
                let int = |source: &Source| self.get(*source).int(runner.vm).or_slow_path();
                Value::Int(
                    scalars::modular_power(int(base)?, int(power)?, int(modulus)?)
                        .or_slow_path()?,
                )
            }
            (_, [one]) => runner
                .call_with_one(builtin, self.get(*one))
                .or_slow_path()?,
            (_, [one, other]) => runner
                .call_with_two(builtin, self.get(*one), self.get(*other))
                .or_slow_path()?,
            _ => return Err(SLOW_PATH),
        };
        arguments
            .iter()
            .for_each(|argument| self.release(*argument));
        Ok(result)
    }
}
