//! A task's own judge of answers, which runs apart from the program.

use super::error::{TaskError, TaskErrorKind};
use crate::isolation::Series;
use crate::request::OutputRule;
use crate::value::Value;
use crate::{CancelHandle, Error, Outcome, Sandbox, Snippet, Status};

pub struct Checker<'a> {
    pub code: &'a str,
    pub sandbox: &'a Sandbox,
    pub cancel: CancelHandle,
    pub series: Series,
}

/// The texts that a checker is given.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub stdin: &'a str,
    pub expected: Option<&'a str>,
    pub actual: &'a str,
}

pub enum Verdict {
    Right,
    /// With the reason.
    Wrong(String),
    Cancelled(Box<Outcome>),
}

impl Checker<'_> {
    /// `runs_left` is how many more answers may follow.
    pub fn judge(&self, answer: Answer, runs_left: usize) -> Result<Verdict, Error> {
        let outcome = self.run(answer, runs_left)?;
        let fault = match (outcome.status(), outcome.value(), outcome.error()) {
            (Status::Ok, Value::Bool(true), _) => return Ok(Verdict::Right),
            (Status::Ok, Value::Bool(false), _) => {
                return Ok(Verdict::Wrong("the checker refused the answer".into()));
            }
            (Status::Cancelled, ..) => return Ok(Verdict::Cancelled(Box::new(outcome))),
            (Status::Ok, value, _) => format!(
                "its last expression must be True or False, not {}",
                value.type_name().replace("NoneType", "None")
            ),
            (_, _, Some(error)) => {
                let line = error.line().map(|line| format!(" on line {line}"));
                let hint = error.hint().map(|hint| format!(". {hint}"));
                let [line, hint] = [line, hint].map(Option::unwrap_or_default);
                format!("it raised{line} {error}{hint}")
            }
            _ => outcome.summary().replacen("Error: the snippet", "it", 1),
        };
        let (kind, subject) = match outcome.denials().is_empty() && self.accepts_expected(answer)? {
            true => (TaskErrorKind::Checker, " on the program's answer"),
            false => (TaskErrorKind::Invalid, ""),
        };
        let message = format_args!("the checker gave no verdict{subject}: {fault}");
        Err(TaskError::new(kind, message).into())
    }

    /// Tells a checker that is broken from one that cannot read what the program printed.
    fn accepts_expected(&self, answer: Answer) -> Result<bool, Error> {
        let Some(actual) = answer.expected else {
            return Ok(false);
        };
        let outcome = self.run(Answer { actual, ..answer }, 0)?;
        Ok(outcome.status() == Status::Ok && *outcome.value() == Value::Bool(true))
    }

    fn run(&self, answer: Answer, runs_left: usize) -> Result<Outcome, Error> {
        let mut snippet = Snippet::new(self.code)
            .filename("<checker>")
            .input_value("stdin", answer.stdin.into())
            .input_value("expected", answer.expected.unwrap_or_default().into())
            .input_value("actual", answer.actual.into())
            .cancel_handle(self.cancel.clone());
        snippet.has_own_workspace = true;
        snippet.grading.output = OutputRule::CutBoth;
        snippet.grading.series = Some(self.series.followed_by(runs_left));
        self.sandbox.run(snippet)
    }
}
