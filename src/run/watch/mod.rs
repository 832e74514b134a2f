//! A snippet while it runs: its time, its output and its questions, alike at every level.
//!
//! | part | job |
//! |---|---|
//! | `calls` | Its open host calls, and their answers. |
//! | `machine` | Its waits, and its questions for stdin, files and the time. |
//! | `replay` | For a run that can pause: keeping a journal of those, and replaying it. |

mod calls;
mod machine;
mod replay;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::calls::OpenCall;
use self::machine::Wait;
use super::capture::Capture;
use super::findings::Findings;
use super::patience::Patience;
use super::plan::Plan;
use super::recording::Recording;
use super::seat::Occupant;
use super::verdict::Verdict;
use crate::allowlist::Limits;
use crate::cancel::CancelHandle;
use crate::isolation::{Chunk, Event, Isolation, Worker};
use crate::outcome::Limit;
use crate::request::{CallId, Ending, EnvironmentQuestion, HostReply, Notice, Question};
use crate::run::Stdin;
use crate::run::shared::Shared;
use crate::workspace::{Changes, FileServer};

/// How long past the deadline the events that are already waiting are still read.
const LAST_LOOK: Duration = Duration::from_millis(50);

/// And how many of them.
const LAST_EVENTS: usize = 8 << 10;

/// How long a caller who polls may leave a snippet alone that waits for an answer.
const WHILE_WAITING: Duration = Duration::from_millis(100);

/// How often the processor time is read, which takes a system call.
const CPU_INTERVAL: Duration = Duration::from_millis(5);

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
    Pause,
    End(Verdict),
}

pub struct Watch {
    pub worker: Box<dyn Worker>,
    pub state: WorkerState,
    sandbox: Arc<Shared>,
    limits: Limits,
    /// The time that the run had taken when it was last `started`.
    earlier: Duration,
    started: Instant,
    deadline: Instant,
    next_cpu_look: Instant,
    awaitable: Vec<String>,
    calls_made: u64,
    open_calls: Vec<OpenCall>,
    waits: Vec<Wait>,
    stdin: Stdin,
    /// Questions for stdin, each with the most that it takes.
    reads: VecDeque<(CallId, usize)>,
    files: FileServer,
    findings: Findings,
    recording: Option<Box<Recording>>,
    /// Set once a host function's answer has ended the run. Until the deadline the snippet may
    /// unwind, so that a session keeps its variables. What it prints or calls then is ignored.
    finish: Option<Verdict>,
}

impl Watch {
    pub fn start(sandbox: Arc<Shared>, occupant: Occupant, plan: Plan) -> Self {
        let Occupant {
            mut worker,
            open_files,
        } = occupant;
        let (started, limits) = (Instant::now(), plan.request.limits);
        let awaitable = plan.request.environment.awaitable.clone();
        worker.start(plan.request);
        Self {
            worker,
            state: WorkerState::Running,
            sandbox,
            limits,
            earlier: Duration::ZERO,
            started,
            deadline: started + limits.timeout,
            next_cpu_look: started,
            awaitable,
            calls_made: 0,
            open_calls: Vec::new(),
            waits: Vec::new(),
            stdin: plan.stdin,
            reads: VecDeque::new(),
            files: FileServer {
                open: open_files,
                changes: Changes::default(),
                max_written: limits.max_written,
                max_memory: limits.max_memory,
            },
            findings: Findings::default(),
            recording: plan.recording,
            finish: None,
        }
    }

    /// The run's wall-clock time, without its pauses.
    pub fn spent(&self) -> Duration {
        self.earlier.saturating_add(self.started.elapsed())
    }

