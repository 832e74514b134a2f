//! Short paths for common builtins and methods. Each gives CPython's answer, or does not fit.

mod aggregates;
mod containers;
mod heaps;
mod iterators;
mod scalars;
mod sorting;
mod strings;

use rustpython_vm::PyObjectRef;

use super::program::op::{Op, Source, Target};
use super::run::frame::{Frame, OrUnfit, Quick, UNFIT};
use super::values::shortcut::Shortcut;
use super::values::value::Value;

impl Frame<'_> {
    /// A method's first argument is its receiver.
    #[inline(never)]
    pub(super) fn call_shortcut(
        &mut self,
        shortcut: Shortcut,
        arguments: &[Source],
        keywords: &[PyObjectRef],
        (to, following): (Target, &Op),
    ) -> Quick<Value> {
        use Shortcut::*;
        let runner = self.runner;
        let result = match (shortcut, arguments) {
            (Min | Max, _) => self.extreme(shortcut, arguments, keywords)?,
            (Sorted | Sort, [items, options @ ..]) if options.len() == keywords.len() => {
                self.sort(shortcut, *items, options, keywords)?
            }
            _ if !keywords.is_empty() => return Err(UNFIT),
            (Len, [sized]) => Value::Int(runner.length(self.get(*sized)).or_unfit()? as i64),
            (
                Append | Extend | Pop | Get | SetDefault | Add | PopFront | PushBack | PushFront,
                [receiver, rest @ ..],
            ) => self.container_method(shortcut, *receiver, rest, to.usage)?,
            (Range | Enumerate | Zip | Map | Reversed | Items | Keys | Values, _) => {
                Value::Cursor(self.iterator(shortcut, arguments, to, following)?)
            }
            (Sum | List | Tuple | Set | Any | All | Join | Next, _) => {
                self.consume(shortcut, arguments)?
            }
            (HeapPush | HeapPop, [heap, rest @ ..]) => self.heap(shortcut, *heap, rest)?,
            (BitLength, [int]) => {
                let int = self.get(*int).int(runner.vm).or_unfit()?.unsigned_abs();
                Value::Int((u64::BITS - int.leading_zeros()).into())
            }
            (StartsWith | EndsWith, [text, part]) => {
                strings::has_end(shortcut, self.get(*text), self.get(*part), runner.vm)
                    .or_unfit()?
            }
            (Split, [text, separator @ ..]) if separator.len() < 2 => {
                runner.split(self.get(*text), separator.first().map(|it| self.get(*it)))?
            }
            (Replace, [text, old, new]) => {
                strings::replace([text, old, new].map(|it| self.get(*it)), runner.vm).or_unfit()?
            }
            (_, [one]) if shortcut.is_method() => {
                strings::method(shortcut, self.get(*one), runner.vm).or_unfit()?
            }
            (_, [one, other]) if shortcut.is_method() => {
                strings::method_of_two(shortcut, self.get(*one), self.get(*other), runner.vm)
                    .or_unfit()?
            }
            (Pow, [base, power, modulus]) => {
                let int = |source: &Source| self.get(*source).int(runner.vm).or_unfit();
                Value::Int(
                    scalars::modular_power(int(base)?, int(power)?, int(modulus)?).or_unfit()?,
                )
            }
            (_, [one]) => runner.of_one(shortcut, self.get(*one)).or_unfit()?,
            (_, [one, other]) => runner
                .of_two(shortcut, self.get(*one), self.get(*other))
                .or_unfit()?,
            _ => return Err(UNFIT),
        };
        arguments
            .iter()
            .for_each(|argument| self.release(*argument));
        Ok(result)
    }
}
