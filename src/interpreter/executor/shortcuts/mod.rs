//! Short paths for common builtins and methods. Each gives CPython's answer, or does not fit.

mod aggregates;
mod containers;
mod heaps;
mod scalars;
mod sorting;
mod strings;

use rustpython_vm::PyObjectRef;

use super::program::op::{Source, Usage};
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
        usage: Usage,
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
                Append | Extend | Pop | Get | SetDefault | Add | PushBack | PushFront,
                [receiver, rest @ ..],
            ) => self.container_method(shortcut, *receiver, rest, usage)?,
            (Range | Enumerate | Zip | Reversed | Items | Keys | Values, _)
                if usage == Usage::Iterated =>
            {
                Value::Cursor(self.new_cursor(shortcut, arguments)?)
            }
            (Sum | List | Tuple | Join | Next, _) => self.consume(shortcut, arguments)?,
            (HeapPush | HeapPop, [heap, rest @ ..]) => self.heap(shortcut, *heap, rest)?,
            (_, [one]) if shortcut.is_method() => {
                strings::method(shortcut, self.get(*one), runner.vm).or_unfit()?
            }
            (StartsWith | EndsWith, [text, part]) => {
                strings::has_end(shortcut, self.get(*text), self.get(*part), runner.vm)
                    .or_unfit()?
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
