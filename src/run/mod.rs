//! One run of a snippet: a state machine that its caller steps and answers.
//!
//! Every way to run is a short loop over [`Run::step`]: `blocking`, `awaited`, [`Run::until_pause`]
//! and the Python package's.
//!
//! | part | job |
//! |---|---|
//! | `snippet`, `plan` | What the caller asks for, and the checked form of that. |
//! | `pool`, `session_slot`, `idle` | Where a run gets its worker. |
//! | `starting` | The stages before the snippet runs. |
//! | `active` | The run while it has a worker: its deadline, its output and its questions. |
//! | `functions`, `callbacks` | Host functions, and calling their closures on other threads. |
//! | `paused`, `paused_state` | A run that waits at a call. |
//! | `recording`, `saved` | A run's journal, in use and as bytes. |
//! | `durable`, `rebuild` | A session's journal, and replaying it. |
//! | `end_reason` | The outcome. |

mod active;
#[cfg(feature = "tokio")]
pub mod awaited;
pub mod blocking;
mod call;
mod callbacks;
mod dropping;
pub mod durable;
mod end_reason;
mod event;
pub mod functions;
mod grading;
mod idle;
mod names;
mod notices;
mod output;
mod paused;
mod paused_state;
mod plan;
pub mod pool;
mod rebuild;
mod recording;
pub mod sandbox_state;
mod saved;
mod seed_and_clock;
mod session_slot;
mod snippet;
mod starting;
mod stdin;
mod threads;
mod transfer;
mod wait;

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use futures::future::BoxFuture;

pub use self::call::Call;
pub use self::event::{Event, Step};
pub use self::paused::Paused;
pub use self::seed_and_clock::SeedAndClock;
pub use self::session_slot::SessionSlot;
pub use self::snippet::Snippet;
pub use self::transfer::FileTransfer;

use self::active::{ActiveRun, Finished, Progress};
use self::callbacks::Callbacks;
use self::end_reason::EndReason;
use self::functions::{Answer, Finish, HostError, Moved};
use self::plan::Plan;
use self::pool::Acquired;
use self::rebuild::Rebuild;
use self::sandbox_state::SandboxState;
use self::session_slot::SessionLease;
use self::threads::{JoinHandle, Timer};
use self::wait::{IDLE_TICK, TICK, Wait};
use crate::error::Error;
use crate::forks::OwnerProcess;
use crate::outcome::Outcome;
use crate::request::CallId;
use crate::value::Value;

/// A run that its caller drives: take its events, and answer its calls by id, in any order.
///
/// It begins at the first wait for an event, and its deadline is kept by those waits. So while a
/// call is open, go on waiting. Dropping the run stops the snippet.
///
/// Calls of [declared](crate::SandboxBuilder::declare_function) functions are events. Closures
/// are called as in any run, but on other threads. An [`on_output`](crate::Snippet::on_output)
/// callback is called within the wait.
///
/// ```
/// use snipbox::{Event, Sandbox, Snippet, Value};
///
/// let snippet = Snippet::new("approve(120)").declare_function("approve");
/// let mut run = Sandbox::new()?.start(snippet)?;
/// let outcome = loop {
///     match run.next_event()? {
///         Event::Call(call) => {
///             run.answer(call.id, Ok(Value::Bool(call.args == [120.into()])));
///         }
///         Event::Ended(outcome) => break outcome,
///         _ => {}
///     }
/// };
/// assert_eq!(outcome.value(), &Value::Bool(true));
/// # Ok::<(), snipbox::Error>(())
/// ```
#[must_use = "a run does nothing until it is waited for"]
pub struct Run {
    // These two are declared first, so that a worker is dropped before its backend and workspace.
    stage: Stage,
    session: Option<SessionLease>,
    sandbox: Arc<SandboxState>,
    callbacks: Callbacks,
    /// What has happened, and the caller has not yet taken.
    events: VecDeque<Event>,
    /// Set once a caller has polled.
    timer: Option<Timer>,
    owner: OwnerProcess,
    /// To follow the outcome's summary.
    remark: Option<String>,
    /// The paused run that this was to resume, if it got no worker.
    unresumed: Option<Box<Paused>>,
}

enum Stage {
    New(Plan),
    Acquiring(Plan, BoxFuture<'static, Acquired>),
    /// A durable session's new worker is replaying this one of its earlier turns.
    Rebuilding(Plan, Box<Rebuild>, Box<ActiveRun>),
    Active(Box<ActiveRun>),
    /// Another thread is stopping the worker.
    Finishing(JoinHandle<Finished>),
    /// The outcome follows the events that are queued.
    Ended(Result<Outcome, Error>),
    /// The run has paused, or its stage is being replaced.
    Over,
}

impl Run {
    /// Checks the snippet. Nothing runs until the first step.
    pub(crate) fn new(
        sandbox: &Arc<SandboxState>,
        session: Option<&mut SessionSlot>,
        mut snippet: Snippet<'static>,
    ) -> Result<Self, Error> {
        let (mut plan, session) = Plan::new(sandbox, session, &mut snippet)?;
        plan.streams_output = true;
        let callbacks = Callbacks::from(snippet);
        Ok(Self::from_stage(
            Stage::New(plan),
            session,
            sandbox,
            callbacks,
        ))
    }

