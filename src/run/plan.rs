//! A snippet that has passed its checks, and all that its run starts with.

use super::end_reason::EndReason;
use super::functions::{Answer, HostError};
use super::recording::Recording;
use super::sandbox_state::SandboxState;
use super::saved::Saved;
use super::seed_and_clock::SeedAndClock;
use super::session_slot::{SessionLease, SessionSlot};
use super::snippet::{Snippet, offered};
use super::stdin::Stdin;
use crate::config::{Isolation, Limit, Limits};
use crate::error::Error;
use crate::isolation::{Series, WorkerRequest};
use crate::request::{Lifetime, Request};
use crate::value::Value;

pub struct Plan {
    pub request: Request,
    /// The limits that the run asked for, which may be above the sandbox's.
    pub asked: Option<Limits>,
    pub stdin: Stdin,
    /// Whether each piece of output is an event.
    pub streams_output: bool,
    /// For a run that can pause.
    pub recording: Option<Box<Recording>>,
    has_own_workspace: bool,
    series: Option<Series>,
}

impl Plan {
    /// Takes all from `snippet` but its callbacks, and reserves the session for this run.
    pub fn new(
        sandbox: &SandboxState,
        session: Option<&mut SessionSlot>,
        snippet: &mut Snippet<'_>,
    ) -> Result<(Self, Option<SessionLease>), Error> {
        let pauses = snippet.pauses();
        if pauses {
            check_pausable(sandbox, session.is_some(), &snippet.stdin)?;
        }
        snippet.seed_and_clock.check(sandbox.isolation)?;
        let is_snippet = snippet.transfer.is_none();
        let lease = session.map(|slot| slot.lease(is_snippet)).transpose()?;
        if let Some(lease) = &lease {
            // A traceback can pass through several snippets, so each has a name of its own.
            snippet
                .filename
                .get_or_insert_with(|| format!("<snippet-{}>", lease.number));
        }
        let limits = match &snippet.limits {
            Some(own) => sandbox
                .limits
                .for_run(own, sandbox.isolation, lease.is_some())?,
            None => sandbox.limits,
        };
        let mut request = snippet.take_request(&sandbox.functions, limits)?;
        request.is_executor_off = sandbox.is_executor_off;
        snippet.grading.apply(&mut request, snippet.limits.as_mut());
        let environment = &mut request.environment;
        environment.folders = sandbox.folders.paths();
        environment.is_in_session = lease.is_some();
        snippet.seed_and_clock.fill(environment);
        let mut recording = None;
        if pauses {
            sandbox.seed_and_clock.fill(environment);
            SeedAndClock::make_replayable(environment)?;
            let saved = Saved::begin(&request, offered(&snippet.functions, &sandbox.functions));
            recording = Some(Box::new(Recording::new(saved, None)));
        }
        let plan = Self {
            request,
            asked: snippet.limits,
            stdin: std::mem::take(&mut snippet.stdin),
            streams_output: snippet.on_output.is_some(),
            recording,
            has_own_workspace: snippet.has_own_workspace,
            series: snippet.grading.series.take(),
        };
        Ok((plan, lease))
    }

    /// `answer` is for the call that the run paused at.
    pub fn replay(
        mut saved: Saved,
        asked: Option<Limits>,
        answer: Result<Answer, HostError>,
    ) -> Self {
        Self {
            request: saved.request.clone(),
            asked,
            stdin: Stdin::from_bytes(std::mem::take(&mut saved.pause.unread_stdin)),
            // The caller has had what the snippet prints on its way back to the pause.
            streams_output: false,
            recording: Some(Box::new(Recording::new(saved, Some(answer)))),
            has_own_workspace: false,
            series: None,
        }
    }

    pub fn worker_request(&self, sandbox: &SandboxState) -> WorkerRequest {
        let (lifetime, limits) = match self.request.environment.is_in_session {
            true => (Lifetime::Session, sandbox.limits),
            false => (Lifetime::OneRun, self.request.limits),
        };
        WorkerRequest {
            lifetime,
            limits,
            permit: None,
            has_own_workspace: self.has_own_workspace,
            series: self.series.clone(),
        }
    }

    /// The limit that it is past before it starts.
    pub fn exceeded_limit(&self, sandbox: &SandboxState) -> Option<EndReason> {
        let Request {
            code,
            inputs,
            limits,
            environment,
            harness,
            ..
        } = &self.request;
        let settings = harness.iter().map(|harness| &harness.settings);
        let inputs = Value::cost_of(inputs.iter().map(|input| &input.1).chain(settings));
        let tests = harness.as_ref().map_or(0, |harness| harness.tests.len());
        let in_memory = environment
            .files
            .iter()
            .filter(|_| sandbox.workspace.is_none());
        let files: u64 = in_memory.map(|(_, contents)| contents.len() as u64).sum();
        if code.len().max(tests) as u64 > limits.max_source {
            Some(EndReason::limit(Limit::MaxSource))
        } else if inputs > limits.max_memory {
            Some(EndReason::too_large("the snippet's inputs are", limits))
        } else if inputs + files > limits.max_memory {
            Some(EndReason::too_large("the snippet's files are", limits))
        } else {
            None
        }
    }
}

pub fn check_pausable(
    sandbox: &SandboxState,
    is_in_session: bool,
    stdin: &Stdin,
) -> Result<(), Error> {
    let reason = if sandbox.isolation == Isolation::Docker {
        "CPython in Docker cannot be replayed; use in-process or process isolation"
    } else if is_in_session {
        "a session's earlier snippets cannot be replayed; use Sandbox::start"
    } else if stdin.unread().is_none() {
        "a reader of stdin cannot be saved; give its bytes to Snippet::stdin"
    } else {
        return Ok(());
    };
    let what = "pausing";
    Err(Error::Unsupported { what, reason })
}
