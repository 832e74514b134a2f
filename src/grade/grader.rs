//! Runs a task's tests, and judges each outcome.

use super::checker::{Answer, Checker, Verdict};
use super::compare::{output, values};
use super::error::TaskError;
use super::result::Graded;
use super::task::Task;
use super::test::{Kind, Test};
use crate::config::Setting;
use crate::harness::{Harness, Report};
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
        let in_test = |index, error: TaskError| match has_listed_tests {
            true => error.in_test(index),
            false => error,
        };
        let mut tests = self.take_tests();
        // Before any run, so that a flaw in a test shows whatever the program does.
        let harness = |(index, test): (usize, &mut Test)| {
            let harness = test.take_harness(self.entry_point.as_deref());
            harness.map_err(|error| in_test(index, error))
        };
        let harnesses = tests.iter_mut().enumerate().map(harness);
        let harnesses: Vec<_> = harnesses.collect::<Result<_, _>>()?;
        let grader = Grader {
            sandbox,
            limits: self.own_limits(sandbox),
            series: Series::default(),
            tolerance: self.tolerance,
            checker: self.checker.as_deref().map(|code| Checker {
                code,
                sandbox,
                cancel: self.snippet.cancel.clone().unwrap_or_default(),
                series: Series::default(),
            }),
        };
        let (count, mut graded) = (tests.len(), None::<Graded>);
        let runs = tests
            .into_iter()
            .zip(harnesses)
            .zip(self.snippet.repeat(count));
        for (index, ((test, harness), snippet)) in runs.enumerate() {
            let result = match grader.grade(snippet, test, &harness, count - index - 1) {
                Err(Error::Task(error)) => return Err(in_test(index, error).into()),
                result => result?,
            };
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
    checker: Option<Checker<'a>>,
}

impl Grader<'_> {
    /// `runs_left` is how many tests follow this one.
    fn grade(
        &self,
        snippet: Snippet<'static>,
        mut test: Test,
        harness: &Harness,
        runs_left: usize,
    ) -> Result<Graded, Error> {
        let mut snippet = test.furnish(snippet);
        (snippet.limits, snippet.has_own_workspace) = (self.limits, true);
        snippet.grading.series = Some(self.series.followed_by(runs_left));
        snippet.grading.output = match test.kind {
            Kind::Alone | Kind::Stdout { .. } => OutputRule::CutStderr,
            Kind::Call { .. } | Kind::Code(_) => OutputRule::CutBoth,
        };
        if let Kind::Stdout { expected, .. } = &test.kind {
            snippet.grading.min_output = self.room_for(expected.as_deref().unwrap_or_default())?;
        }
        let stdin = match (&self.checker, harness) {
            (None, _) => String::new(),
            (_, Harness::Call { args, .. }) => Value::List(args.clone()).to_json(),
            _ => String::from_utf8_lossy(snippet.stdin_bytes().unwrap_or_default()).into_owned(),
        };
        let program = snippet.code.clone();
        let mut outcome = self.sandbox.run(snippet.harness(harness))?;
        let verdict = match (harness.report(&program, &mut outcome), &test.kind) {
            (Report::NothingChecked(why), _) => return Err(TaskError::invalid(why).into()),
            (Report::Failed(why), _) => Verdict::Wrong(bad_ending(&outcome).unwrap_or(why)),
            (Report::Passed, Kind::Alone | Kind::Code(_)) => Verdict::Right,
            (Report::Passed, Kind::Stdout { expected, .. }) => {
                let answer = Answer {
                    stdin: &stdin,
                    expected: expected.as_deref(),
                    actual: outcome.stdout(),
                };
                self.judge_output(answer, runs_left)?
            }
            (Report::Returned(result), Kind::Call { expected, .. }) => {
                outcome.value = result;
                self.judge_result(&stdin, outcome.value(), expected, runs_left)?
            }
            _ => Verdict::Wrong("the program gave no answer".into()),
        };
        let (outcome, reason) = match verdict {
            Verdict::Right => (outcome, None),
            Verdict::Wrong(reason) => (outcome, Some(reason)),
            Verdict::Cancelled(outcome) => (*outcome, Some("the run was cancelled".into())),
        };
        Ok(Graded::new(outcome, reason, self.sandbox.isolation()))
    }

    fn judge_output(&self, answer: Answer, runs_left: usize) -> Result<Verdict, Error> {
        if let Some(checker) = &self.checker {
            return checker.judge(answer, runs_left);
        }
        let expected = answer.expected.unwrap_or_default();
        let difference = output::difference(answer.actual, expected, self.tolerance);
        Ok(difference.map_or(Verdict::Right, Verdict::Wrong))
    }

    /// `arguments` is JSON, for the checker.
    fn judge_result(
        &self,
        arguments: &str,
        result: &Value,
        expected: &[Value],
        runs_left: usize,
    ) -> Result<Verdict, Error> {
        let Some(checker) = &self.checker else {
            let mut verdict = Verdict::Wrong("no result is expected".into());
            for expected in expected.iter().rev() {
                match values::difference(result, expected, self.tolerance) {
                    Some(difference) => verdict = Verdict::Wrong(difference),
                    None => return Ok(Verdict::Right),
                }
            }
            return Ok(verdict);
        };
        if let Some(reason) = values::opaque_part(result) {
            return Ok(Verdict::Wrong(reason));
        }
        let expected = expected.first().map(Value::to_json);
        let answer = Answer {
            stdin: arguments,
            expected: expected.as_deref(),
            actual: &result.to_json(),
        };
        checker.judge(answer, runs_left)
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
}

fn bad_ending(outcome: &Outcome) -> Option<String> {
    let summary = outcome.summary();
    match (outcome.status(), outcome.error()) {
        (Status::Ok, _) => None,
        // A bare `assert` says nothing but by its source, which the traceback has indented.
        (_, Some(error)) if error.to_string() == "AssertionError" => {
            let mut lines = error.traceback().lines().rev();
            let source = lines.find_map(|line| line.strip_prefix("    assert "));
            Some(source.map_or(error.to_string(), |it| format!("{error} from assert {it}")))
        }
        (_, Some(error)) => Some(error.to_string()),
        (_, None) => Some(summary.strip_prefix("Error: ").unwrap_or(summary).into()),
    }
}
