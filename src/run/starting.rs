//! The stages of a run before its snippet starts: getting a worker, and rebuilding a durable
//! session's state in it.

use std::mem;

use super::active::ActiveRun;
use super::durable::{add_dropped_turn, lose_state};
use super::end_reason::EndReason;
use super::notices::Notices;
use super::plan::Plan;
use super::pool::{Acquired, Acquisition};
use super::rebuild::{Rebuild, Rebuilding};
use super::recording::TurnRecord;
use super::session_slot::{SessionLease, SessionWorker};
use super::wait::Wait;
use super::{Paused, Run, Stage};
use crate::error::Error;

impl Run {
    pub(super) fn acquire_worker(&mut self, mut plan: Plan, wait: Wait) -> Result<Stage, Error> {
        if let Some(reason) = plan.exceeded_limit(&self.sandbox) {
            return Ok(self.refuse(plan, reason));
        } else if self.callbacks.is_cancelled() {
            return Ok(self.refuse(plan, EndReason::Cancelled));
        }
        let environment = &mut plan.request.environment;
        self.sandbox.folders.write_inputs(&mut environment.files)?;
        if let Some(worker) = self.session.as_ref().and_then(SessionLease::take_worker) {
            return self.start(plan, worker);
        } else if !environment.is_recorded {
            self.sandbox.seed_and_clock.fill(environment);
        }
        let wanted = plan.worker_request(&self.sandbox);
        let cancel = self.callbacks.cancel.clone().unwrap_or_default();
        let may_block = matches!(wait, Wait::Block);
        match self.sandbox.pool.acquire(wanted, cancel, may_block) {
            Acquisition::Ready(acquired) => self.use_new_worker(plan, acquired, wait),
            Acquisition::Pending(acquiring) => Ok(Stage::Acquiring(plan, acquiring)),
        }
    }

    pub(super) fn use_new_worker(
        &mut self,
        mut plan: Plan,
        acquired: Acquired,
        wait: Wait,
    ) -> Result<Stage, Error> {
        let worker = match acquired {
            Ok(Some(worker)) if !self.callbacks.is_cancelled() => worker.into(),
            // A cancelled session must not keep the worker, since the seed and the clock travel
            // only with the request that a new one is acquired for.
            Ok(_) => return Ok(self.refuse(plan, EndReason::Cancelled)),
            Err(error) => {
                if let Some(saved) = plan.take_paused() {
                    let (session, callbacks) =
                        (self.session.take(), mem::take(&mut self.callbacks));
                    let paused =
                        Paused::from_saved(saved, plan.asked, session, &self.sandbox, callbacks);
                    self.unresumed = paused.ok().map(Box::new);
                }
                return Err(error);
            }
        };
        let Some(turns) = (self.session.as_ref()).and_then(|it| Some(it.history()?.turns())) else {
            return self.start(plan, worker);
        };
        let cancel = self.callbacks.cancel.clone();
        let mut rebuild = Box::new(Rebuild::new(self.sandbox.clone(), turns, cancel));
        let progress = rebuild.start_next_turn(worker);
        self.follow_rebuild(plan, rebuild, progress, wait)
    }

    pub(super) fn follow_rebuild(
        &mut self,
        plan: Plan,
        rebuild: Box<Rebuild>,
        progress: Rebuilding,
        wait: Wait,
    ) -> Result<Stage, Error> {
        match progress {
            Rebuilding::Replaying(mut turn, is_busy) => {
                if let (Wait::Poll(waker), false) = (wait, is_busy) {
                    turn.worker.wake_on_event(waker);
                    self.wake_at(turn.next_check(), wait);
                } else {
                    wait.yield_now();
                }
                Ok(Stage::Rebuilding(plan, rebuild, turn))
            }
            Rebuilding::Done(worker) => self.start(plan, worker),
            Rebuilding::Cancelled => Ok(self.refuse(plan, EndReason::Cancelled)),
            Rebuilding::Diverged(reason) => Err(lose_state(self.session.as_ref(), reason)),
        }
    }

    fn start(&mut self, mut plan: Plan, mut worker: SessionWorker) -> Result<Stage, Error> {
        if let Err(error) = worker.worker.prepare(&mut plan.request) {
            if let Some(session) = &self.session {
                session.give_back(worker);
            }
            return Err(error);
        }
        self.session.iter().for_each(SessionLease::begin);
        let cancel = self.callbacks.cancel.clone();
        let mut active = ActiveRun::start(self.sandbox.clone(), worker, plan, cancel);
        active.allow_time_for_replay();
        Ok(Stage::Active(Box::new(active)))
    }

    /// Ends a run whose snippet never started.
    pub(super) fn refuse(&self, plan: Plan, reason: EndReason) -> Stage {
        let (limits, asked) = (plan.request.limits, plan.asked);
        self.journal_dropped(&mut Stage::New(plan));
        Stage::Ended(reason.into_outcome(
            Notices::default(),
            &self.sandbox,
            &limits,
            asked.as_ref(),
        ))
    }

    /// Tells a durable session how far a run had come that goes no further.
    pub(super) fn journal_dropped(&self, stage: &mut Stage) {
        let Some(session) = &self.session else {
            return;
        };
        let record = match stage {
            Stage::New(plan) | Stage::Acquiring(plan, _) | Stage::Rebuilding(plan, ..) => {
                plan.take_paused().map(TurnRecord::abandoned)
            }
            Stage::Active(active) => active.take_turn(None),
            Stage::Finishing(_) | Stage::Ended(_) | Stage::Over => None,
        };
        add_dropped_turn(session, record, &self.sandbox.limits);
    }
}
