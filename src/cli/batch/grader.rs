//! Turns a line of tasks into a line of results, on a job's thread.

use serde::Serialize;
use serde_json::value::RawValue;
use snipbox::batch::Graded;
use snipbox::{CancelHandle, Sandbox, Status};

use super::lines::Line;
use super::tally::Verdict;
use super::task::{Written, id_of};
use crate::cli::failure::{Exit, Failure};
use crate::cli::harmless_json::HarmlessJson;
use crate::cli::inputs::Inputs;

pub struct Grader {
    pub sandbox: Sandbox,
    pub inputs: Inputs,
    pub cancel: CancelHandle,
}

pub struct Record {
    /// With its newline.
    pub json: Vec<u8>,
    pub verdict: Verdict,
}

#[derive(Serialize)]
struct Identified<'a, T> {
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    result: T,
}

impl Grader {
    /// `None` if it was cancelled. An error is no fault of the line's, so it must not be recorded
    /// as its result: the batch stops, and can be resumed.
    pub fn grade(&self, line: &Line) -> Result<Option<Record>, Failure> {
        let is_our_fault = |failure: &Failure| failure.exit() == Exit::Crashed;
        let result = self
            .run(line)
            .or_else(|failure| match is_our_fault(&failure) {
                // A worker may have died as it started.
                true => self.run(line),
                false => Err(failure),
            });
        match result {
            Ok((_, graded)) if graded.outcome.status() == Status::Cancelled => Ok(None),
            Ok((id, graded)) => {
                let verdict = Verdict::new(graded.passed, Some(graded.outcome.status()));
                Record::new(id, graded, verdict).map(Some)
            }
            Err(failure) if is_our_fault(&failure) => Err(failure),
            Err(failure) => {
                let failure = failure.to_json_at(line.number);
                let result = serde_json::json!({"passed": false, "failure": failure});
                Record::new(id_of(line), result, Verdict::NotRun).map(Some)
            }
        }
    }

    fn run<'a>(&self, line: &'a Line) -> Result<(Option<&'a RawValue>, Graded), Failure> {
        let written = Written::parse(line)?;
        let (id, max_memory) = (written.id, self.sandbox.limits().max_memory);
        let task = written.into_task(&self.inputs, max_memory, self.cancel.clone())?;
        Ok((id, task.grade(&self.sandbox)?))
    }
}

impl Record {
    fn new(
        id: Option<&RawValue>,
        result: impl Serialize,
        verdict: Verdict,
    ) -> Result<Self, Failure> {
        let mut out = HarmlessJson(Vec::new());
        serde_json::to_writer(&mut out, &Identified { id, result }).map_err(|_| Failure::bug())?;
        let mut json = out.0;
        json.push(b'\n');
        json.shrink_to_fit();
        Ok(Self { json, verdict })
    }
}