    fn from_stage(
        stage: Stage,
        session: Option<SessionLease>,
        sandbox: &Arc<SandboxState>,
        callbacks: Callbacks,
    ) -> Self {
        Self {
            stage,
            session,
            sandbox: sandbox.clone(),
            callbacks,
            events: VecDeque::new(),
            timer: None,
            owner: OwnerProcess::this_process(),
            remark: None,
            unresumed: None,
        }
    }

    /// Blocks until the next event.
    ///
    /// # Errors
    ///
    /// When the sandbox cannot do its job, which ends the run. After that or the last event,
    /// [`Error::RunEnded`].
    pub fn next_event(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.step(Wait::Block)? {
                return Ok(event);
            }
        }
    }

    /// Like [`next_event`](Self::next_event), but gives `None` after `time`, even while a worker
    /// starts or is stopped.
    pub fn next_event_within(&mut self, time: Duration) -> Result<Option<Event>, Error> {
        let until = Instant::now().checked_add(time);
        self.step(until.map_or(Wait::Block, Wait::Until))
    }

    /// Like [`next_event`](Self::next_event), but holds no thread, and needs no particular runtime.
    ///
    /// The waker is called on one of snipbox's threads, and must not block.
    pub fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event, Error>> {
        let event = self.step(Wait::Poll(context.waker()));
        event.transpose().map_or(Poll::Pending, Poll::Ready)
    }

    /// Blocks until the run ends or [pauses](crate::Snippet::pause_at). The calls of functions that
    /// are only declared raise `RuntimeError`, as they do under `run`.
    pub fn until_pause(mut self) -> Result<Step, Error> {
        loop {
            match self.next_event()? {
                Event::Ended(outcome) => return Ok(Step::Ended(outcome)),
                Event::Paused(paused) => return Ok(Step::Paused(paused)),
                Event::Call(call) => _ = self.answer(call.id, Err(call.only_declared())),
                Event::Output(..) | Event::Withdrawn(_) => {}
            }
        }
    }

    /// Makes a call return a value, or raise. A value that cannot enter the sandbox raises
    /// `TypeError`.
    ///
    /// Returns `false`, and does nothing, if the call was answered or withdrawn already.
    pub fn answer(&mut self, call: CallId, result: Result<Value, HostError>) -> bool {
        self.reply(call, Answer::new::<Moved>(result))
    }

    /// Like [`answer`](Self::answer), but ends the run with `value`, as [`Finish`] does. The
    /// outcome is still to come.
    pub fn finish(&mut self, call: CallId, value: Value) -> bool {
        self.reply(call, Answer::new::<Moved>(Ok(Finish(value))))
    }

    /// In place of an answer: the run pauses at this call, once the snippet waits and its other calls
    /// have theirs. `note` is saved with it. Unless the snippet is [pausable](Snippet::pausable),
    /// the call raises `RuntimeError`.
    pub fn pause(&mut self, call: CallId, note: Value) -> bool {
        match &mut self.stage {
            Stage::Active(active) if self.owner.is_this_process() => active.hold(call, note),
            _ => false,
        }
    }

    /// After a resumed run has failed for want of a worker: the pause again, to be resumed later.
    pub fn take_unresumed(&mut self) -> Option<Paused> {
        self.unresumed.take().map(|paused| *paused)
    }

    /// What is left of the snippet's `timeout`, while it runs.
    #[doc(hidden)] // For the Python package.
    pub fn time_left(&self) -> Option<Duration> {
        match &self.stage {
            Stage::Active(active) => Some(active.time_left()),
            _ => None,
        }
    }

    fn reply(&mut self, call: CallId, answer: Result<Answer, HostError>) -> bool {
        match &mut self.stage {
            Stage::Active(active) if self.owner.is_this_process() => active.answer(call, answer),
            _ => false,
        }
    }

    /// The next event that no closure deals with, or `None` once `wait` is over.
    fn step(&mut self, wait: Wait) -> Result<Option<Event>, Error> {
        if !self.owner.is_this_process() {
            return Err(Error::Forked);
        }
        loop {
            while let Some((call, answer)) = self.callbacks.next_answer(wait) {
                self.reply(call, answer);
            }
            // False while there is an event or a new stage that no waker knows of.
            let may_return = if self.callbacks.must_wait_for_closure() {
                wait.park();
                true
            } else if let Some(event) = self.events.pop_front() {
                if let Some(event) = self.offer_to_callbacks(event) {
                    return Ok(Some(event));
                }
                // A snippet can call closures for as long as it runs, so other tasks get a turn.
                wait.yield_now();
                true
            } else if let Stage::Ended(outcome) = &mut self.stage {
                let outcome = mem::replace(outcome, Err(Error::RunEnded));
                let (session, mut outcome) = (self.session.take(), outcome?);
                outcome.state_lost = session.is_some_and(SessionLease::end);
                outcome.files_lost = outcome.state_lost && self.sandbox.has_files_in_memory();
                if let Some(remark) = self.remark.take() {
                    outcome.summary = format!("{}. {remark}", outcome.summary).into();
                }
                return Ok(Some(Event::Ended(outcome)));
            } else if self.callbacks.is_idle() {
                self.advance_stage(wait)
            } else {
                // A closure or the worker may be next, and either wakes the same waker.
                let is_idle = self.advance_stage(Wait::Poll(&wait.waker()));
                if is_idle {
                    wait.park();
                }
                is_idle
            };
            if may_return && wait.is_over() {
                return Ok(None);
            }
        }
    }

