//! A snippet while it runs: its deadline, its output and its open calls, alike at every level.

use std::time::{Duration, Instant};

use super::capture::Capture;
use super::event::{self, Call};
use super::patience::Patience;
use super::verdict::Verdict;
use crate::cancel::CancelHandle;
use crate::isolation::{Chunk, Event, Worker};
use crate::outcome::{Limit, Value};
use crate::request::{CallId, Ending, HostReply, Question, Request};
use crate::sandbox::host::{Answer, HostError};

/// How many calls may wait for their answers at once.
const MAX_OPEN_CALLS: usize = 256;

/// How long a snippet may take to unwind once a host function has ended it.
const UNWIND_TIME: Duration = Duration::from_secs(1);

/// How long past the deadline the events that are already waiting are still read.
const LAST_LOOK: Duration = Duration::from_millis(50);

/// And how many of them.
const LAST_EVENTS: usize = 8 << 10;

/// How long a caller who polls may leave a snippet alone that waits for an answer.
const WHILE_WAITING: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkerState {
    Running,
    /// It can take another snippet.
    Idle,
    /// It can only be dropped.
    Spent,
    /// So too, and it may be able to say why.
    Crashed,
}

/// What came of a look at the worker.
pub enum Seen {
    Nothing,
    Something,
    End(Verdict),
}

pub struct Watch {
    pub worker: Box<dyn Worker>,
    pub state: WorkerState,
    pub started: Instant,
    deadline: Instant,
    max_memory: u64,
    open_calls: Vec<OpenCall>,
    /// Set once a host function's answer has ended the run. Until the deadline the snippet may
    /// unwind, so that a session keeps its variables. What it prints or calls then is ignored.
    finish: Option<Verdict>,
}

struct OpenCall {
    id: CallId,
    function: String,
    cost: u64,
}

impl Watch {
    pub fn start(mut worker: Box<dyn Worker>, request: Request) -> Self {
        let started = Instant::now();
        let deadline = started + request.limits.timeout;
        let max_memory = request.limits.max_memory;
        worker.start(request);
        Self {
            worker,
            state: WorkerState::Running,
            started,
            deadline,
            max_memory,
            open_calls: Vec::new(),
            finish: None,
        }
    }

    /// Takes one event from the worker, and waits a tick at most.
    pub fn look(
        &mut self,
        patience: Patience,
        cancel: &CancelHandle,
        capture: &mut Capture,
    ) -> Seen {
        let now = Instant::now();
        let seen = if cancel.is_cancelled() {
            Seen::End(Verdict::Cancelled)
        } else if now >= self.deadline {
            Seen::End(self.last_look(capture))
        } else {
            match self
                .worker
                .next_event(patience.next_look(now).min(self.deadline))
            {
                None => Seen::Nothing,
                Some(event) => self.note(event, capture),
            }
        };
        let verdict = match seen {
            _ if capture.overflowed() => Verdict::limit(Limit::MaxOutput),
            Seen::End(verdict) => self.finish.take().unwrap_or(verdict),
            seen => return seen,
        };
        let withdrawn = self
            .open_calls
            .drain(..)
            .map(|call| event::Event::Withdrawn(call.id));
        capture.events.extend(withdrawn);
        Seen::End(verdict)
    }

    /// When a caller who polls must look again, even if the worker does not wake it.
    pub fn next_look(&self) -> Instant {
        match self.open_calls.is_empty() {
            true => Instant::now(),
            false => self.deadline.min(Instant::now() + WHILE_WAITING),
        }
    }

