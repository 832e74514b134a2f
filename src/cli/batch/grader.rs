//! Turns a line of tasks into a result, on a job's thread.

use serde::Serialize;
use serde_json::value::RawValue;
use snipbox::batch::Graded;
use snipbox::{CancelHandle, Error, Sandbox, Status};

use super::lines::Line;
use super::tally::Verdict;
use super::task::{Written, id_of};
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;

pub struct Grader {
    pub sandbox: Sandbox,
    pub inputs: Inputs,
    pub cancel: CancelHandle,
}

/// A line of results. It waits its turn as data, since its JSON can be many times as large.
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
enum Fault {
    Line(Failure),
    Sandbox(Error),
}

impl Grader {
    /// `None` if it was cancelled. An error is no fault of the line's, so it must not be recorded
    /// as its result: the batch stops, and can be resumed.
    pub fn grade(&self, line: &Line) -> Result<Option<Record>, Failure> {
        let result = self.run(line).or_else(|fault| match fault {
            // A worker may have died as it started.
            Fault::Sandbox(_) => self.run(line),
            fault => Err(fault),
        });
        let (id, body) = match result {
            Ok((_, graded)) if graded.outcome.status() == Status::Cancelled => return Ok(None),
            Ok((id, graded)) => (id, Body::Graded(Box::new(graded))),
            Err(Fault::Sandbox(error)) => return Err(error.into()),
            Err(Fault::Line(failure)) => {
                let (failure, passed) = (failure.to_json_at(line.number), false);
                (id_of(line), Body::NotRun { failure, passed })
            }
        };
        let id = id.map(RawValue::to_owned);
        Ok(Some(Record { id, body }))
    }

    fn run<'a>(&self, line: &'a Line) -> Result<(Option<&'a RawValue>, Graded), Fault> {
        let written = Written::parse(line).map_err(Fault::Line)?;
        let (id, max_memory) = (written.id, self.sandbox.limits().max_memory);
        let task = written.into_task(&self.inputs, max_memory, self.cancel.clone());
        match task.map_err(Fault::Line)?.grade(&self.sandbox) {
            Ok(graded) => Ok((id, graded)),
            // Only these are about what a line says.
            Err(
                error @ (Error::Name { .. }
                | Error::Input { .. }
                | Error::Value(_)
                | Error::Path { .. }),
            ) => Err(Fault::Line(error.into())),
            Err(error) => Err(Fault::Sandbox(error)),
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

    /// About what it holds on the heap.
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