    /// Gives the event back unless a closure has taken it.
    fn offer_to_callbacks(&mut self, event: Event) -> Option<Event> {
        match event {
            Event::Call(call) => self.callbacks.start(call, &self.sandbox).map(Event::Call),
            Event::Withdrawn(call) if self.callbacks.withdraw(call) => None,
            Event::Output(stream, text) => {
                self.callbacks.print(stream, &text);
                Some(Event::Output(stream, text))
            }
            event => Some(event),
        }
    }

    /// Does the next piece of the current stage. Returns whether the run is idle: it has no
    /// new event and no new stage, and a waker is woken when there is more to do.
    fn advance_stage(&mut self, wait: Wait) -> bool {
        let stage = mem::replace(&mut self.stage, Stage::Over);
        let before = mem::discriminant(&stage);
        let next = match stage {
            Stage::New(plan) => self.acquire_worker(plan, wait),
            Stage::Acquiring(plan, _) if self.callbacks.is_cancelled() => {
                Ok(self.refuse(plan, EndReason::Cancelled))
            }
            Stage::Acquiring(plan, mut acquiring) => match wait.poll(&mut acquiring) {
                Poll::Ready(acquired) => self.use_new_worker(plan, acquired, wait),
                Poll::Pending => {
                    self.wake_at(Instant::now() + IDLE_TICK, wait);
                    Ok(Stage::Acquiring(plan, acquiring))
                }
            },
            Stage::Rebuilding(plan, mut rebuild, turn) => {
                let progress = rebuild.advance(turn, wait);
                self.follow_rebuild(plan, rebuild, progress, wait)
            }
            Stage::Active(active) => Ok(self.watch_worker(active, wait)),
            Stage::Finishing(mut finishing) => match wait.poll(&mut finishing) {
                Poll::Ready(finished) => {
                    finished.map(|it| self.end(it)).ok_or_else(Error::no_thread)
                }
                Poll::Pending => Ok(Stage::Finishing(finishing)),
            },
            Stage::Ended(_) | Stage::Over => Err(Error::RunEnded),
        };
        self.stage = next.unwrap_or_else(|error| Stage::Ended(Err(error)));
        self.events.is_empty() && mem::discriminant(&self.stage) == before
    }

    fn watch_worker(&mut self, mut active: Box<ActiveRun>, wait: Wait) -> Stage {
        let progress = active.advance(wait);
        self.events
            .extend(active.output.take_pieces().map(Event::output));
        self.events
            .extend(active.new_calls.drain(..).map(Event::Call));
        self.events
            .extend(active.withdrawn.drain(..).map(Event::Withdrawn));
        match (progress, wait) {
            (Progress::Ended(reason), _) => return self.stop_worker(active, reason, wait),
            (Progress::Paused(waiting), _) => {
                let paused = Paused::new(waiting, active, self);
                self.events.push_back(Event::Paused(paused));
                return Stage::Over;
            }
            (Progress::Idle, Wait::Poll(waker)) => {
                active.worker.wake_on_event(waker);
                self.wake_at(active.next_check(), wait);
            }
            // Other tasks get their turn, however much the snippet has to say.
            (Progress::Busy, _) if self.events.is_empty() => wait.yield_now(),
            _ => {}
        }
        Stage::Active(active)
    }

    fn stop_worker(
        &mut self,
        mut active: Box<ActiveRun>,
        mut reason: EndReason,
        wait: Wait,
    ) -> Stage {
        if let Some(session) = &self.session {
            let is_full = active.is_journal_full();
            let record = active.take_turn(Some(&reason));
            (reason, self.remark) =
                durable::end_turn(session, record, is_full, reason, &self.sandbox.limits);
        }
        if active.is_slow_to_finish() && !matches!(wait, Wait::Block) {
            return Stage::Finishing(threads::spawn_blocking(|| active.finish(reason)));
        }
        self.end(active.finish(reason))
    }

    fn end(&mut self, finished: Finished) -> Stage {
        self.events
            .extend(finished.output.into_iter().map(Event::output));
        if let (Some(session), Some(worker)) = (&self.session, finished.worker) {
            session.give_back(worker);
        }
        Stage::Ended(finished.outcome)
    }

    /// Has a caller who polls woken by `time`, and soon enough to see a cancel.
    fn wake_at(&mut self, time: Instant, wait: Wait) {
        let Wait::Poll(waker) = wait else {
            return;
        };
        let time = match self.callbacks.cancel {
            Some(_) => time.min(Instant::now() + TICK),
            None => time,
        };
        self.timer.get_or_insert_default().wake_at(time, waker);
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
