//! A backtracking matcher, which runs a compiled program over text.

use rustpython_vm::{PyResult, VirtualMachine};

use super::characters::{Class, Folding, Text};
use super::program::{Bounds, Greediness, Program, Step};
use super::starts::Starts;
use crate::interpreter::limits::sizes::make_room;
use crate::interpreter::limits::stack;
use crate::interpreter::limits::stop::checkpoint;

pub const UNSET: usize = usize::MAX;
/// The work, in steps and characters, between two checkpoints.
const CHECKPOINT_INTERVAL: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
pub enum MatchMode {
    Search,
    AtStart,
    Whole,
}

/// An entry of the backtracking stack. `step` is the step that pushed it.
#[derive(Clone, Copy)]
enum Backtrack {
    Restore {
        register: u32,
        value: usize,
    },
    Resume {
        next: u32,
        at: usize,
    },
    /// A greedy run that can give characters back, down to `least`.
    Shorten {
        step: u32,
        at: usize,
        least: usize,
    },
    /// A lazy run that can take `more` characters.
    Lengthen {
        step: u32,
        at: usize,
        more: usize,
    },
    /// A lazy loop that can go through its body again.
    Repeat {
        step: u32,
        at: usize,
    },
}

/// A step to run, and the position to run it at.
type Place = (usize, usize);

/// Matches one program. It keeps its buffers from one match to the next.
pub struct Matcher<'a> {
    program: &'a Program,
    starts: &'a Starts,
    registers: Vec<usize>,
    backtracks: Vec<Backtrack>,
    work: usize,
    vm: &'a VirtualMachine,
}

impl<'a> Matcher<'a> {
    pub fn new(program: &'a Program, starts: &'a Starts, vm: &'a VirtualMachine) -> Self {
        let registers = vec![UNSET; program.registers];
        Self {
            program,
            starts,
            registers,
            backtracks: Vec::new(),
            work: 0,
            vm,
        }
    }

    /// The group positions of the last match, laid out as `Program::marks` describes.
    pub fn marks(&self) -> &[usize] {
        &self.registers[..self.program.marks]
    }

    /// The start and the end of the first match from `from` on. With `must_advance`, it may not end
    /// at `from`.
    pub fn find(
        &mut self,
        text: Text<'_>,
        from: usize,
        mode: MatchMode,
        must_advance: bool,
    ) -> PyResult<Option<(usize, usize)>> {
        self.registers.fill(UNSET);
        self.backtracks.clear();
        let first_end = match mode {
            MatchMode::Whole => text.bytes.len().max(from + usize::from(must_advance)),
            _ => from + usize::from(must_advance),
        };
        let mut start = from;
        loop {
            if mode == MatchMode::Search {
                let Some(next) = self.starts.find(text, start) else {
                    return Ok(None);
                };
                start = next;
            }
            if start.saturating_add(self.program.shortest) > text.bytes.len() {
                return Ok(None);
            } else if let Some(end) = self.run(text, (0, start), first_end)? {
                return Ok(Some((start, end)));
            }
            match text.next(start).filter(|_| mode == MatchMode::Search) {
                Some((_, next)) => start = next,
                None => return Ok(None),
            }
        }
    }

