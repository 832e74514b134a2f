//! The stages of a run: finding a worker, watching the snippet, and putting the worker away.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::capture::Capture;
use super::event::Event;
use super::patience::Patience;
use super::seat::Turn;
use super::verdict::Verdict;
use super::watch::{Remains, Seen, Watch, WorkerState};
use crate::allowlist::Limits;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::{Lazy, Maker};
use crate::isolation::{Demand, Isolation};
use crate::outcome::{Limit, Outcome, Value};
use crate::request::{CallId, Ending, Lifetime, Request};
use crate::sandbox::host::{Answer, HostError};
use crate::sandbox::shared::Shared;
use crate::sandbox::supply::{Found, Search};
use crate::sandbox::threads::{Alarm, BLOCKING, Errand};

/// How long a caller who polls may leave a run alone that waits for a worker.
const WHILE_QUEUED: Duration = Duration::from_millis(100);

static NEVER: Lazy<CancelHandle> = Lazy::new(CancelHandle::new);

/// A run that hands every call to its caller.
pub struct Supervisor {
    // These two are declared first, so that a worker goes before the backend and its workspace.
    stage: Stage,
    turn: Option<Turn>,
    sandbox: Arc<Shared>,
    limits: Limits,
    cancel: Option<CancelHandle>,
    capture: Capture,
    duration: Duration,
    /// Set once a caller has polled.
    alarm: Option<Alarm>,
    maker: Maker,
}

enum Stage {
    New(Request),
    Searching(Request, BoxFuture<'static, Found>),
    Running(Watch),
    Closing(Verdict, Errand<Remains>),
    /// The outcome is the next event after those that are queued.
    Ended(Outcome),
    Over,
}

/// What to do after a move.
enum Then {
    GoOn,
    /// The move took time, or had nothing to do. The waker, if there is one, will be woken.
    MindTheTime,
}

impl Supervisor {
    pub fn new(
        sandbox: Arc<Shared>,
        turn: Option<Turn>,
        request: Request,
        cancel: Option<CancelHandle>,
    ) -> Self {
        let limits = request.limits;
        Self {
            stage: Stage::New(request),
            turn,
            sandbox,
            limits,
            cancel,
            capture: Capture::new(limits.max_output),
            duration: Duration::ZERO,
            alarm: None,
            maker: Maker::this_process(),
        }
    }

    /// Makes output an event.
    pub fn stream_output(&mut self) {
        self.capture.is_streamed = true;
    }

    /// The next event, or `None` once `patience` is spent.
    pub fn step(&mut self, patience: Patience) -> Result<Option<Event>, Error> {
        if !self.maker.is_this_process() {
            return Err(Error::Forked);
        }
        let mut then = Then::GoOn;
        loop {
            if let Some(event) = self.capture.events.pop_front() {
                return Ok(Some(event));
            } else if matches!(then, Then::MindTheTime) && patience.is_spent() {
                return Ok(None);
            }
            let next = match std::mem::replace(&mut self.stage, Stage::Over) {
                Stage::New(request) => self.begin(request, patience),
                Stage::Searching(request, search) => self.search(request, search, patience),
                Stage::Running(watch) => Ok(self.watch(watch, patience)),
                Stage::Closing(verdict, errand) => {
                    Ok(self.await_closing(verdict, errand, patience))
                }
                Stage::Ended(mut outcome) => {
                    outcome.state_lost = self.turn.take().is_some_and(Turn::end);
                    return Ok(Some(Event::Ended(outcome)));
                }
                Stage::Over => Err(Error::RunEnded),
            };
            (self.stage, then) = next.inspect_err(|_| self.turn = None)?;
        }
    }

    /// Returns whether the call was open.
    pub fn answer(&mut self, id: CallId, answer: Result<Answer, HostError>) -> bool {
        let (Stage::Running(watch), true) = (&mut self.stage, self.maker.is_this_process()) else {
            return false;
        };
        let cancel = self.cancel.as_ref().unwrap_or(&NEVER);
        watch.answer(id, answer, cancel, &mut self.capture)
    }

    fn begin(&mut self, request: Request, patience: Patience) -> Result<(Stage, Then), Error> {
        if request.code.len() as u64 > self.limits.max_source {
            return Ok(self.end(Verdict::limit(Limit::MaxSource)));
        } else if Value::cost_of(request.inputs.iter().map(|input| &input.1))
            > self.limits.max_memory
        {
            return Ok(self.end(Verdict::InputsTooLarge));
        } else if self.cancel().is_cancelled() {
            return Ok(self.end(Verdict::Cancelled));
        } else if let Some(worker) = self.turn.as_ref().and_then(Turn::worker) {
            return self.found(request, Ok(Some(worker)));
        }
        let (lifetime, limits) = match self.turn {
            Some(_) => (Lifetime::Session, self.sandbox.limits),
            None => (Lifetime::OneRun, self.limits),
        };
        let demand = Demand {
            lifetime,
            limits,
            slot: None,
        };
        let may_block = matches!(patience, Patience::Endless);
        match self.sandbox.supply.search(demand, self.cancel(), may_block) {
            Search::Over(found) => self.found(request, found),
            Search::Pending(search) => Ok((Stage::Searching(request, search), Then::GoOn)),
        }
    }

