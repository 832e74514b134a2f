//! A compiled pattern, and a search with it that goes from one match to the next.

use rustpython_vm::builtins::PyStrRef;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::characters::Text;
use super::matcher::{MatchMode, Matcher, UNSET};
use super::program::Program;
use super::starts::Starts;
use super::subject::{Span, Subject};

#[derive(Debug)]
pub struct Compiled {
    /// The pattern's string or bytes. `None` for a `re.Scanner`'s pattern, which searches both
    /// kinds.
    pub source: PyObjectRef,
    pub flags: u32,
    /// Each group's name, indexed by the group's number.
    pub names: Vec<Option<PyStrRef>>,
    pub program: Program,
    pub starts: Starts,
}

impl Compiled {
    pub fn groups(&self) -> usize {
        self.program.marks / 2
    }

    pub fn matcher<'a>(&'a self, vm: &'a VirtualMachine) -> Matcher<'a> {
        Matcher::new(&self.program, &self.starts, vm)
    }

    pub fn named_groups(&self) -> impl Iterator<Item = (&PyStrRef, usize)> {
        let names = self.names.iter().enumerate();
        names.filter_map(|(number, name)| Some((name.as_ref()?, number)))
    }

    /// Starts a search between the character indices `from` and `to`.
    pub fn cursor(
        &self,
        subject: Subject<'_>,
        from: isize,
        to: isize,
        vm: &VirtualMachine,
    ) -> PyResult<Cursor> {
        let length = subject.read(vm, |text| Ok(text.bytes.len()))?;
        if !vm.is_none(&self.source) && Subject(&self.source).is_text() != subject.is_text() {
            return Err(vm.new_type_error(match subject.is_text() {
                true => "cannot use a bytes pattern on a string-like object",
                false => "cannot use a string pattern on a bytes-like object",
            }));
        }
        let range = (subject.offset(from, length), subject.offset(to, length));
        Ok(Cursor {
            range,
            next: Some(range.0),
            must_advance: false,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub range: Span,
    /// Where the next search starts, or `None` once one has failed.
    next: Option<usize>,
    /// After an empty match, the next may not be empty at the same place.
    must_advance: bool,
}

impl Cursor {
    #[inline]
    pub fn advance(
        &mut self,
        matcher: &mut Matcher<'_>,
        subject: Subject<'_>,
        mode: MatchMode,
        vm: &VirtualMachine,
    ) -> PyResult<Option<Span>> {
        let Some(from) = self.next else {
            return Ok(None);
        };
        let found = subject.read(vm, |text| {
            let bytes = &text.bytes[..self.range.1.min(text.bytes.len())];
            matcher.find(Text { bytes, ..text }, from, mode, self.must_advance)
        })?;
        self.next = found.map(|(_, end)| end);
        self.must_advance = found.is_some_and(|(start, end)| start == end);
        Ok(found)
    }
}

/// Where a match and its groups lie.
#[derive(Clone, Copy)]
pub struct Spans<'a> {
    pub whole: Span,
    pub marks: &'a [usize],
}

impl Spans<'_> {
    /// `None` for a group that did not match, or does not exist.
    pub fn get(self, group: usize) -> Option<Span> {
        let Some(before) = group.checked_sub(1) else {
            return Some(self.whole);
        };
        match *self.marks.get(before.checked_mul(2)?..)? {
            [start, end, ..] if start <= end && end != UNSET => Some((start, end)),
            _ => None,
        }
    }

    pub fn last_group(self) -> Option<usize> {
        self.marks.last().copied().filter(|group| *group != UNSET)
    }

    pub fn text(
        self,
        group: usize,
        subject: Subject<'_>,
        vm: &VirtualMachine,
    ) -> PyResult<Option<PyObjectRef>> {
        self.get(group)
            .map(|span| subject.slice(span, vm))
            .transpose()
    }

    /// The text of each group from 1 on, or `default` for one that did not match.
    pub fn texts(
        self,
        subject: Subject<'_>,
        default: &PyObjectRef,
        vm: &VirtualMachine,
    ) -> PyResult<Vec<PyObjectRef>> {
        let text = |group| {
            Ok(self
                .text(group, subject, vm)?
                .unwrap_or_else(|| default.clone()))
        };
        (1..=self.marks.len() / 2).map(text).collect()
    }
}