    fn note(&mut self, event: Event, capture: &mut Capture) -> Seen {
        match event {
            Event::Output(_) if self.finish.is_some() => {}
            Event::Output(chunk) => capture.push(chunk),
            // It asks on and on, and leaves the replies with us.
            Event::Asked(..) if self.worker.unsent() > self.max_memory => {
                return Seen::End(Verdict::limit(Limit::MaxMemory));
            }
            Event::Asked(id, _) if self.finish.is_some() => {
                self.worker.reply(id, HostReply::Finish)
            }
            Event::Asked(id, _) if self.open_calls.iter().any(|open| open.id == id) => {
                let reason = "the interpreter gave two calls one number".to_owned();
                return Seen::End(Verdict::Ended(Ending::Crashed(reason)));
            }
            Event::Asked(id, Question::Call(_)) if self.open_calls.len() == MAX_OPEN_CALLS => {
                let message =
                    format!("{MAX_OPEN_CALLS} host calls are open already; make fewer at once");
                self.worker.reply(id, HostError::from(message).into_reply());
            }
            Event::Asked(id, Question::Call(call)) => {
                let (function, cost) = (call.name.clone(), call.cost());
                if self
                    .open_calls
                    .iter()
                    .fold(cost, |sum, open| sum + open.cost)
                    > self.max_memory
                {
                    return Seen::End(Verdict::limit(Limit::MaxMemory));
                }
                self.open_calls.push(OpenCall { id, function, cost });
                capture
                    .events
                    .push_back(event::Event::Call(Call::new(id, call)));
            }
            Event::Asked(id, Question::Machine(_)) => {
                let reply = crate::request::MachineReply::Stdin(Vec::new());
                self.worker.reply(id, HostReply::Machine(reply));
            }
            Event::Told(_) => {}
            Event::Withdrawn(id) => {
                if self.close_call(id).is_some() {
                    capture.events.push_back(event::Event::Withdrawn(id));
                }
            }
            Event::Ended(ending) => {
                self.state = match ending {
                    Ending::Finished(_) | Ending::Raised { .. } => WorkerState::Idle,
                    Ending::Limit(_) => WorkerState::Spent,
                    Ending::Crashed(_) => WorkerState::Crashed,
                };
                return Seen::End(Verdict::Ended(ending));
            }
        }
        Seen::Something
    }

    /// The snippet may have ended while its caller was held up, as by a slow reader of its output.
    fn last_look(&mut self, capture: &mut Capture) -> Verdict {
        let now = Instant::now();
        while now.elapsed() < LAST_LOOK
            && capture.events.len() < LAST_EVENTS
            && let Some(event) = self.worker.next_event(now)
            && !matches!(event, Event::Asked(..))
        {
            if let Seen::End(verdict) = self.note(event, capture) {
                return verdict;
            }
        }
        Verdict::limit(Limit::Timeout)
    }

    /// Returns whether the call was open.
    pub fn answer(
        &mut self,
        id: CallId,
        answer: Result<Answer, HostError>,
        cancel: &CancelHandle,
        capture: &mut Capture,
    ) -> bool {
        let Some(name) = self.close_call(id) else {
            return false;
        };
        let reply = match answer {
            Ok(Answer::Finish(value)) => {
                self.finish = Some(Verdict::FinishedBy { name, value });
                self.deadline = self.deadline.min(Instant::now() + UNWIND_TIME);
                for OpenCall { id: other, .. } in self.open_calls.drain(..) {
                    self.worker.reply(other, HostReply::Finish);
                    capture.events.push_back(event::Event::Withdrawn(other));
                }
                HostReply::Finish
            }
            // Without a reply the snippet stays where it is, and the next look ends it.
            _ if cancel.is_cancelled() || Instant::now() >= self.deadline => return true,
            Ok(Answer::Return(value)) if Value::cost_of([&value]) > self.max_memory => {
                self.finish = Some(Verdict::limit(Limit::MaxMemory));
                self.deadline = Instant::now();
                return true;
            }
            Ok(Answer::Return(value)) => HostReply::Return(value),
            Err(error) => error.into_reply(),
        };
        self.worker.reply(id, reply);
        true
    }

    fn close_call(&mut self, id: CallId) -> Option<String> {
        let index = self.open_calls.iter().position(|open| open.id == id)?;
        Some(self.open_calls.remove(index).function)
    }

    /// Stops a snippet that still runs, and drops its worker. It can take seconds.
    pub fn close(mut self) -> Remains {
        match self.state {
            WorkerState::Running => Remains {
                output: self.worker.stop(),
                ending: None,
            },
            WorkerState::Crashed => Remains {
                output: Vec::new(),
                ending: self.worker.inquest(),
            },
            WorkerState::Idle | WorkerState::Spent => Remains::default(),
        }
    }
}

/// What a worker had not yet told.
#[derive(Default)]
pub struct Remains {
    pub output: Vec<Chunk>,
    pub ending: Option<Ending>,
}
