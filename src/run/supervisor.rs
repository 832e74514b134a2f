//! The stages of a run: finding a worker, watching the snippet, and putting the worker away.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::capture::Capture;
use super::findings::Findings;
use super::patience::Patience;
use super::plan::Plan;
use super::progress::{Call, Progress};
use super::seat::{Occupant, Turn};
use super::verdict::Verdict;
use super::watch::{Remains, Seen, Watch, WorkerState};
use crate::allowlist::Limits;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::{Lazy, OwnerProcess};
use crate::isolation::{Isolation, WorkerRequest};
use crate::outcome::{Limit, Outcome};
use crate::request::{CallId, Ending, Lifetime};
use crate::run::functions::{Answer, HostError};
use crate::run::saved::Saved;
use crate::run::shared::Shared;
use crate::run::supply::{Found, Search};
use crate::run::threads::{Alarm, BLOCKING, Errand};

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
    findings: Findings,
    capture: Capture,
    duration: Duration,
    /// Set once a caller has polled.
    alarm: Option<Alarm>,
    owner: OwnerProcess,
}

enum Stage {
    New(Plan),
    Searching(Plan, BoxFuture<'static, Found>),
    Running(Box<Watch>),
    /// The snippet waits at a call, and its time stands still.
    Paused(Box<Watch>),
    Closing(Verdict, Errand<Remains>),
    /// The outcome is the next event after those that are queued.
    Ended(Result<Outcome, Error>),
    Over,
}

/// What to do after a move.
enum Then {
    GoOn,
    /// The move took time, or had nothing to do. The waker, if there is one, will be woken.
    MindTheTime,
}

impl Supervisor {
    /// Without a plan, the run is over.
    pub fn new(
        sandbox: Arc<Shared>,
        turn: Option<Turn>,
        plan: Option<Plan>,
        cancel: Option<CancelHandle>,
    ) -> Self {
        let limits = plan.as_ref().map_or(sandbox.limits, |it| it.request.limits);
        Self {
            stage: plan.map_or(Stage::Over, Stage::New),
            turn,
            sandbox,
            limits,
            cancel,
            findings: Findings::default(),
            capture: Capture::new(limits.max_output),
            duration: Duration::ZERO,
            alarm: None,
            owner: OwnerProcess::this_process(),
        }
    }

    /// Makes output an event.
    pub fn stream_output(&mut self) {
        self.capture.is_streamed = true;
    }

    /// The next event, or `None` once `patience` is spent or the run has paused.
    pub fn step(&mut self, patience: Patience) -> Result<Option<Progress>, Error> {
        if !self.owner.is_this_process() {
            return Err(Error::Forked);
        }
        let mut then = Then::GoOn;
        loop {
            if let Some(event) = self.capture.events.pop_front() {
                return Ok(Some(event));
            } else if self.is_paused() || matches!(then, Then::MindTheTime) && patience.is_spent() {
                return Ok(None);
            }
            let next = match std::mem::replace(&mut self.stage, Stage::Over) {
                Stage::New(plan) => self.begin(plan, patience),
                Stage::Searching(plan, search) => self.search(plan, search, patience),
                Stage::Running(watch) | Stage::Paused(watch) => Ok(self.watch(watch, patience)),
                Stage::Closing(verdict, errand) => {
                    Ok(self.await_closing(verdict, errand, patience))
                }
                Stage::Ended(Err(error)) => Err(error),
                Stage::Ended(Ok(mut outcome)) => {
                    outcome.state_lost = self.turn.take().is_some_and(Turn::end);
                    return Ok(Some(Progress::Ended(outcome)));
                }
                Stage::Over => Err(Error::RunEnded),
            };
            (self.stage, then) = next.inspect_err(|_| self.turn = None)?;
        }
    }

    /// Returns whether the call was open.
    pub fn answer(&mut self, id: CallId, answer: Result<Answer, HostError>) -> bool {
        let (Stage::Running(watch), true) = (&mut self.stage, self.owner.is_this_process()) else {
            return false;
        };
        let cancel = self.cancel.as_ref().unwrap_or(&NEVER);
        watch.answer(id, answer, cancel, &mut self.capture)
    }

    fn begin(&mut self, mut plan: Plan, patience: Patience) -> Result<(Stage, Then), Error> {
        if let Some(refusal) = plan.excess(&self.sandbox) {
            return Ok(self.end(refusal));
        } else if self.cancel().is_cancelled() {
            return Ok(self.end(Verdict::Cancelled));
        }
        let environment = &mut plan.request.environment;
        self.sandbox.folders.take_in(&mut environment.files)?;
        if let Some(occupant) = self.turn.as_ref().and_then(Turn::worker) {
            return self.start(plan, occupant);
        } else if !environment.is_recorded {
            self.sandbox.start.fill(environment);
        }
        let (lifetime, limits) = match self.turn {
            Some(_) => (Lifetime::Session, self.sandbox.limits),
            None => (Lifetime::OneRun, self.limits),
        };
        let wanted = WorkerRequest {
            lifetime,
            limits,
            slot: None,
            has_own_workspace: plan.has_own_workspace,
        };
        let may_block = matches!(patience, Patience::Endless);
        match self.sandbox.supply.search(wanted, self.cancel(), may_block) {
            Search::Over(found) => self.found(plan, found),
            Search::Pending(search) => Ok((Stage::Searching(plan, search), Then::GoOn)),
        }
    }

