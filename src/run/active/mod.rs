//! A run while it has a worker: its time, its output and its questions, alike at every level.
//!
//! | part | job |
//! |---|---|
//! | `calls` | Its open host calls, and their answers. |
//! | `environment` | Its waits, and its questions for stdin, files and the time. |
//! | `replay` | Keeping a journal of those, and replaying it. |
//! | `pausing`, `turn` | With a journal: pausing at a call, and ending as a turn of a durable session. |
//! | `stopping` | Ending a snippet that still runs. |

mod calls;
mod environment;
mod pausing;
mod replay;
mod stopping;
mod turn;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::calls::OpenCall;
use self::environment::PendingWait;
pub use self::replay::brief;
use super::call::Call;
use super::end_reason::{EndReason, has_too_many_digits};
use super::notices::Notices;
use super::output::Output;
use super::plan::Plan;
use super::recording::Recording;
use super::sandbox_state::SandboxState;
use super::session_slot::SessionWorker;
use super::stdin::Stdin;
use super::wait::{IDLE_TICK, TICK, Wait};
use crate::cancel::CancelHandle;
use crate::config::{Isolation, Limit, Limits};
use crate::error::Error;
use crate::isolation::{Worker, WorkerEvent};
use crate::outcome::{Outcome, Stream};
use crate::request::{CallId, Ending, HarnessKind, HostReply, Notice, Question};
use crate::value::Value;
use crate::workspace::{Changes, FileServer};

/// How long past the deadline the events that are already waiting are still read.
const DRAIN_TIME: Duration = Duration::from_millis(50);

/// And how many of them.
const DRAIN_EVENTS: usize = 8 << 10;

/// How often the processor time is read, which takes a system call.
const CPU_INTERVAL: Duration = Duration::from_millis(5);

/// The least time for moving a file, which runs no code of the snippet's.
const TRANSFER_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
enum WorkerState {
    Running,
    /// It can take another snippet.
    Idle,
    /// It did not recover from a stop, so it can only be dropped.
    Unusable,
    /// Unusable; call `diagnose_crash` for the cause.
    Crashed,
}

/// What [`ActiveRun::advance`] found.
pub enum Progress {
    /// The worker had no event.
    Idle,
    /// It had one, and may have more.
    Busy,
    /// The snippet waits at these calls, each with its note, and its time stands still.
    Paused(Vec<(Call, Value)>),
    Ended(EndReason),
}

/// What is left of a run once its snippet has stopped.
pub struct Finished {
    /// The last pieces of streamed output.
    pub output: Vec<(Stream, String)>,
    pub outcome: Result<Outcome, Error>,
    /// A session's worker, if it can take another snippet.
    pub worker: Option<SessionWorker>,
}

pub struct ActiveRun {
    pub worker: Box<dyn Worker>,
    // The caller takes what is new from these three after each `advance`.
    pub output: Output,
    pub new_calls: Vec<Call>,
    pub withdrawn: Vec<CallId>,
    state: WorkerState,
    is_warming_up: bool,
    is_in_session: bool,
    /// Its result is a harness's report, with a last expression that nobody asked for.
    is_value_optional: bool,
    cancel: Option<CancelHandle>,
    sandbox: Arc<SandboxState>,
    limits: Limits,
    /// See [`Plan::asked`].
    pub asked: Option<Limits>,
    /// The time that the run had taken when it was last `started`.
    spent_before: Duration,
    started: Instant,
    deadline: Instant,
    next_cpu_check: Instant,
    /// The names that the snippet may call, and those of them that it awaits.
    functions: Vec<String>,
    awaitable: Vec<String>,
    calls_made: u64,
    open_calls: Vec<OpenCall>,
    /// The question that the snippet may be blocked on, unless that is answered at once.
    last_question: Option<CallId>,
    waits: Vec<PendingWait>,
    stdin: Stdin,
    /// Questions for stdin, each with the most that it takes.
    reads: VecDeque<(CallId, usize)>,
    files: FileServer,
    notices: Notices,
    recording: Option<Box<Recording>>,
    /// Set once a host function's answer has ended the run. Until the deadline the snippet may
    /// unwind, so that a session keeps its variables. What it prints or calls then is ignored.
    early_end: Option<EndReason>,
}

