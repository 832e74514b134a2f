//! The loop that watches a run from the caller's thread, the same at every isolation level.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::clock::Clock;
use super::host::{Answer, HostError, Scope};
use super::verdict::Verdict;
use super::{Shared, Snippet};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Chunk, Event, Worker};
use crate::outcome::{Limit, Outcome};
use crate::request::{Ending, HostCall, HostReply, Lifetime};

/// How long a snippet may take to unwind once a host function has ended it.
const UNWIND_TIME: Duration = Duration::from_secs(1);

/// How long past the deadline the events that are already waiting are still read.
const LAST_LOOK: Duration = Duration::from_millis(50);

/// Where a worker waits between runs.
pub struct Seat {
    lifetime: Lifetime,
    worker: Option<Box<dyn Worker>>,
    /// Whether a run lost the worker. The session clears it once it has told the caller.
    pub state_lost: bool,
    /// How many snippets the session was given.
    pub runs: u64,
}

impl Seat {
    pub fn new(lifetime: Lifetime) -> Self {
        Self {
            lifetime,
            worker: None,
            state_lost: false,
            runs: 0,
        }
    }
}

pub fn run(sandbox: &Shared, seat: &mut Seat, mut snippet: Snippet<'_>) -> Result<Outcome, Error> {
    static NEVER: LazyLock<CancelHandle> = LazyLock::new(CancelHandle::new);

    let request = snippet.take_request(&sandbox.functions)?;
    let mut capture = Capture::new(sandbox.limits.max_output, snippet.on_output.take());
    let cancel = snippet.cancel.as_ref().unwrap_or(&NEVER);
    if request.code.len() as u64 > sandbox.limits.max_source {
        return Ok(Verdict::limit(Limit::MaxSource).into_outcome(sandbox));
    }
    if seat.worker.is_none() && !cancel.is_cancelled() {
        seat.worker = sandbox.backend.worker(seat.lifetime, cancel)?;
    }
    let Some(mut worker) = seat.worker.take_if(|_| !cancel.is_cancelled()) else {
        return Ok(Verdict::Cancelled.into_outcome(sandbox));
    };

    // True until the worker is back in its seat, so that it holds if a callback panics.
    let lost_before = std::mem::replace(&mut seat.state_lost, true);
    let started = Instant::now();
    worker.start(request);
    let mut run = Run {
        sandbox,
        snippet: &snippet,
        clock: Clock::new(started, sandbox.limits.timeout, cancel),
        capture: &mut capture,
        worker: worker.as_mut(),
        state: WorkerState::Running,
    };
    let verdict = run.watch();
    let duration = started.elapsed();
    if run.close() == WorkerState::Idle {
        seat.worker = Some(worker);
        seat.state_lost = lost_before;
    }

    let (stdout, stderr) = capture.finish();
    Ok(Outcome {
        stdout,
        stderr,
        duration,
        ..verdict.into_outcome(sandbox)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WorkerState {
    Running,
    /// It can take another snippet.
    Idle,
    /// It can only be dropped.
    Spent,
}

struct Run<'run, 'snippet> {
    sandbox: &'run Shared,
    snippet: &'run Snippet<'snippet>,
    clock: Clock<'run>,
    capture: &'run mut Capture<'snippet>,
    worker: &'run mut dyn Worker,
    state: WorkerState,
}

impl Run<'_, '_> {
    fn watch(&mut self) -> Verdict {
        loop {
            let verdict = match self.clock.next_check() {
                None if self.clock.is_cancelled() => Some(Verdict::Cancelled),
                None => Some(self.last_look()),
                Some(until) => match self.next_event(until) {
                    None => None,
                    Some(Event::Output(chunk)) => {
                        self.capture.push(chunk);
                        None
                    }
                    Some(Event::Call(call)) => self.answer(call),
                    Some(Event::Ended(ending)) => Some(Verdict::Ended(ending)),
                },
            };
            if self.capture.overflowed() {
                return Verdict::limit(Limit::MaxOutput);
            }
            if let Some(verdict) = verdict {
                return verdict;
            }
        }
    }

    fn next_event(&mut self, until: Instant) -> Option<Event> {
        let event = self.worker.next_event(until);
        if let Some(Event::Ended(ending)) = &event {
            self.state = match ending {
                Ending::Finished(_) | Ending::Raised { .. } => WorkerState::Idle,
                Ending::Limit(_) | Ending::Crashed(_) => WorkerState::Spent,
            };
        }
        event
    }

    /// The snippet may have ended while a slow reader of its output held this thread up.
    fn last_look(&mut self) -> Verdict {
        let now = Instant::now();
        let mut waiting = Vec::new();
        let mut verdict = Verdict::limit(Limit::Timeout);
        while self.state == WorkerState::Running && now.elapsed() < LAST_LOOK {
            match self.next_event(now) {
                Some(Event::Output(chunk)) => waiting.push(chunk),
                Some(Event::Ended(ending)) => verdict = Verdict::Ended(ending),
                Some(Event::Call(_)) | None => break,
            }
        }
        waiting.extend(self.stop());
        waiting
            .into_iter()
            .for_each(|chunk| self.capture.push(chunk));
        verdict
    }

    fn answer(&mut self, call: HostCall) -> Option<Verdict> {
        let HostCall { name, args, kwargs } = call;
        let scope = Scope::new(&self.snippet.contexts, &self.clock);
        let answer = if let Some(own) = self.snippet.functions.iter().find(|f| f.name == name) {
            own.call(args, kwargs, &scope)
        } else if let Some(shared) = self.sandbox.functions.iter().find(|f| f.name == name) {
            shared.call(args, kwargs, &scope)
        } else {
            let message = format!("{name}() belonged to an earlier run and cannot be called now");
            Err(HostError::new("RuntimeError", message))
        };
        let reply = match answer {
            Ok(Answer::Finish(value)) => {
                self.unwind();
                return Some(Verdict::FinishedBy { name, value });
            }
            // Without a reply the snippet stays where it is, and the loop ends it.
            _ if self.clock.next_check().is_none() => return None,
            Ok(Answer::Return(value)) => HostReply::Return(value),
            Err(error) => error.into_reply(),
        };
        self.worker.reply(reply);
        None
    }

    /// Lets the snippet unwind, so that a session keeps its variables. Whatever it prints or calls
    /// on the way is ignored.
    fn unwind(&mut self) {
        let clock = self.clock.shortened(UNWIND_TIME);
        self.worker.reply(HostReply::Finish);
        while self.state == WorkerState::Running
            && let Some(until) = clock.next_check()
        {
            if let Some(Event::Call(_)) = self.next_event(until) {
                self.worker.reply(HostReply::Finish);
            }
        }
        self.stop();
    }

    /// Stops a snippet that still runs, and returns the output that it had not reported.
    fn stop(&mut self) -> Vec<Chunk> {
        if self.state != WorkerState::Running {
            return Vec::new();
        }
        self.state = WorkerState::Spent;
        self.worker.stop()
    }

    fn close(mut self) -> WorkerState {
        for chunk in self.stop() {
            self.capture.push(chunk);
        }
        self.state
    }
}

/// An output callback may panic, and the snippet must not run on.
impl Drop for Run<'_, '_> {
    fn drop(&mut self) {
        self.stop();
    }
}
