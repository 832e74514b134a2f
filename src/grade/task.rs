//! A program, and what it is tested with.

use std::collections::BTreeMap;

use super::error::TaskError;
use super::test::{Kind, Test};
use crate::config::LimitKey;
use crate::value::Value;
use crate::{CancelHandle, Limits, Snippet};

/// A program and its tests.
///
/// ```
/// use snipbox::Sandbox;
/// use snipbox::batch::{Task, Test};
///
/// let task = Task::new("def add(a, b): return a * b")
///     .test(Test::call("add", [2, 2], 4))
///     .test(Test::call("add", [2, 3], 5));
/// let graded = task.grade(&Sandbox::new()?)?;
/// assert_eq!((graded.passed, graded.score), (false, 0.5));
/// # Ok::<(), snipbox::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Task {
    pub(crate) snippet: Snippet<'static>,
    pub(super) expect_stdout: Option<String>,
    pub(super) tests: Option<Vec<Test>>,
    pub(super) entry_point: Option<String>,
    pub(super) tolerance: Option<f64>,
    pub(super) checker: Option<String>,
    pub(super) limits: BTreeMap<LimitKey, u64>,
    pub(super) fails_fast: bool,
}

impl Task {
    /// Without tests, it passes if the snippet runs to its end and no test that it runs fails.
    /// With tests, each gets the snippet's inputs, files and functions.
    pub fn new(snippet: impl Into<Snippet<'static>>) -> Self {
        Self {
            snippet: snippet.into(),
            expect_stdout: None,
            tests: None,
            entry_point: None,
            tolerance: None,
            checker: None,
            limits: BTreeMap::new(),
            fails_fast: false,
        }
    }

    /// Its one test: it must print `text`. White space at the end of a line, or of the whole, is
    /// ignored.
    pub fn expect_stdout(mut self, text: impl Into<String>) -> Self {
        self.expect_stdout = Some(text.into());
        self
    }

    /// Adds a test.
    pub fn test(self, test: Test) -> Self {
        self.tests([test])
    }

    /// Adds tests. If that leaves it with none, grading it is an error.
    pub fn tests(mut self, tests: impl IntoIterator<Item = Test>) -> Self {
        self.tests.get_or_insert_default().extend(tests);
        self
    }

    /// The name of what the `check` of a [code test](Test::code) is given.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.entry_point = Some(name.into());
        self
    }

    /// Numbers, in output or in a result, match within this, absolute or relative.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Code that judges each answer, apart from the program. It has the texts `stdin`, `expected`
    /// and `actual`, and its last expression must be `True` or `False`.
    pub fn checker(mut self, code: impl Into<String>) -> Self {
        self.checker = Some(code.into());
        self
    }

    /// Of each limit, every test gets the lower of these and the sandbox's.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = LimitKey::ALL.map(|key| (key, key.get(&limits))).into();
        self
    }

    /// Runs no test after one that fails. Those count as failed.
    pub fn fail_fast(mut self) -> Self {
        self.fails_fast = true;
        self
    }

    /// Sets a variable, unless the task has one of that name.
    pub fn default_input(self, name: impl Into<String>, value: Value) -> Self {
        let name = name.into();
        if self.snippet.inputs.iter().any(|(own, _)| *own == name) {
            return self;
        }
        self.map_snippet(|snippet| snippet.input_value(name, value))
    }

    /// Lets `handle` end the grading from another thread.
    pub fn cancel_handle(self, handle: CancelHandle) -> Self {
        self.map_snippet(|snippet| snippet.cancel_handle(handle))
    }

    /// Changes what every test runs with, such as its host functions or its seed.
    pub fn map_snippet(
        mut self,
        change: impl FnOnce(Snippet<'static>) -> Snippet<'static>,
    ) -> Self {
        self.snippet = change(self.snippet);
        self
    }

    /// How many entries its result's `tests` has.
    pub fn test_count(&self) -> usize {
        self.tests.as_ref().map_or(1, Vec::len)
    }

    /// Refuses a task of which a part would be ignored, or that would check nothing.
    pub(super) fn check(&self) -> Result<(), TaskError> {
        if let Some(flaw) = self.flaw() {
            return Err(TaskError::invalid(flaw));
        }
        for (index, test) in self.tests.iter().flatten().enumerate() {
            if let Some(flaw) = test.flaw(self.checker.is_some()) {
                return Err(TaskError::invalid(flaw).in_test(index));
            }
        }
        Ok(())
    }

    fn flaw(&self) -> Option<&'static str> {
        let is_blank = |text: &Option<String>| text.as_ref().is_some_and(|it| it.trim().is_empty());
        let has_checker = self.checker.is_some();
        let has_expectation = self.expect_stdout.is_some();
        Some(match &self.tests {
            _ if (self.tolerance).is_some_and(|it| !(it.is_finite() && it >= 0.0)) => {
                "`tolerance` must be a finite number that is not negative, such as 1e-6"
            }
            _ if is_blank(&self.checker) => "`checker` is empty; give its code, or leave it out",
            _ if is_blank(&self.entry_point) => {
                "`entry_point` is empty; give a name, or leave it out"
            }
            _ if has_checker && self.tolerance.is_some() => {
                "`checker` decides alone, so `tolerance` would be ignored; leave one of them out"
            }
            _ if has_checker && self.snippet.stdin_bytes().is_none() => {
                "a checker needs the text of stdin, so that cannot be a reader; give its bytes"
            }
            Some(tests) if tests.is_empty() => {
                "`tests` is empty, so any program would pass; give at least one test"
            }
            Some(_) if has_expectation || self.snippet.has_stdin() => {
                "a task with `tests` cannot have its own `stdin` or `expect_stdout`; make them one \
                 of the tests"
            }
            Some(tests) if has_checker && !tests.iter().any(Test::has_answer) => {
                "`checker` would never run, since no test has `stdin` or `call`; leave it out"
            }
            None if self.entry_point.is_some() && !has_expectation && !has_checker => {
                "`entry_point` is for tests, and the task has none; give it `tests`"
            }
            None if self.tolerance.is_some() && !has_expectation => {
                "`tolerance` has nothing to compare; give the task `tests` or `expect_stdout`"
            }
            _ => return None,
        })
    }

    /// Its tests, or the one that its other keys stand for.
    pub(super) fn take_tests(&mut self) -> Vec<Test> {
        self.tests.take().unwrap_or_else(|| {
            let (stdin, expected) = (None, self.expect_stdout.take());
            vec![Test::new(match (&expected, &self.checker) {
                (None, None) => Kind::Alone,
                _ => Kind::Stdout { stdin, expected },
            })]
        })
    }
}

impl<S: Into<Snippet<'static>>> From<S> for Task {
    fn from(snippet: S) -> Self {
        Self::new(snippet)
    }
}