impl ActiveRun {
    pub fn start(
        sandbox: Arc<SandboxState>,
        worker: SessionWorker,
        mut plan: Plan,
        cancel: Option<CancelHandle>,
    ) -> Self {
        if plan.request.transfer.is_some() {
            let limits = &mut plan.request.limits;
            (limits.timeout, limits.cpu_time) = (limits.timeout.max(TRANSFER_TIME), None);
        }
        let (open_files, mut worker) = (worker.open_files, worker.worker);
        let (started, limits) = (Instant::now(), plan.request.limits);
        let awaitable = plan.request.environment.awaitable.clone();
        let functions = plan.request.functions.clone();
        let is_in_session = plan.request.environment.is_in_session;
        let is_value_optional =
            (plan.request.harness.as_ref()).is_some_and(|it| it.kind == HarnessKind::Alone);
        let mut output = Output::new(limits.max_output, plan.request.environment.output);
        output.is_streamed = plan.streams_output;
        worker.start(plan.request);
        Self {
            is_warming_up: worker.is_warming_up(),
            worker,
            output,
            new_calls: Vec::new(),
            withdrawn: Vec::new(),
            state: WorkerState::Running,
            is_in_session,
            is_value_optional,
            cancel,
            functions,
            sandbox,
            limits,
            asked: plan.asked,
            spent_before: Duration::ZERO,
            started,
            deadline: started + limits.timeout,
            next_cpu_check: started,
            awaitable,
            calls_made: 0,
            open_calls: Vec::new(),
            last_question: None,
            waits: Vec::new(),
            stdin: plan.stdin,
            reads: VecDeque::new(),
            files: FileServer {
                open: open_files,
                changes: Changes::default(),
                max_written: limits.max_written,
                max_memory: limits.max_memory,
            },
            notices: Notices::default(),
            recording: plan.recording,
            early_end: None,
        }
    }

