//! A snippet that has passed its checks, and all that its run starts with.

use super::durable::{check_replayable, journal_is_full};
use super::end_reason::EndReason;
use super::recording::{Goal, Recording, Resume};
use super::sandbox_state::SandboxState;
use super::saved::{History, Saved, Start, TurnEnd};
use super::seed_and_clock::SeedAndClock;
use super::session_slot::{SessionLease, SessionSlot};
use super::snippet::{Snippet, offered};
use super::stdin::Stdin;
use crate::config::{Limit, Limits};
use crate::error::Error;
use crate::isolation::{Series, WorkerRequest};
use crate::request::{Lifetime, Request, Transfer};
use crate::value::Value;

pub struct Plan {
    pub request: Request,
    /// The limits that the run asked for, which may be above the sandbox's.
    pub asked: Option<Limits>,
    pub stdin: Stdin,
    /// Whether each piece of output is an event.
    pub streams_output: bool,
    /// For a run that can be replayed.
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
            check_pausable(sandbox, session.as_deref(), &snippet.stdin)?;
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
        let recording = match lease.as_ref().and_then(SessionLease::history) {
            // It changes nothing, and takes no seed.
            Some(_) if matches!(request.transfer, Some(Transfer::Read { .. })) => {
                request.environment.is_recorded = true;
                None
            }
            Some(mut history) => Some(record(&mut request, snippet, sandbox, Some(&mut history))?),
            None if pauses => Some(record(&mut request, snippet, sandbox, None)?),
            None => None,
        };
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

    /// `history` is the size of the session's earlier turns.
    pub fn replay_to_pause(
        saved: Saved,
        asked: Option<Limits>,
        how: Resume,
        history: Option<u64>,
        sandbox: &SandboxState,
    ) -> Self {
        let room = room(&saved.start, history, sandbox);
        Self {
            asked,
            stdin: Stdin::from_bytes(saved.pause.unread_stdin.clone()),
            ..Self::replay(Recording::new(saved, Some(Goal::Pause(how)), room))
        }
    }

    pub fn replay_turn(saved: Saved, end: TurnEnd) -> Self {
        Self::replay(Recording::new(saved, Some(Goal::End(end)), u64::MAX))
    }

    fn replay(recording: Box<Recording>) -> Self {
        Self {
            request: recording.saved.start.request.clone(),
            asked: None,
            stdin: Stdin::default(),
            // The caller has had what the snippet prints in a replay.
            streams_output: false,
            recording: Some(recording),
            has_own_workspace: false,
            series: None,
        }
    }

    /// The paused run that this was to replay.
    pub fn take_paused(&mut self) -> Option<Saved> {
        let recording = self.recording.take_if(|it| it.replay.is_some());
        recording.map(|it| it.saved)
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
        } else if environment.is_in_session
            && self.recording.as_ref().is_some_and(|it| it.room == 0)
        {
            Some(journal_is_full(&sandbox.limits))
        } else {
            None
        }
    }
}

/// Begins the journal of a run that can pause, or of a turn after a session's `history`.
fn record(
    request: &mut Request,
    snippet: &Snippet<'_>,
    sandbox: &SandboxState,
    history: Option<&mut History>,
) -> Result<Box<Recording>, Error> {
    let environment = &mut request.environment;
    environment.is_recorded = true;
    // A later turn goes on from the chosen seed and the clock that the last one left.
    if history.as_ref().is_none_or(|history| history.is_empty()) {
        sandbox.seed_and_clock.fill(environment);
    }
    SeedAndClock::make_replayable(environment)?;
    let start = Start::new(request, offered(&snippet.functions, &sandbox.functions));
    let room = room(&start, history.as_ref().map(|it| it.size()), sandbox);
    let saved = Saved {
        start,
        clock_start: history.map(History::read_clock).unwrap_or_default(),
        ..Saved::default()
    };
    let mut recording = Recording::new(saved, None, room);
    recording.is_pausable = snippet.pauses();
    Ok(recording)
}

/// The most bytes that a run's journal may take.
fn room(start: &Start, history: Option<u64>, sandbox: &SandboxState) -> u64 {
    match history {
        Some(size) => (sandbox.limits.max_memory).saturating_sub(size + History::size_of(start)),
        None => start.request.limits.max_memory,
    }
}

fn check_pausable(
    sandbox: &SandboxState,
    session: Option<&SessionSlot>,
    stdin: &Stdin,
) -> Result<(), Error> {
    let what = "pausing";
    check_replayable(sandbox, what)?;
    let reason = if session.is_some_and(|session| !session.is_durable()) {
        "this session keeps no journal to replay; use a durable one"
    } else if stdin.unread().is_none() {
        "a reader of stdin cannot be saved; give its bytes to Snippet::stdin"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported { what, reason })
}
