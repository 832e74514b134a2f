//! All that a run starts with.

use super::recording::Recording;
use super::verdict::Verdict;
use crate::outcome::Limit;
use crate::request::Request;
use crate::run::Stdin;
use crate::run::functions::{Answer, HostError};
use crate::run::saved::Saved;
use crate::run::shared::Shared;
use crate::value::Value;

pub struct Plan {
    pub request: Request,
    pub stdin: Stdin,
    pub has_own_workspace: bool,
    /// For a run that can pause.
    pub recording: Option<Box<Recording>>,
}

impl Plan {
    pub fn new(request: Request, stdin: Stdin, record: Option<Saved>) -> Self {
        Self {
            request,
            stdin,
            has_own_workspace: false,
            recording: record.map(|saved| Box::new(Recording::new(saved, None))),
        }
    }

    /// `answer` is for the call that the run paused at.
    pub fn replay(mut saved: Saved, answer: Result<Answer, HostError>) -> Self {
        Self {
            request: saved.request.clone(),
            stdin: Stdin::from_bytes(std::mem::take(&mut saved.pause.unread_stdin)),
            has_own_workspace: false,
            recording: Some(Box::new(Recording::new(saved, Some(answer)))),
        }
    }

    /// The limit that it is past before it starts.
    pub fn excess(&self, sandbox: &Shared) -> Option<Verdict> {
        let Request {
            code,
            inputs,
            limits,
            environment,
            ..
        } = &self.request;
        let inputs = Value::cost_of(inputs.iter().map(|input| &input.1));
        let in_memory = environment
            .files
            .iter()
            .filter(|_| sandbox.workspace.is_none());
        let files: u64 = in_memory.map(|(_, contents)| contents.len() as u64).sum();
        if code.len() as u64 > limits.max_source {
            Some(Verdict::limit(Limit::MaxSource))
        } else if inputs > limits.max_memory {
            Some(Verdict::too_large("the snippet's inputs are", limits))
        } else if inputs + files > limits.max_memory {
            Some(Verdict::too_large("the snippet's files are", limits))
        } else {
            None
        }
    }
}
