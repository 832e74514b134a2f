//! The caller's side: a supply of forks, from a template that is replaced when it dies.

mod children;
mod fork;
mod keeper;
mod launch;
mod memory;
mod readiness;
mod template;
mod tenure;
mod worker;

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use self::fork::{Arrival, Fork};
use self::launch::Launcher;
use self::memory::MemoryGuard;
use self::template::Template;
use self::tenure::Tenure;
use self::worker::ProcessWorker;
use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::config::Options;
use crate::error::Error;
use crate::forks::PerProcess;
use crate::isolation::process::ProcessError;
use crate::isolation::{Backend, MOMENT, Worker, WorkerRequest};
use crate::request::Lifetime;

/// How often a waiting caller looks at its cancel handle.
const CANCEL_POLL: Duration = Duration::from_millis(10);

/// How long a template may take to boot and fork before it counts as dead.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a fork may take to undo a run, before a new one takes its place.
const RESET_TIMEOUT: Duration = Duration::from_secs(2);

/// How many forks in a row may be dead on arrival before the caller is told.
const ATTEMPTS: usize = 20;

pub(crate) struct ProcessBackend {
    launcher: Launcher,
    limits: Limits,
    runs_per_worker: NonZeroU32,
    template: PerProcess<Mutex<Option<Arc<Template>>>>,
}

impl ProcessBackend {
    pub fn new(grants: &Grants, limits: Limits, options: &Options) -> Result<Self, Error> {
        let backend = Self {
            launcher: Launcher::new(grants, limits, options)?,
            limits,
            runs_per_worker: options.runs_per_worker,
            template: PerProcess::new(),
        };
        // One confined fork shows that this level works here. The first run gets it.
        if let Some((template, fork)) = backend.ready_fork(&CancelHandle::new())? {
            template.put_back(fork);
            template.restock();
        }
        Ok(backend)
    }

    /// A fork that has said hello, or `None` if `cancel` fired first.
    fn ready_fork(
        &self,
        cancel: &CancelHandle,
    ) -> Result<Option<(Arc<Template>, Fork)>, ProcessError> {
        let give_up = Instant::now() + START_TIMEOUT;
        let mut last_loss = "";
        for _ in (0..ATTEMPTS).take_while(|_| Instant::now() < give_up) {
            let Some(template) = self.live_template()? else {
                last_loss = "the template was killed as it started";
                continue;
            };
            let Some(mut fork) = template.take()? else {
                last_loss = "the template took no order for a fork";
                template.condemn();
                continue;
            };
            let arrival = loop {
                match fork.await_hello(CANCEL_POLL) {
                    None if cancel.is_cancelled() => {
                        template.put_back(fork);
                        return Ok(None);
                    }
                    None if Instant::now() < give_up => {}
                    None => {
                        let reason = format!(
                            "the template did not boot and fork in {} s",
                            START_TIMEOUT.as_secs()
                        );
                        break Arrival::Failed(ProcessError::Start { reason });
                    }
                    Some(arrival) => break arrival,
                }
            };
            match arrival {
                Arrival::Ready => return Ok(Some((template, fork))),
                Arrival::DiedWaiting => {
                    last_loss = "a fork died while it waited for a run";
                    template.retire(fork, None);
                }
                // A fork that never gave its id is only reaped along with its template.
                Arrival::Lost => {
                    last_loss = "the template died as it booted, or its fork as it confined itself";
                    template.condemn();
                }
                Arrival::Failed(error) => {
                    template.condemn();
                    return Err(error);
                }
            }
        }
        let reason = format!(
            "one after another died before it was ready (last, {last_loss}); check the limits on \
             memory and processes, and any filter of system calls"
        );
        Err(ProcessError::Start { reason })
    }

    /// The template, or a new one if it has died. `None` if the new one was killed at once.
    fn live_template(&self) -> Result<Option<Arc<Template>>, ProcessError> {
        let mut current = lock(self.template.get());
        if !current.as_ref().is_some_and(|template| template.is_alive()) {
            if let Some(dead) = current.take() {
                dead.condemn();
            }
            *current = self.launcher.launch()?.map(Arc::new);
        }
        Ok(current.clone())
    }

    fn employ(
        &self,
        template: Arc<Template>,
        fork: Fork,
        wanted: &WorkerRequest,
    ) -> Box<dyn Worker> {
        // A single run's replacement is ordered afterwards, so that forking does not slow the run.
        let runs_left = match wanted.lifetime {
            Lifetime::OneRun => self.runs_per_worker.get() - 1,
            Lifetime::Session => {
                template.restock();
                0
            }
        };
        let guard = |pid| MemoryGuard::new(pid, template.idle_size(pid), self.limits.max_memory);
        let memory = fork.pid().map(guard);
        let tenure = Tenure::new(fork, memory, runs_left);
        Box::new(ProcessWorker::new(template, tenure, wanted))
    }

    /// The template as it is, unless another caller is replacing it.
    fn current_template(&self, may_wait: bool) -> Option<Arc<Template>> {
        match may_wait {
            true => lock(self.template.get()).clone(),
            // The lock is held for as long as a new template takes to answer.
            false => self.template.get().try_lock().ok()?.clone(),
        }
    }

    fn is_for_reuse(&self, wanted: &WorkerRequest) -> bool {
        wanted.lifetime == Lifetime::OneRun && self.runs_per_worker.get() > 1
    }

    /// A fork that has served before. One that is slow to reset is given up.
    fn reused_worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Option<Box<dyn Worker>> {
        let template = self.current_template(true)?;
        let mut veteran = template.veteran()?;
        let give_up = Instant::now() + RESET_TIMEOUT;
        while !cancel.is_cancelled() && Instant::now() < give_up {
            match veteran.fork.await_reset(CANCEL_POLL) {
                Some(true) => return Some(Box::new(ProcessWorker::new(template, veteran, wanted))),
                Some(false) => break,
                None => {}
            }
        }
        template.retire(veteran.fork, None);
        None
    }
}

impl Backend for ProcessBackend {
    fn worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        if self.is_for_reuse(wanted)
            && let Some(worker) = self.reused_worker(wanted, cancel)
        {
            return Ok(Some(worker));
        }
        let ready = self.ready_fork(cancel)?;
        Ok(ready.map(|(template, fork)| self.employ(template, fork, wanted)))
    }

    fn warm_worker(&self, wanted: &WorkerRequest) -> Option<Box<dyn Worker>> {
        let template = self.current_template(false)?;
        if self.is_for_reuse(wanted)
            && let Some(mut veteran) = template.veteran()
        {
            match veteran.fork.await_reset(MOMENT) {
                Some(true) => return Some(Box::new(ProcessWorker::new(template, veteran, wanted))),
                Some(false) => template.retire(veteran.fork, None),
                None => template.keep(veteran),
            }
            return None;
        }
        if !template.is_alive() {
            return None;
        }
        let mut fork = template.spare()?;
        match fork.await_hello(MOMENT) {
            Some(Arrival::Ready) => return Some(self.employ(template, fork, wanted)),
            None => template.put_back(fork),
            Some(Arrival::DiedWaiting) => template.retire(fork, None),
            Some(Arrival::Lost | Arrival::Failed(_)) => template.condemn(),
        }
        None
    }
}

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