    /// Runs until a `Succeed` at or after `first_end`. A failure restores the registers.
    fn run(
        &mut self,
        text: Text<'_>,
        mut place: Place,
        first_end: usize,
    ) -> PyResult<Option<usize>> {
        let (program, base) = (self.program, self.backtracks.len());
        loop {
            self.count_work(1)?;
            let (index, at) = place;
            let onward = |at| (index + 1, at);
            let next = match program.steps[index] {
                Step::Succeed if at >= first_end => return Ok(Some(at)),
                Step::Succeed | Step::Fail => None,
                Step::Literal(wanted) => text
                    .next(at)
                    .filter(|it| it.0 == wanted)
                    .map(|it| onward(it.1)),
                Step::Class(class) => self.one_of(class, text, at).map(onward),
                Step::Anchor(anchor) => text.is_at(anchor, at).then_some(onward(at)),
                Step::Mark(mark) => {
                    self.set(mark, at)?;
                    if mark % 2 == 1 {
                        self.set(program.marks - 1, mark / 2 + 1)?;
                    }
                    Some(onward(at))
                }
                Step::Jump(next) => Some((next, at)),
                Step::Branch { other } if !self.could_start(index + 1, text, at) => {
                    Some((other, at))
                }
                Step::Branch { other } => {
                    self.push(Backtrack::Resume {
                        next: other as u32,
                        at,
                    })?;
                    Some(onward(at))
                }
                Step::Run {
                    class,
                    bounds,
                    greediness,
                } => self
                    .repeat_class(class, bounds, greediness, text, place)?
                    .map(onward),
                Step::Enter { register, until } => {
                    self.set(register, 0)?;
                    self.set(register + 1, UNSET)?;
                    Some((until, at))
                }
                Step::Until {
                    register,
                    body,
                    bounds,
                    is_lazy,
                } => {
                    let count = self.registers[register];
                    if count < bounds.least {
                        self.set(register, count + 1)?;
                        Some((body, at))
                    } else {
                        self.decide_on_loop(is_lazy, place)?
                    }
                }
                Step::Look {
                    behind,
                    is_wanted,
                    next,
                } => {
                    self.count_work(behind.min(at))?;
                    let start = (0..behind).try_fold(at, |at, _| text.before(at));
                    let end = start
                        .map(|start| self.run_once(text, onward(start)))
                        .transpose()?;
                    (end.flatten().is_some() == is_wanted).then_some((next, at))
                }
                Step::Atomic { bounds, next } => self
                    .repeat_possessively(bounds, text, onward(at))?
                    .map(|end| (next, end)),
                Step::SameAs { group, folding } => {
                    self.same_as(group, folding, text, at)?.map(onward)
                }
                Step::IfMatched { group, otherwise } => {
                    Some(self.span(group).map_or((otherwise, at), |_| onward(at)))
                }
            };
            place = match next {
                Some(next) => next,
                None => match self.backtrack(text, base)? {
                    Some(choice) => choice,
                    None => return Ok(None),
                },
            };
        }
    }

    /// Undoes all that was done since the last choice above `base` on the stack, and takes its next
    /// alternative.
    #[inline]
    fn backtrack(&mut self, text: Text<'_>, base: usize) -> PyResult<Option<Place>> {
        while self.backtracks.len() > base
            && let Some(entry) = self.backtracks.pop()
        {
            let choice = match entry {
                Backtrack::Restore { register, value } => {
                    self.registers[register as usize] = value;
                    None
                }
                Backtrack::Resume { next, at } => Some((next as usize, at)),
                Backtrack::Shorten { step, at, least } => self.shorten(step, at, least, text)?,
                Backtrack::Lengthen { step, at, more } => self.lengthen(step, at, more, text)?,
                Backtrack::Repeat { step, at } => self.repeat_body((step as usize, at))?,
            };
            if choice.is_some() {
                return Ok(choice);
            }
        }
        Ok(None)
    }

    #[inline]
    fn count_work(&mut self, work: usize) -> PyResult<()> {
        self.work += work * self.program.weight;
        if self.work < CHECKPOINT_INTERVAL {
            return Ok(());
        }
        self.work = 0;
        checkpoint(self.vm)
    }

    #[inline]
    fn push(&mut self, entry: Backtrack) -> PyResult<()> {
        make_room(&mut self.backtracks, 1, self.vm)?;
        self.backtracks.push(entry);
        Ok(())
    }

    #[inline]
    fn set(&mut self, register: usize, value: usize) -> PyResult<()> {
        let value = std::mem::replace(&mut self.registers[register], value);
        self.push(Backtrack::Restore {
            register: register as u32,
            value,
        })
    }

    #[inline]
    fn one_of(&self, class: usize, text: Text<'_>, at: usize) -> Option<usize> {
        let (point, after) = text.next(at)?;
        self.program.classes[class].contains(point).then_some(after)
    }

    /// False only if `step` is sure to fail at this position.
    #[inline]
    fn could_start(&self, mut step: usize, text: Text<'_>, at: usize) -> bool {
        while let Step::Mark(_) = self.program.steps[step] {
            step += 1;
        }
        match self.program.steps[step] {
            Step::Literal(wanted) => text.next(at).is_some_and(|(point, _)| point == wanted),
            Step::Class(class)
            | Step::Run {
                class,
                bounds: Bounds { least: 1.., .. },
                ..
            } => self.one_of(class, text, at).is_some(),
            _ => true,
        }
    }

    #[inline]
    fn repeat_class(
        &mut self,
        class: usize,
        bounds: Bounds,
        greediness: Greediness,
        text: Text<'_>,
        (step, start): Place,
    ) -> PyResult<Option<usize>> {
        let (class, step) = (&self.program.classes[class], step as u32);
        let (least, count) = self.pass_over(class, text, start, bounds.least)?;
        let more = bounds.most.saturating_sub(bounds.least);
        let is_enough = count == bounds.least;
        let (at, _) = match is_enough && greediness != Greediness::Lazy {
            true => self.pass_over(class, text, least, more)?,
            false => (least, 0),
        };
        match greediness {
            _ if !is_enough => return Ok(None),
            Greediness::Lazy => self.push(Backtrack::Lengthen { step, at, more })?,
            Greediness::Greedy if at > least => {
                self.push(Backtrack::Shorten { step, at, least })?
            }
            _ => {}
        }
        Ok(Some(at))
    }

