//! What the grader needs of a snippet: a run for each test, with its own rules for output.

use std::sync::{Arc, Mutex, PoisonError};

use super::snippet::Snippet;
use crate::config::Limits;
use crate::isolation::Series;
use crate::request::{OutputRule, Request};

/// How a graded run differs from any other.
#[derive(Clone, Default)]
pub(crate) struct Grading {
    pub output: OutputRule,
    /// `max_output` is at least this, even where the sandbox's is lower.
    pub min_output: u64,
    pub series: Option<Series>,
}

impl Grading {
    /// `asked` are the limits that the run asked for, if any.
    pub(super) fn apply(&self, request: &mut Request, asked: Option<&mut Limits>) {
        request.environment.output = self.output;
        request.environment.is_repeated = self.series.as_ref().is_some_and(|it| it.runs_left > 0);
        for limits in [&mut request.limits].into_iter().chain(asked) {
            limits.max_output = limits.max_output.max(self.min_output);
        }
    }
}

impl Snippet<'static> {
    /// `count` snippets with this one's code, data and callbacks. Only the last has its stdin.
    pub(crate) fn repeat(mut self, count: usize) -> impl Iterator<Item = Self> {
        let on_output = self.on_output.take().map(|it| Arc::new(Mutex::new(it)));
        let mut original = Some(self);
        (0..count).rev().filter_map(move |left| {
            let snippet = match left {
                0 => original.take()?,
                _ => original.as_ref()?.copy(),
            };
            Some(match on_output.clone() {
                None => snippet,
                Some(shared) => snippet.on_output(move |stream, text| {
                    shared.lock().unwrap_or_else(PoisonError::into_inner)(stream, text)
                }),
            })
        })
    }

    fn copy(&self) -> Self {
        let mut copy = Self::new(&self.code);
        copy.filename = self.filename.clone();
        copy.inputs = self.inputs.clone();
        copy.files = self.files.clone();
        copy.seed_and_clock = self.seed_and_clock;
        copy.functions = self.functions.clone();
        copy.contexts = self.contexts.clone();
        copy.cancel = self.cancel.clone();
        copy.limits = self.limits;
        copy
    }

    /// `None` for a reader.
    pub(crate) fn stdin_bytes(&self) -> Option<&[u8]> {
        self.stdin.unread()
    }

    pub(crate) fn has_stdin(&self) -> bool {
        self.stdin_bytes().is_none_or(|bytes| !bytes.is_empty())
    }
}