    fn search(
        &mut self,
        request: Request,
        mut search: BoxFuture<'static, Found>,
        patience: Patience,
    ) -> Result<(Stage, Then), Error> {
        if self.cancel().is_cancelled() {
            return Ok(self.end(Verdict::Cancelled));
        }
        let waker = patience.waker();
        if let Poll::Ready(found) = search.poll_unpin(&mut Context::from_waker(&waker)) {
            return self.found(request, found);
        }
        match patience {
            Patience::None(waker) => self.set_alarm(Instant::now() + WHILE_QUEUED, waker),
            _ => patience.park(),
        }
        Ok((Stage::Searching(request, search), Then::MindTheTime))
    }

    fn found(&mut self, request: Request, found: Found) -> Result<(Stage, Then), Error> {
        let Some(worker) = found? else {
            return Ok(self.end(Verdict::Cancelled));
        };
        if self.cancel().is_cancelled() {
            if let Some(turn) = &self.turn {
                turn.give_back(worker);
            }
            return Ok(self.end(Verdict::Cancelled));
        }
        if let Some(turn) = &self.turn {
            turn.begin();
        }
        Ok((Stage::Running(Watch::start(worker, request)), Then::GoOn))
    }

    fn watch(&mut self, mut watch: Watch, patience: Patience) -> (Stage, Then) {
        let cancel = self.cancel.as_ref().unwrap_or(&NEVER);
        match (watch.look(patience, cancel, &mut self.capture), patience) {
            (Seen::End(verdict), _) => return self.close(watch, verdict, patience),
            (Seen::Nothing, Patience::None(waker)) => {
                watch.worker.wake_on_event(waker);
                self.set_alarm(watch.next_look(), waker);
            }
            // Other tasks get their turn, however much the snippet has to say.
            (Seen::Something, Patience::None(waker)) if self.capture.events.is_empty() => {
                waker.wake_by_ref();
            }
            _ => {}
        }
        (Stage::Running(watch), Then::MindTheTime)
    }

    fn close(&mut self, watch: Watch, verdict: Verdict, patience: Patience) -> (Stage, Then) {
        self.duration = watch.started.elapsed();
        if let (WorkerState::Idle, Some(turn)) = (watch.state, &self.turn) {
            turn.give_back(watch.worker);
            return self.end(verdict);
        }
        let is_slow =
            watch.state == WorkerState::Running || self.sandbox.isolation == Isolation::Docker;
        if is_slow && !matches!(patience, Patience::Endless) {
            let errand = BLOCKING.spawn(async move || watch.close());
            return (Stage::Closing(verdict, errand), Then::GoOn);
        }
        self.closed(verdict, watch.close())
    }

    fn await_closing(
        &mut self,
        verdict: Verdict,
        mut errand: Errand<Remains>,
        patience: Patience,
    ) -> (Stage, Then) {
        let waker = patience.waker();
        if let Poll::Ready(remains) = errand.poll_unpin(&mut Context::from_waker(&waker)) {
            return self.closed(verdict, remains.unwrap_or_default());
        }
        patience.park();
        (Stage::Closing(verdict, errand), Then::MindTheTime)
    }

    fn closed(&mut self, verdict: Verdict, remains: Remains) -> (Stage, Then) {
        if matches!(verdict, Verdict::FinishedBy { .. }) {
            return self.end(verdict);
        }
        for chunk in remains.output {
            self.capture.push(chunk);
        }
        self.end(match verdict {
            Verdict::Ended(Ending::Limit(Limit::Timeout)) if self.capture.overflowed() => {
                Verdict::limit(Limit::MaxOutput)
            }
            verdict => remains.ending.map_or(verdict, Verdict::Ended),
        })
    }

    fn end(&mut self, verdict: Verdict) -> (Stage, Then) {
        let (stdout, stderr) = self.capture.finish();
        let outcome = Outcome {
            stdout,
            stderr,
            duration: self.duration,
            ..verdict.into_outcome(&self.sandbox, &self.limits)
        };
        (Stage::Ended(outcome), Then::GoOn)
    }

    fn cancel(&self) -> &CancelHandle {
        self.cancel.as_ref().unwrap_or(&NEVER)
    }

    fn set_alarm(&mut self, time: Instant, waker: &Waker) {
        let alarm = self
            .alarm
            .get_or_insert_with(|| Alarm::new(self.cancel.clone()));
        alarm.set(time, waker);
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        if !self.maker.is_this_process() {
            return std::mem::forget((stage, self.turn.take()));
        }
        let Stage::Running(watch) = stage else {
            return;
        };
        // A caller who polls must not be blocked. The worker goes with the errand, done or not.
        match self.alarm {
            Some(_) => drop(BLOCKING.spawn(async move || watch.close())),
            None => drop(watch.close()),
        }
    }
}
