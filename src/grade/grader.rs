//! Runs a task's tests, and judges each outcome.

use super::checker::{Answer, Checker, Verdict};
use super::compare::{output, values};
use super::error::TaskError;
use super::result::Graded;
use super::task::Task;
use super::test::{Kind, Test};
use crate::config::Setting;
use crate::isolation::Series;
use crate::request::OutputRule;
use crate::value::Value;
use crate::{Error, Limits, Outcome, Sandbox, Snippet, Status};

impl Task {
    /// Runs the tests one after another, and blocks until the last has ended.
    ///
    /// # Errors
    ///
    /// If the task [is at fault](Error::is_task_fault), or the sandbox cannot do its job. Whatever
    /// the program does is a verdict.
    pub fn grade(mut self, sandbox: &Sandbox) -> Result<Graded, Error> {
        self.check()?;
        let has_listed_tests = self.tests.is_some();
        let tests = self.take_tests();
        let grader = Grader {
            sandbox,
            limits: self.own_limits(sandbox),
            series: Series::default(),
            tolerance: self.tolerance,
            entry_point: self.entry_point.as_deref(),
            checker: self.checker.as_deref().map(|code| Checker {
                code,
                sandbox,
                cancel: self.snippet.cancel.clone().unwrap_or_default(),
                series: Series::default(),
            }),
        };
        let (count, mut graded) = (tests.len(), None::<Graded>);
        for (index, (test, snippet)) in tests
            .into_iter()
            .zip(self.snippet.repeat(count))
            .enumerate()
        {
            let result = grader.grade(snippet, test, count - index - 1);
            let result = result.map_err(|error| match error {
                Error::Task(error) if has_listed_tests => error.in_test(index).into(),
                error => error,
            })?;
            let is_last =
                result.outcome.status() == Status::Cancelled || self.fails_fast && !result.passed;
            match &mut graded {
                Some(graded) => graded.add(result),
                None => graded = Some(result),
            }
            if is_last {
                break;
            }
        }
        Ok(graded.expect("a checked task has a test").finish(count))
    }

    /// The limits that it asks for, if any.
    fn own_limits(&self, sandbox: &Sandbox) -> Option<Limits> {
        let mut own = self.snippet.limits;
        for (key, amount) in &self.limits {
            let snippet_has = self.snippet.limits.map_or(u64::MAX, |it| key.get(&it));
            let own = own.get_or_insert(sandbox.limits());
            key.set(own, snippet_has.min(*amount));
        }
        own
    }
}

/// What a task's tests have in common.
struct Grader<'a> {
    sandbox: &'a Sandbox,
    limits: Option<Limits>,
    series: Series,
    tolerance: Option<f64>,
    entry_point: Option<&'a str>,
    checker: Option<Checker<'a>>,
}

