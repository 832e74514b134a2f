//! What the grader needs of a snippet: a copy for each test.

use std::sync::{Arc, Mutex, PoisonError};

use super::snippet::Snippet;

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
