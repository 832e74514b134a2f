//! Gives a new worker a durable session's state, by replaying the session's turns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::active::{ActiveRun, Progress, brief};
use super::durable::{adopt, max_cpu_time};
use super::end_reason::EndReason;
use super::plan::Plan;
use super::sandbox_state::SandboxState;
use super::saved::{Ended, Turns};
use super::session_slot::SessionWorker;
use super::threads;
use super::wait::{TICK, Wait};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::request::Ending;

/// How many times as long as its original a replay may take: the machine may be slower, or busier.
pub const SLOWDOWN: u32 = 3;

/// Processor time for a turn to load the modules that its first worker had already.
const LOADING_TIME: Duration = Duration::from_secs(5);

pub struct Rebuild {
    sandbox: Arc<SandboxState>,
    cancel: Option<CancelHandle>,
    turns: Turns,
    deadline: Instant,
}

pub enum Rebuilding {
    /// With the turn that is being replayed, and whether that has more to say at once.
    Replaying(Box<ActiveRun>, bool),
    Done(SessionWorker),
    Cancelled,
    /// Why the state cannot be rebuilt.
    Diverged(String),
}

impl Rebuild {
    pub fn new(sandbox: Arc<SandboxState>, turns: Turns, cancel: Option<CancelHandle>) -> Self {
        let deadline = Instant::now() + max_cpu_time(&sandbox.limits) * SLOWDOWN;
        Self {
            sandbox,
            cancel,
            turns,
            deadline,
        }
    }

    pub fn start_next_turn(&mut self, mut worker: SessionWorker) -> Rebuilding {
        let (sandbox, damaged) = (&self.sandbox, "its journal is damaged".to_owned());
        let Some(turn) = self.turns.next(sandbox.limits.max_memory) else {
            worker.open_files.reopen(&sandbox.folders);
            return Rebuilding::Done(worker);
        };
        let Ok((mut saved, end)) = turn else {
            return Rebuilding::Diverged(damaged);
        };
        let request = &mut saved.start.request;
        if adopt(request, sandbox, true).is_err() {
            return Rebuilding::Diverged(damaged);
        }
        // The turn met its own limits once. These bound a replay that goes astray.
        let (limits, widest) = (&mut request.limits, &sandbox.limits);
        let cpu_time = widest.cpu_time.unwrap_or(widest.timeout);
        limits.cpu_time = Some(cpu_time.min(widest.timeout) * SLOWDOWN + LOADING_TIME);
        limits.timeout = self.deadline.saturating_duration_since(Instant::now());
        limits.max_memory = widest.max_memory;
        if let Ended::Stopped(place) = end.how {
            request.environment.stop_at = place;
        }
        let plan = Plan::replay_turn(saved, end);
        if plan.exceeded_limit(sandbox).is_some() {
            let reason = "a snippet or its inputs are larger than this sandbox's limits";
            return Rebuilding::Diverged(reason.into());
        }
        let active = ActiveRun::start(sandbox.clone(), worker, plan, self.cancel.clone());
        Rebuilding::Replaying(Box::new(active), true)
    }

    /// Takes a tick at most.
    pub fn advance(&mut self, mut active: Box<ActiveRun>, wait: Wait) -> Rebuilding {
        let until = Instant::now() + TICK;
        loop {
            match active.advance(wait) {
                Progress::Ended(reason) => return self.end_turn(active, reason),
                Progress::Busy if Instant::now() < until => {}
                progress => {
                    return Rebuilding::Replaying(active, matches!(progress, Progress::Busy));
                }
            }
        }
    }

    fn end_turn(&mut self, active: Box<ActiveRun>, reason: EndReason) -> Rebuilding {
        let (difference, name) = (
            active.difference_from_turn(&reason),
            brief(active.filename()),
        );
        let Some(difference) = difference else {
            return self.start_next_turn(active.into_worker());
        };
        let cause = match reason {
            EndReason::Cancelled => None,
            EndReason::Failed(error) => Some(match *error {
                Error::Diverged { reason, .. } => reason,
                error => error.to_string(),
            }),
            EndReason::Ended(Ending::Raised { exception, .. }) => Some(format!(
                "{difference}, on {}",
                brief(&exception.to_string())
            )),
            EndReason::Ended(Ending::Limit(limit)) | EndReason::Exceeded(limit, _) => {
                Some(format!("it met this sandbox's {limit}"))
            }
            EndReason::Ended(Ending::Crashed(cause)) => Some(brief(&cause)),
            _ => Some(difference.to_owned()),
        };
        // A worker that still runs takes time to stop.
        drop(threads::spawn_blocking(|| drop(active)));
        cause.map_or(Rebuilding::Cancelled, |cause| {
            Rebuilding::Diverged(format!("in {name}, {cause}"))
        })
    }
}
