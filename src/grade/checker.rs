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
        let outcome = self.run(answer, Some(answer.actual), runs_left)?;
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
        let (kind, subject) = match self.is_answer_at_fault(answer, &outcome)? {
            true => (TaskErrorKind::Checker, " on the program's answer"),
            false => (TaskErrorKind::Invalid, ""),
        };
        let message = format_args!("the checker gave no verdict{subject}: {fault}");
        Err(TaskError::new(kind, message).into())
    }

    /// Tells a checker that cannot read what the program printed from one that is broken.
    /// `outcome` is its run that gave no verdict.
    fn is_answer_at_fault(&self, answer: Answer, outcome: &Outcome) -> Result<bool, Error> {
        // A checker that evaluates the answer is refused what the answer names.
        let mut denials = outcome.denials().iter();
        if !denials.all(|it| answer.actual.contains(it.name())) {
            return Ok(false);
        }
        Ok(match answer.expected.filter(|it| !it.trim().is_empty()) {
            Some(expected) => {
                let other = self.run(answer, Some(expected), 0)?;
                other.status() == Status::Ok && matches!(other.value(), Value::Bool(_))
            }
            // No answer is known to be right, but a fault that comes without any is the checker's.
            None if outcome.status() == Status::Ok => false,
            None => self.run(answer, None, 0)?.summary() != outcome.summary(),
        })
    }

    /// `actual` stands in for the answer's. With `None`, that name is not defined.
    fn run(
        &self,
        answer: Answer,
        actual: Option<&str>,
        runs_left: usize,
    ) -> Result<Outcome, Error> {
        let mut snippet = Snippet::new(self.code)
            .filename("<checker>")
            .input_value("stdin", answer.stdin.into())
            .input_value("expected", answer.expected.unwrap_or_default().into())
            .cancel_handle(self.cancel.clone());
        if let Some(actual) = actual {
            snippet = snippet.input_value("actual", actual.into());
        }
        snippet.has_own_workspace = true;
        snippet.grading.output = OutputRule::CutBoth;
        snippet.grading.series = Some(self.series.followed_by(runs_left));
        self.sandbox.run(snippet)
    }
}