    /// The run's wall-clock time, without its pauses.
    fn spent(&self) -> Duration {
        self.spent_before.saturating_add(self.started.elapsed())
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Counts on from the time that was spent before a pause.
    fn restart_time(&mut self) {
        self.started = Instant::now();
        self.deadline = self.started + self.limits.timeout.saturating_sub(self.spent_before);
    }

    /// Takes one event from the worker, and waits a tick at most.
    pub fn advance(&mut self, wait: Wait) -> Progress {
        if self.is_warming_up {
            self.is_warming_up = self.worker.is_warming_up();
            let waited = self.started.elapsed();
            (self.started, self.deadline) = (self.started + waited, self.deadline + waited);
        }
        let now = Instant::now();
        let progress = if self.is_cancelled() {
            Progress::Ended(EndReason::Cancelled)
        } else if now >= self.deadline {
            Progress::Ended(self.drain_past_deadline())
        } else if self.is_past_cpu_time(now) {
            Progress::Ended(EndReason::limit(Limit::CpuTime))
        } else if let Some(progress) = self.advance_recording() {
            progress
        } else {
            self.receive(now, wait)
        };
        let reason = match progress {
            _ if self.output.overflowed() => EndReason::limit(Limit::MaxOutput),
            Progress::Ended(reason) => self.early_end.take().unwrap_or(reason),
            progress => return progress,
        };
        self.withdraw_all();
        Progress::Ended(self.unless_diverged(reason))
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(CancelHandle::is_cancelled)
    }

    fn is_past_cpu_time(&mut self, now: Instant) -> bool {
        let Some(limit) = self.limits.cpu_time.filter(|_| now >= self.next_cpu_check) else {
            return false;
        };
        self.next_cpu_check = now + CPU_INTERVAL;
        self.worker.cpu_time().is_some_and(|used| used > limit)
    }

    fn receive(&mut self, now: Instant, wait: Wait) -> Progress {
        self.end_waits();
        let until = wait.next_check(now).min(self.deadline);
        let until = self.end_of_wait().map_or(until, |end| end.min(until));
        let event = match self.serve_stdin(wait) {
            Err(reason) => return Progress::Ended(reason),
            Ok(None) => self.worker.next_event(until),
            // Stdin's reader or the worker may be next, and either wakes the same waker.
            Ok(Some(waker)) => self.worker.next_event(now).or_else(|| {
                if until > now {
                    self.worker.wake_on_event(&waker);
                    std::thread::park_timeout(until - now);
                }
                None
            }),
        };
        event.map_or(Progress::Idle, |event| self.handle(event))
    }

    /// When a caller who polls must call `advance` again, even if the worker does not wake it.
    pub fn next_check(&self) -> Instant {
        // In Docker, other threads of a blocked snippet may be using up its `cpu_time`.
        let gap = match self.is_blocked() && self.limits.cpu_time.is_none() {
            true => IDLE_TICK,
            false => TICK,
        };
        let time = self.deadline.min(Instant::now() + gap);
        self.end_of_wait().map_or(time, |end| end.min(time))
    }

    /// Whether the snippet can only go on with a reply.
    fn is_blocked(&self) -> bool {
        !self.waits.is_empty()
            || !self.reads.is_empty()
            || self.open_calls.iter().any(|call| !call.is_awaitable)
    }

    fn handle(&mut self, event: WorkerEvent) -> Progress {
        match event {
            _ if self.track_point(&event) => {}
            WorkerEvent::Output(_) if self.early_end.is_some() => {}
            WorkerEvent::Output(chunk) => self.output.push(chunk),
            // The worker sends questions without reading replies; stop it before they fill our memory.
            WorkerEvent::Question(..) if self.worker.unsent() > self.limits.max_memory => {
                return Progress::Ended(EndReason::limit(Limit::MaxMemory));
            }
            WorkerEvent::Question(id, question)
                if self.early_end.is_some() && !is_cleanup(&question) =>
            {
                self.worker.reply(id, HostReply::Finish)
            }
            WorkerEvent::Question(id, question) => {
                let is_answered_at_once = is_cleanup(&question);
                let taken = match question {
                    Question::Call(call) => self.open_call(id, call),
                    Question::Environment(question) => self.ask_environment(id, question),
                };
                self.last_question = (taken.is_err() || !is_answered_at_once).then_some(id);
                if let Err(reason) = taken {
                    return Progress::Ended(reason);
                }
            }
            WorkerEvent::Notice(Notice::Library(checksum)) => {
                if let Err(reason) = self.record_or_replay_library(checksum) {
                    return Progress::Ended(reason);
                }
            }
            WorkerEvent::Notice(notice) => self.notices.add(notice, self.limits.max_memory),
            WorkerEvent::Withdrawn(id) => self.withdraw(id),
            WorkerEvent::Ended(ending) => {
                self.state = match (&ending, self.notices.is_usable) {
                    (Ending::Crashed(_), _) => WorkerState::Crashed,
                    (Ending::Limit(Limit::MaxMemory), _)
                    | (Ending::Limit(_), None)
                    | (_, Some(false)) => WorkerState::Unusable,
                    _ => WorkerState::Idle,
                };
                return Progress::Ended(EndReason::Ended(ending));
            }
        }
        Progress::Busy
    }

    /// The snippet may have ended while its caller was held up, as by a slow reader of its output.
    fn drain_past_deadline(&mut self) -> EndReason {
        let (now, mut events) = (Instant::now(), 0..DRAIN_EVENTS);
        while now.elapsed() < DRAIN_TIME
            && events.next().is_some()
            && let Some(event) = self.worker.next_event(now)
        {
            if let WorkerEvent::Question(id, _) = event {
                self.last_question = Some(id);
                break;
            } else if let Progress::Ended(reason) = self.handle(event) {
                return reason;
            }
        }
        EndReason::limit(Limit::Timeout)
    }

    fn keeps_worker(&self) -> bool {
        self.is_in_session && self.state == WorkerState::Idle
    }

    /// Whether [`finish`](Self::finish) may take seconds.
    pub fn is_slow_to_finish(&self) -> bool {
        let is_docker = self.sandbox.isolation == Isolation::Docker;
        self.state == WorkerState::Running || is_docker && !self.keeps_worker()
    }

    /// Stops the snippet and makes its outcome. The worker is dropped, unless a session keeps it.
    pub fn finish(mut self, reason: EndReason) -> Finished {
        let duration = self.spent();
        let is_finished_by_host = matches!(reason, EndReason::FinishedBy { .. });
        self.unwind(!is_finished_by_host);
        let (output, keeps_worker) = (self.stop(), self.keeps_worker());
        if !is_finished_by_host {
            output.into_iter().for_each(|chunk| self.output.push(chunk));
        }
        let reason = match reason {
            EndReason::Ended(Ending::Limit(Limit::Timeout)) if self.output.overflowed() => {
                EndReason::limit(Limit::MaxOutput)
            }
            EndReason::Ended(Ending::Finished(Value::Tuple(mut report)))
                if self.is_value_optional =>
            {
                let too_long = |part: &&mut Value| has_too_many_digits(part, &self.limits);
                report
                    .iter_mut()
                    .filter(too_long)
                    .for_each(|it| *it = Value::None);
                EndReason::Ended(Ending::Finished(Value::Tuple(report)))
            }
            reason if self.state == WorkerState::Crashed && !is_finished_by_host => self
                .worker
                .diagnose_crash()
                .map_or(reason, EndReason::Ended),
            reason => reason,
        };
        let has_sent_files = self.state == WorkerState::Idle || self.notices.is_usable.is_some();
        if !has_sent_files && self.sandbox.isolation != Isolation::Docker {
            // The worker may have been killed part way through sending its files.
            self.notices.files.clear();
        }
        self.notices.usage = Some(self.worker.usage(self.notices.usage));
        let max_memory = self.limits.max_memory;
        for (path, size) in self.files.changes.into_sizes(&self.sandbox.folders) {
            self.notices
                .add(Notice::FileLeft { path, size }, max_memory);
            if self.notices.has_too_many_files(max_memory) {
                break;
            }
        }
        let worker = keeps_worker.then_some(SessionWorker {
            worker: self.worker,
            open_files: self.files.open,
        });
        let (stdout, stderr) = self.output.finish();
        let outcome = reason.into_outcome(
            self.notices,
            &self.sandbox,
            &self.limits,
            self.asked.as_ref(),
        );
        Finished {
            output: self.output.take_pieces().collect(),
            outcome: outcome.map(|outcome| Outcome {
                stdout,
                stderr,
                duration,
                ..outcome
            }),
            worker,
        }
    }
}

fn is_cleanup(question: &Question) -> bool {
    matches!(question, Question::Environment(question) if stopping::is_flushing(question))
}

fn broke_protocol(fault: &str) -> EndReason {
    EndReason::Ended(Ending::Crashed(format!("the interpreter {fault}")))
}