impl Grader<'_> {
    /// `runs_left` is how many tests follow this one.
    fn grade(
        &self,
        mut snippet: Snippet<'static>,
        test: Test,
        runs_left: usize,
    ) -> Result<Graded, Error> {
        for (name, value) in test.inputs {
            snippet.inputs.retain(|(other, _)| *other != name);
            snippet = snippet.input_value(name, value);
        }
        for (path, contents) in test.files {
            snippet.files.retain(|(other, _)| *other != path);
            snippet = snippet.file(path, contents);
        }
        (snippet.limits, snippet.has_own_workspace) = (self.limits, true);
        snippet.grading.series = Some(self.series.followed_by(runs_left));
        let (outcome, reason) = match test.kind {
            Kind::Alone => self.run_alone(snippet)?,
            Kind::Stdout { stdin, expected } => {
                let snippet = stdin.into_iter().fold(snippet, Snippet::stdin);
                self.run_as_script(snippet, expected.as_deref(), runs_left)?
            }
            Kind::Call {
                name,
                args,
                expected,
            } => self.call(snippet, name, args, &expected, runs_left)?,
            Kind::Code(code) => self.run_test_code(snippet, code)?,
        };
        Ok(Graded::new(outcome, reason, self.sandbox.isolation()))
    }

    fn run_alone(&self, mut snippet: Snippet<'static>) -> Judged {
        snippet.grading.output = OutputRule::CutStderr;
        let outcome = self.sandbox.run(snippet)?;
        let reason = bad_ending(&outcome);
        Ok((outcome, reason))
    }

    fn run_as_script(
        &self,
        mut snippet: Snippet<'static>,
        expected: Option<&str>,
        runs_left: usize,
    ) -> Judged {
        let stdin = match (&self.checker, snippet.stdin_bytes()) {
            (None, _) => String::new(),
            (Some(_), Some(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            (Some(_), None) => {
                let message = "a checker needs the text of stdin, so that cannot be a reader";
                return Err(TaskError::invalid(message).into());
            }
        };
        snippet.grading.output = OutputRule::CutStderr;
        snippet.grading.min_output = self.room_for(expected.unwrap_or_default())?;
        let outcome = self.sandbox.run(snippet)?;
        let reason = match (bad_ending(&outcome), &self.checker) {
            (Some(reason), _) => Some(reason),
            (None, Some(checker)) => {
                let answer = Answer {
                    stdin: &stdin,
                    expected,
                    actual: outcome.stdout(),
                };
                let verdict = checker.judge(answer, runs_left)?;
                return Ok(by_checker(verdict, outcome));
            }
            (None, None) => {
                let expected = expected.unwrap_or_default();
                output::difference(outcome.stdout(), expected, self.tolerance)
            }
        };
        Ok((outcome, reason))
    }

    /// How far `max_output` is raised. The sandbox's was set with no task in mind, so it gives way.
    /// A lower one of the task's own is kept.
    fn room_for(&self, expected: &str) -> Result<u64, TaskError> {
        let own = self.limits.map(|own| own.max_output);
        match own.filter(|own| *own < self.sandbox.limits().max_output) {
            Some(own) if expected.trim_end().len() as u64 > own => {
                Err(TaskError::invalid(format_args!(
                    "`expect_stdout` is longer than the task's own {} of {}, so no program could \
                     pass; raise that limit",
                    Setting::MaxOutput.name(),
                    Limits::format_size(own)
                )))
            }
            Some(_) => Ok(0),
            None => {
                let is_exact = self.tolerance.is_none() && self.checker.is_none();
                Ok(output::room_for(expected, is_exact))
            }
        }
    }

    fn call(
        &self,
        mut snippet: Snippet<'static>,
        name: String,
        args: Vec<Value>,
        expected: &[Value],
        runs_left: usize,
    ) -> Judged {
        let args = Value::List(args).checked_as_input();
        let args = args.map_err(|error| TaskError::invalid(format_args!("`args`: {error}")))?;
        let stdin = self.checker.as_ref().map(|_| args.to_json());
        snippet.grading.output = OutputRule::CutBoth;
        let _ = name; // HARNESS
        let outcome = self.sandbox.run(snippet)?;
        let actual = outcome.value();
        let reason = match (bad_ending(&outcome), &self.checker) {
            (Some(reason), _) => Some(reason),
            (None, Some(_)) if let Some(reason) = values::opaque_part(actual) => Some(reason),
            (None, Some(checker)) => {
                let expected = expected.first().map(Value::to_json);
                let answer = Answer {
                    stdin: &stdin.unwrap_or_default(),
                    expected: expected.as_deref(),
                    actual: &actual.to_json(),
                };
                return Ok(by_checker(checker.judge(answer, runs_left)?, outcome));
            }
            (None, None) => {
                let differs = |expected| values::difference(actual, expected, self.tolerance);
                let differences: Option<Vec<_>> = expected.iter().map(differs).collect();
                differences.and_then(|all| all.into_iter().next())
            }
        };
        Ok((outcome, reason))
    }

    fn run_test_code(&self, mut snippet: Snippet<'static>, code: String) -> Judged {
        snippet.grading.output = OutputRule::CutBoth;
        let _ = (code, self.entry_point); // HARNESS
        let outcome = self.sandbox.run(snippet)?;
        Ok((outcome, Some("test code cannot be run yet".into())))
    }
}

/// A test's outcome, and why it did not pass.
type Judged = Result<(Outcome, Option<String>), Error>;

fn by_checker(verdict: Verdict, outcome: Outcome) -> (Outcome, Option<String>) {
    match verdict {
        Verdict::Right => (outcome, None),
        Verdict::Wrong => (outcome, Some("the checker refused the answer".into())),
        Verdict::Cancelled(outcome) => {
            let reason = bad_ending(&outcome);
            (*outcome, reason)
        }
    }
}

fn bad_ending(outcome: &Outcome) -> Option<String> {
    let summary = outcome.summary();
    match (outcome.status(), outcome.error()) {
        (Status::Ok, _) => None,
        (_, Some(error)) => Some(error.to_string()),
        (_, None) => Some(summary.strip_prefix("Error: ").unwrap_or(summary).into()),
    }
}