    fn search(
        &mut self,
        plan: Plan,
        mut search: BoxFuture<'static, Found>,
        patience: Patience,
    ) -> Result<(Stage, Then), Error> {
        if self.cancel().is_cancelled() {
            return Ok(self.end(Verdict::Cancelled));
        }
        let waker = patience.waker();
        if let Poll::Ready(found) = search.poll_unpin(&mut Context::from_waker(&waker)) {
            return self.found(plan, found);
        }
        match patience {
            Patience::None(waker) => self.alarm().set(Instant::now() + WHILE_QUEUED, None, waker),
            _ => patience.park(),
        }
        Ok((Stage::Searching(plan, search), Then::MindTheTime))
    }

    fn found(&mut self, plan: Plan, found: Found) -> Result<(Stage, Then), Error> {
        Ok(match found? {
            // A session's first worker is not kept, since it has not had the seed and the clock.
            Some(worker) if !self.cancel().is_cancelled() => self.start(plan, worker.into())?,
            _ => self.end(Verdict::Cancelled),
        })
    }

    fn start(&mut self, mut plan: Plan, mut occupant: Occupant) -> Result<(Stage, Then), Error> {
        if let Err(error) = occupant.worker.prepare(&mut plan.request) {
            if let Some(turn) = &self.turn {
                turn.give_back(occupant);
            }
            return Err(error);
        }
        if let Some(turn) = &self.turn {
            turn.begin();
        }
        let watch = Watch::start(self.sandbox.clone(), occupant, plan);
        Ok((Stage::Running(Box::new(watch)), Then::GoOn))
    }

    fn watch(&mut self, mut watch: Box<Watch>, patience: Patience) -> (Stage, Then) {
        let cancel = self.cancel.as_ref().unwrap_or(&NEVER);
        match (watch.look(patience, cancel, &mut self.capture), patience) {
            (Seen::End(verdict), _) => return self.close(watch, verdict, patience),
            (Seen::Pause, _) => return (Stage::Paused(watch), Then::MindTheTime),
            (Seen::Nothing, Patience::None(waker)) => {
                watch.worker.wake_on_event(waker);
                self.alarm()
                    .set(watch.next_look(), watch.end_of_wait(), waker);
            }
            // Other tasks get their turn, however much the snippet has to say.
            (Seen::Something, Patience::None(waker)) if self.capture.events.is_empty() => {
                waker.wake_by_ref();
            }
            _ => {}
        }
        (Stage::Running(watch), Then::MindTheTime)
    }

    fn close(&mut self, watch: Box<Watch>, verdict: Verdict, patience: Patience) -> (Stage, Then) {
        self.duration = watch.spent();
        if let (WorkerState::Idle, Some(turn)) = (watch.state, &self.turn) {
            let (occupant, findings) = watch.leave();
            turn.give_back(occupant);
            self.findings = findings;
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
        self.findings = remains.findings;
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
        let findings = std::mem::take(&mut self.findings);
        let outcome = verdict.into_outcome(findings, &self.sandbox, &self.limits);
        let outcome = outcome.map(|outcome| Outcome {
            stdout,
            stderr,
            duration: self.duration,
            ..outcome
        });
        (Stage::Ended(outcome), Then::GoOn)
    }

    fn cancel(&self) -> &CancelHandle {
        self.cancel.as_ref().unwrap_or(&NEVER)
    }

    fn alarm(&mut self) -> &mut Alarm {
        self.alarm
            .get_or_insert_with(|| Alarm::new(self.cancel.clone()))
    }
}

/// A pause.
impl Supervisor {
    pub fn is_paused(&self) -> bool {
        matches!(self.stage, Stage::Paused(_))
    }

    pub fn paused_call(&self) -> Option<Call> {
        match &self.stage {
            Stage::Paused(watch) => watch.call_to_pause_at(),
            _ => None,
        }
    }

    pub fn printed(&self) -> [&str; 2] {
        self.capture.printed()
    }

    pub fn set_cancel(&mut self, cancel: CancelHandle) {
        (self.cancel, self.alarm) = (Some(cancel), None);
    }

    /// Whether the worker of a paused run is still there to go on.
    pub fn can_resume(&self) -> bool {
        self.is_paused() && self.owner.is_this_process()
    }

    /// Goes on in the same worker.
    pub fn resume(&mut self, id: CallId, answer: Result<Answer, HostError>) {
        if let Stage::Paused(mut watch) = std::mem::replace(&mut self.stage, Stage::Over) {
            watch.restart_time();
            self.stage = Stage::Running(watch);
            self.answer(id, answer);
        }
    }

    /// Gives up the worker of a paused run, and returns all that a replay needs.
    pub fn save(&mut self) -> Option<Saved> {
        let Stage::Paused(mut watch) = std::mem::replace(&mut self.stage, Stage::Over) else {
            return None;
        };
        let saved = watch.save(&self.capture);
        match self.owner.is_this_process() {
            true => drop(watch.close()),
            false => std::mem::forget(watch),
        }
        saved
    }

    /// Goes on in another worker, which first does again what was saved.
    pub fn replay(&mut self, saved: Saved, answer: Result<Answer, HostError>) {
        let plan = Plan::replay(saved, answer);
        *self = Self::new(self.sandbox.clone(), None, Some(plan), self.cancel.take());
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        if !self.owner.is_this_process() {
            return std::mem::forget((stage, self.turn.take()));
        }
        let (Stage::Running(watch) | Stage::Paused(watch)) = stage else {
            return;
        };
        // A caller who polls must not be blocked. The worker goes with the errand, done or not.
        match self.alarm {
            Some(_) => drop(BLOCKING.spawn(async move || watch.close())),
            None => drop(watch.close()),
        }
    }
}