    /// Counts on from the time that was spent before a pause.
    pub fn restart_time(&mut self) {
        self.started = Instant::now();
        self.deadline = self.started + self.limits.timeout.saturating_sub(self.earlier);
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
        } else if self.is_past_cpu_time(now) {
            Seen::End(Verdict::limit(Limit::CpuTime))
        } else if let Some(seen) = self.look_at_recording(cancel, capture) {
            seen
        } else {
            self.listen(now, patience, capture)
        };
        let verdict = match seen {
            _ if capture.overflowed() => Verdict::limit(Limit::MaxOutput),
            Seen::End(verdict) => self.finish.take().unwrap_or(verdict),
            seen => return seen,
        };
        self.withdraw_all(capture);
        Seen::End(self.unless_diverged(verdict))
    }

    fn is_past_cpu_time(&mut self, now: Instant) -> bool {
        let Some(limit) = self.limits.cpu_time.filter(|_| now >= self.next_cpu_look) else {
            return false;
        };
        self.next_cpu_look = now + CPU_INTERVAL;
        self.worker.cpu_time().is_some_and(|used| used > limit)
    }

    fn listen(&mut self, now: Instant, patience: Patience, capture: &mut Capture) -> Seen {
        self.end_waits();
        let until = patience.next_look(now).min(self.deadline);
        let until = self.end_of_wait().map_or(until, |end| end.min(until));
        let event = match self.serve_stdin(patience) {
            Err(verdict) => return Seen::End(verdict),
            Ok(None) => self.worker.next_event(until),
            // The reader or the worker may be next.
            Ok(Some(waker)) => self.worker.next_event(now).or_else(|| {
                if until > now {
                    self.worker.wake_on_event(&waker);
                    std::thread::park_timeout(until - now);
                }
                None
            }),
        };
        event.map_or(Seen::Nothing, |event| self.note(event, capture))
    }

    /// When a caller who polls must look again, even if the worker does not wake it.
    pub fn next_look(&self) -> Instant {
        // In Docker, other threads of the snippet may be computing meanwhile.
        match self.is_blocked() && self.limits.cpu_time.is_none() {
            true => self.deadline.min(Instant::now() + WHILE_WAITING),
            false => Instant::now(),
        }
    }

    /// Whether the snippet can only go on with a reply.
    fn is_blocked(&self) -> bool {
        !self.waits.is_empty()
            || !self.reads.is_empty()
            || self.open_calls.iter().any(|call| !call.is_awaited)
    }

    fn note(&mut self, event: Event, capture: &mut Capture) -> Seen {
        match event {
            Event::Output(_) if self.finish.is_some() => {}
            Event::Output(chunk) => capture.push(chunk),
            // It asks on and on, and leaves the replies with us.
            Event::Asked(..) if self.worker.unsent() > self.limits.max_memory => {
                return Seen::End(Verdict::limit(Limit::MaxMemory));
            }
            Event::Asked(id, question) if self.finish.is_some() && !is_for_tidying(&question) => {
                self.worker.reply(id, HostReply::Finish)
            }
            Event::Asked(id, question) => {
                let taken = match question {
                    Question::Call(call) => self.open_call(id, call, capture),
                    Question::Environment(question) => self.ask_machine(id, question),
                };
                if let Err(verdict) = taken {
                    return Seen::End(verdict);
                }
            }
            Event::Told(notice) => self.findings.note(notice, self.limits.max_memory),
            Event::Withdrawn(id) => self.withdraw(id, capture),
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

    /// Stops a snippet that still runs, and drops its worker. It can take seconds.
    pub fn close(mut self) -> Remains {
        let (mut output, mut ending) = (Vec::new(), None);
        match self.state {
            WorkerState::Running => {
                output = self.worker.stop();
                for notice in self.worker.last_notices() {
                    self.findings.note(notice, self.limits.max_memory);
                }
            }
            WorkerState::Crashed => ending = self.worker.diagnose_crash(),
            WorkerState::Idle | WorkerState::Spent => {}
        }
        let (_, findings) = self.leave();
        Remains {
            output,
            ending,
            findings,
        }
    }

    /// For a run that is over.
    pub fn leave(mut self) -> (Occupant, Findings) {
        if self.state != WorkerState::Idle && self.sandbox.isolation != Isolation::Docker {
            // It may have been stopped part way through handing them over.
            self.findings.files.clear();
        }
        let max_memory = self.limits.max_memory;
        for (path, size) in self.files.changes.into_sizes(&self.sandbox.folders) {
            self.findings
                .note(Notice::FileLeft { path, size }, max_memory);
            if self.findings.has_too_many_files(max_memory) {
                break;
            }
        }
        let occupant = Occupant {
            worker: self.worker,
            open_files: self.files.open,
        };
        (occupant, self.findings)
    }
}

/// What a worker had not yet told, and all that it has.
#[derive(Default)]
pub struct Remains {
    pub output: Vec<Chunk>,
    pub ending: Option<Ending>,
    pub findings: Findings,
}

/// A snippet that a host function has ended still flushes its files.
fn is_for_tidying(question: &Question) -> bool {
    matches!(
        question,
        Question::Environment(EnvironmentQuestion::File(_) | EnvironmentQuestion::Clock)
    )
}

fn broke_protocol(fault: &str) -> Verdict {
    Verdict::Ended(Ending::Crashed(format!("the interpreter {fault}")))
}
