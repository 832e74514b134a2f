//! Turns a line of tasks into a result, on a job's thread.

use serde::Serialize;
use serde_json::value::RawValue;
use snipbox::batch::Graded;
use snipbox::{CancelHandle, Error, Sandbox, Status};

use super::lines::Line;
use super::tally::Verdict;
use super::task::{TaskLine, id_of};
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;

pub struct Grader {
    pub sandbox: Sandbox,
    pub inputs: Inputs,
    pub cancel: CancelHandle,
}

/// A line of results. It is queued as data, since its JSON can be many times as large.
#[derive(Serialize)]
pub struct Record {
    id: Option<Box<RawValue>>,
    #[serde(flatten)]
    body: Body,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body {
    Graded(Box<Graded>),
    NotRun {
        failure: serde_json::Value,
        passed: bool,
    },
}

/// Why a line has no outcome.
enum TaskError {
    Line(Failure),
    Sandbox(Error),
}

impl Grader {
    /// `None` if it was cancelled. An error is not the line's fault, so it must not be recorded
    /// as its result: the batch stops, and can be resumed.
    pub fn grade(&self, line: &Line) -> Result<Option<Record>, Failure> {
        let result = self.run(line).or_else(|error| match error {
            // A worker may have died as it started.
            TaskError::Sandbox(_) => self.run(line),
            error => Err(error),
        });
        let (id, body) = match result {
            Ok((_, graded)) if graded.outcome.status() == Status::Cancelled => return Ok(None),
            Ok((id, graded)) => (id, Body::Graded(Box::new(graded))),
            Err(TaskError::Sandbox(error)) => return Err(error.into()),
            Err(TaskError::Line(failure)) => {
                let (failure, passed) = (failure.to_json_at(line.number), false);
                (id_of(line), Body::NotRun { failure, passed })
            }
        };
        let id = id.map(RawValue::to_owned);
        Ok(Some(Record { id, body }))
    }

    fn run<'a>(&self, line: &'a Line) -> Result<(Option<&'a RawValue>, Graded), TaskError> {
        let task_line = TaskLine::parse(line).map_err(TaskError::Line)?;
        let (id, max_memory) = (task_line.id, self.sandbox.limits().max_memory);
        let task = task_line.into_task(&self.inputs, max_memory, self.cancel.clone());
        match task.map_err(TaskError::Line)?.grade(&self.sandbox) {
            Ok(graded) => Ok((id, graded)),
            // Only these errors are caused by the line's contents.
            Err(
                error @ (Error::Name { .. }
                | Error::Input { .. }
                | Error::Value(_)
                | Error::Path { .. }),
            ) => Err(TaskError::Line(error.into())),
            Err(error) => Err(TaskError::Sandbox(error)),
        }
    }
}

impl Record {
    pub fn verdict(&self) -> Verdict {
        match &self.body {
            Body::Graded(graded) => Verdict::new(graded.passed, Some(graded.outcome.status())),
            Body::NotRun { .. } => Verdict::NotRun,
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