    /// [`Text::run`], with checkpoints.
    #[inline]
    fn pass_over(
        &mut self,
        class: &Class,
        text: Text<'_>,
        mut at: usize,
        most: usize,
    ) -> PyResult<(usize, usize)> {
        const STRETCH: usize = 1 << 10;
        let mut total = 0;
        loop {
            let (end, count) = text.run(class, at, STRETCH.min(most - total));
            self.count_work(count)?;
            (at, total) = (end, total + count);
            if count < STRETCH {
                return Ok((at, total));
            }
        }
    }

    fn shorten(
        &mut self,
        step: u32,
        end: usize,
        least: usize,
        text: Text<'_>,
    ) -> PyResult<Option<Place>> {
        let (next, mut at) = (step as usize + 1, end);
        while at > least {
            self.count_work(1)?;
            at = text.before(at).unwrap_or(least);
            if self.could_start(next, text, at) {
                self.push(Backtrack::Shorten { step, at, least })?;
                return Ok(Some((next, at)));
            }
        }
        Ok(None)
    }

    fn lengthen(
        &mut self,
        step: u32,
        mut at: usize,
        mut more: usize,
        text: Text<'_>,
    ) -> PyResult<Option<Place>> {
        let (next, Step::Run { class, .. }) =
            (step as usize + 1, self.program.steps[step as usize])
        else {
            return Ok(None);
        };
        while more > 0
            && let Some(after) = self.one_of(class, text, at)
        {
            self.count_work(1)?;
            (at, more) = (after, more - 1);
            if self.could_start(next, text, at) {
                self.push(Backtrack::Lengthen { step, at, more })?;
                return Ok(Some((next, at)));
            }
        }
        Ok(None)
    }

    /// Chooses between another iteration and leaving, at the `Until` of a loop that has had its
    /// minimum.
    fn decide_on_loop(&mut self, is_lazy: bool, (step, at): Place) -> PyResult<Option<Place>> {
        if is_lazy {
            self.push(Backtrack::Repeat {
                step: step as u32,
                at,
            })?;
            return Ok(Some((step + 1, at)));
        }
        self.push(Backtrack::Resume {
            next: step as u32 + 1,
            at,
        })?;
        self.repeat_body((step, at))
    }

    /// Starts another iteration, unless the loop has had its maximum, or the last one matched no
    /// character.
    fn repeat_body(&mut self, (step, at): Place) -> PyResult<Option<Place>> {
        let Step::Until {
            register,
            body,
            bounds,
            ..
        } = self.program.steps[step]
        else {
            return Ok(None);
        };
        let count = self.registers[register];
        if count >= bounds.most || self.registers[register + 1] == at {
            return Ok(None);
        }
        self.set(register, count + 1)?;
        self.set(register + 1, at)?;
        Ok(Some((body, at)))
    }

    /// Runs a body atomically, dropping its other alternatives. Its changes to groups can still be
    /// undone.
    fn run_once(&mut self, text: Text<'_>, body: Place) -> PyResult<Option<usize>> {
        stack::check(self.vm)?;
        let base = self.backtracks.len();
        let end = self.run(text, body, 0)?;
        let is_choice = |entry: &mut Backtrack| !matches!(entry, Backtrack::Restore { .. });
        self.backtracks.extract_if(base.., is_choice).for_each(drop);
        Ok(end)
    }

    fn repeat_possessively(
        &mut self,
        bounds: Bounds,
        text: Text<'_>,
        (body, mut at): Place,
    ) -> PyResult<Option<usize>> {
        for count in 0..bounds.most {
            match self.run_once(text, (body, at))? {
                Some(end) if end != at || count < bounds.least => at = end,
                None if count < bounds.least => return Ok(None),
                _ => break,
            }
        }
        Ok(Some(at))
    }

    fn span(&self, group: usize) -> Option<(usize, usize)> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (start <= end && end != UNSET).then_some((start, end))
    }

    fn same_as(
        &mut self,
        group: usize,
        folding: Folding,
        text: Text<'_>,
        mut at: usize,
    ) -> PyResult<Option<usize>> {
        let Some((mut earlier, end)) = self.span(group) else {
            return Ok(None);
        };
        while earlier < end {
            self.count_work(1)?;
            match text.next(earlier).zip(text.next(at)) {
                Some((was, is)) if folding.lower(was.0) == folding.lower(is.0) => {
                    (earlier, at) = (was.1, is.1)
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(at))
    }
}
