//! One task of a batch, and its verdict.

use serde::Serialize;

use crate::value::Value;
use crate::{Error, Outcome, Sandbox, Snippet, Status};

/// A snippet, and what it should print.
#[derive(Debug)]
#[must_use]
pub struct Task {
    pub(super) snippet: Snippet<'static>,
    expected: Option<String>,
}

/// What came of a [`Task`]. It serializes as a line of `snipbox batch` does, without the `id`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Graded {
    /// Whether the status is [`Status::Ok`], and the snippet printed what was expected.
    pub passed: bool,
    /// What the snippet did.
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Task {
    /// A task that passes if the snippet ends with [`Status::Ok`].
    pub fn new(snippet: impl Into<Snippet<'static>>) -> Self {
        Self {
            snippet: snippet.into(),
            expected: None,
        }
    }

    /// It must also print `text`. White space at the end of a line, or of the whole, is ignored.
    pub fn expect_stdout(mut self, text: impl Into<String>) -> Self {
        self.expected = Some(text.into());
        self
    }

    pub(crate) fn grade(mut self, sandbox: &Sandbox) -> Result<Graded, Error> {
        self.snippet.has_own_workspace = true;
        let outcome = sandbox.run(self.snippet)?;
        let printed_it = |expected: String| lines(outcome.stdout()).eq(lines(&expected));
        let passed = outcome.status() == Status::Ok && self.expected.is_none_or(printed_it);
        Ok(Graded { passed, outcome })
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end().lines().map(str::trim_end)
}

impl Graded {
    /// Roughly how many bytes it holds on the heap.
    pub(crate) fn size(&self) -> usize {
        let outcome = &self.outcome;
        let error = outcome.error().into_iter();
        let texts = error
            .flat_map(|error| [error.message(), error.traceback()])
            .chain([outcome.summary(), outcome.stdout(), outcome.stderr()]);
        let denials = outcome.denials().iter();
        let denials = denials.map(|it| size_of_val(it) + it.name().len() + it.hint().len());
        let files = outcome.files().iter();
        let files = files
            .map(|it| size_of_val(it) + it.path().len() + it.contents().map_or(0, <[u8]>::len));
        let sizes = texts.map(str::len).chain(denials).chain(files);
        sizes.sum::<usize>() + Value::cost_of([outcome.value()]) as usize
    }
}

impl<S: Into<Snippet<'static>>> From<S> for Task {
    fn from(snippet: S) -> Self {
        Self::new(snippet)
    }
}
