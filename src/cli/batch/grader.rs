//! Turns a line into a result, on a job's thread.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use snipbox::batch::Graded;
use snipbox::{CancelHandle, Error, Sandbox, Status};

use super::entry::{Entry, Identity};
use super::lines::Line;
use super::problems::Problems;
use super::tally::{Counted, Verdict};
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;

pub struct Grader {
    pub sandbox: Sandbox,
    pub problems: Option<Arc<Problems>>,
    pub inputs: Inputs,
    pub fail_fast: bool,
    pub cancel: CancelHandle,
}

/// A line of results. It is queued as data, since its JSON can be many times as large.
#[derive(Serialize)]
pub struct Record {
    id: Option<Box<RawValue>>,
    #[serde(flatten)]
    body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
    #[serde(skip)]
    problem: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body {
    Graded(Box<Graded>),
    NotRun {
        failure: serde_json::Value,
        passed: bool,
        score: f64,
    },
}

impl Grader {
    /// `None` if it was cancelled. An error is not the line's fault, so it must not be recorded
    /// as its result: the batch stops, and can be resumed.
    pub fn grade(&self, line: &Line) -> Result<Option<Record>, Failure> {
        // A worker may have died as it started.
        let (identity, result) = self.run(line).or_else(|_| self.run(line))?;
        let body = match result {
            Ok(graded) if graded.outcome.status() == Status::Cancelled => return Ok(None),
            Ok(graded) => Body::Graded(Box::new(graded)),
            Err(failure) => Body::NotRun {
                failure: failure.to_json_at(line.number),
                passed: false,
                score: 0.0,
            },
        };
        Ok(Some(Record {
            id: identity.id,
            body,
            digest: identity.digest,
            problem: identity.problem,
        }))
    }

    /// The inner error is the line's own.
    fn run(&self, line: &Line) -> Result<(Identity, Result<Graded, Failure>), Failure> {
        let limits = &self.sandbox.limits();
        let (identity, entry) = Entry::read(line, self.problems.as_deref(), limits);
        let mut task = match entry.map_or_else(|it| Ok(Err(it)), |it| it.into_task(limits))? {
            Ok(task) => task.cancel_handle(self.cancel.clone()),
            Err(failure) => return Ok((identity, Err(failure))),
        };
        for (name, value) in self.inputs.iter() {
            task = task.default_input(name, value.clone());
        }
        if self.fail_fast {
            task = task.fail_fast();
        }
        let result = match task.grade(&self.sandbox) {
            Ok(graded) => Ok(graded),
            Err(Error::Task(error)) => Err(error.into()),
            Err(error) if error.is_task_fault() => Err(Failure::usage(error)),
            Err(error) => return Err(error.into()),
        };
        Ok((identity, result))
    }
}

impl Record {
    pub fn counted(&self) -> Counted<'_> {
        let (verdict, lacked) = match &self.body {
            Body::Graded(graded) => (
                Verdict::new(graded.passed, Some(graded.outcome.status())),
                Vec::from_iter(graded.lacked.iter().map(|it| (it.name(), it.hint()))),
            ),
            Body::NotRun { .. } => (Verdict::NotRun, Vec::new()),
        };
        let failure = match &self.body {
            Body::Graded(_) => None,
            Body::NotRun { failure, .. } => failure["message"].as_str(),
        };
        Counted {
            verdict,
            lacked,
            failure,
            problem: self.problem,
        }
    }

    /// Roughly how many bytes it holds on the heap.
    pub fn size(&self) -> usize {
        /// What an object of JSON takes, beside its texts.
        const OBJECT_COST: usize = 1024;
        let body = match &self.body {
            Body::Graded(graded) => size_of::<Graded>() + graded.size(),
            Body::NotRun { failure, .. } => OBJECT_COST + failure.to_string().len(),
        };
        body + self.id.as_ref().map_or(0, |id| id.get().len())
    }
}
