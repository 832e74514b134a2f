//! The caller's side: gets forks from a template, and replaces the template when it dies.

mod children;
mod fork;
mod kept_fork;
mod launch;
mod limited_fork;
mod lock;
mod memory;
mod readiness;
mod reaper;
mod template;
mod worker;

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use self::fork::{Fork, Startup};
use self::kept_fork::KeptFork;
use self::launch::Launcher;
use self::limited_fork::LimitedFork;
use self::lock::lock;
use self::template::Template;
use self::worker::ProcessWorker;
use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::config::{Limits, Options};
use crate::error::Error;
use crate::forks::PerProcess;
use crate::isolation::process::ProcessError;
use crate::isolation::{Backend, SHORT_WAIT, Series, Worker, WorkerRequest};
use crate::request::Lifetime;

pub(in crate::isolation::process) use launch::{set_default_worker, use_this_program_as_worker};

/// How often a waiting caller checks its cancel handle.
const CANCEL_POLL: Duration = Duration::from_millis(10);

/// How long a template may take to boot and fork before it counts as dead.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a fork may take to undo a run, before a new one takes its place.
const RESET_TIMEOUT: Duration = Duration::from_secs(2);

/// After this many forks in a row die before they are ready, the caller gets an error.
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
        // Start one fork now, so that `build` fails where this level cannot work.
        if let Some((template, fork)) = backend.ready_fork(&CancelHandle::new())? {
            template.put_spare(fork);
            template.refill_spares();
        }
        Ok(backend)
    }

    /// A fork that has said hello, or `None` if `cancel` fired first.
    fn ready_fork(
        &self,
        cancel: &CancelHandle,
    ) -> Result<Option<(Arc<Template>, Fork)>, ProcessError> {
        let deadline = Instant::now() + START_TIMEOUT;
        let mut last_failure = "";
        for _ in (0..ATTEMPTS).take_while(|_| Instant::now() < deadline) {
            let Some(template) = self.live_template()? else {
                last_failure = "the template was killed as it started";
                continue;
            };
            let Some(mut fork) = template.take()? else {
                last_failure = "the template accepted no request for a fork";
                template.shut_down();
                continue;
            };
            let startup = loop {
                match fork.wait_for_hello(CANCEL_POLL) {
                    None if cancel.is_cancelled() => {
                        template.put_spare(fork);
                        return Ok(None);
                    }
                    None if Instant::now() < deadline => {}
                    None => {
                        let reason = format!(
                            "the template did not boot and fork in {} s",
                            START_TIMEOUT.as_secs()
                        );
                        break Startup::Failed(ProcessError::Start { reason });
                    }
                    Some(startup) => break startup,
                }
            };
            match startup {
                Startup::Ready => return Ok(Some((template, fork))),
                Startup::DiedIdle => {
                    last_failure = "a fork died while it waited for a run";
                    template.discard(fork, None);
                }
                // A fork that never sent its id is only reaped along with its template.
                Startup::DiedStarting => {
                    last_failure =
                        "the template died as it booted, or its fork as it confined itself";
                    template.shut_down();
                }
                Startup::Failed(error) => {
                    template.shut_down();
                    return Err(error);
                }
            }
        }
        let reason = format!(
            "one after another died before it was ready (last, {last_failure}); check the limits \
             on memory and processes, and any filter of system calls"
        );
        Err(ProcessError::Start { reason })
    }

    /// The template, or a new one if it has died. `None` if the new one was killed at once.
    fn live_template(&self) -> Result<Option<Arc<Template>>, ProcessError> {
        let mut current = lock(self.template.get());
        if !current.as_ref().is_some_and(|template| template.is_alive()) {
            if let Some(dead) = current.take() {
                dead.shut_down();
            }
            *current = self.launcher.launch()?.map(Arc::new);
        }
        Ok(current.clone())
    }

    fn new_worker(
        &self,
        template: Arc<Template>,
        fork: Fork,
        wanted: &WorkerRequest,
    ) -> Box<dyn Worker> {
        // For a single run, the spares are refilled afterwards, so that forking does not slow it.
        let runs_left = match wanted.lifetime {
            Lifetime::OneRun if let Some(series) = self.series(wanted) => series.runs_left,
            Lifetime::OneRun => self.runs_per_worker.get() - 1,
            Lifetime::Session => {
                template.refill_spares();
                0
            }
        };
        let idle_size = fork.pid().and_then(|pid| template.idle_size(pid));
        let fork = LimitedFork::new(fork, idle_size, self.limits.max_memory, runs_left);
        Box::new(ProcessWorker::new(template, fork, wanted).kept_for(self.series(wanted)))
    }

    /// Where any runs may share a worker, a series needs none of its own.
    fn series<'a>(&self, wanted: &'a WorkerRequest) -> Option<&'a Series> {
        (wanted.series.as_ref()).filter(|_| self.runs_per_worker.get() == 1)
    }

    fn is_for_reuse(&self, wanted: &WorkerRequest) -> bool {
        wanted.lifetime == Lifetime::OneRun && self.runs_per_worker.get() > 1
    }

    /// A fork that has already served a run. One that is slow to reset is discarded.
    fn reused_worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Option<Box<dyn Worker>> {
        let series = self.series(wanted);
        let (template, mut used) = match series {
            Some(series) => series.take::<KeptFork>()?.0.take()?,
            None => {
                let template = lock(self.template.get()).clone()?;
                let used = template.take_used()?;
                (template, used)
            }
        };
        let deadline = Instant::now() + RESET_TIMEOUT;
        while !cancel.is_cancelled() && Instant::now() < deadline {
            match used.fork.wait_for_reset(CANCEL_POLL) {
                Some(true) => {
                    return Some(Box::new(
                        ProcessWorker::new(template, used, wanted).kept_for(series),
                    ));
                }
                Some(false) => break,
                None => {}
            }
        }
        template.discard(used.fork, None);
        None
    }
}

impl Backend for ProcessBackend {
    fn worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        if (self.is_for_reuse(wanted) || wanted.series.is_some())
            && let Some(worker) = self.reused_worker(wanted, cancel)
        {
            return Ok(Some(worker));
        }
        let ready = self.ready_fork(cancel)?;
        Ok(ready.map(|(template, fork)| self.new_worker(template, fork, wanted)))
    }

    fn warm_worker(&self, wanted: &WorkerRequest) -> Option<Box<dyn Worker>> {
        // Do not block: the lock is held for as long as a new template takes to answer.
        let template = self.template.get().try_lock().ok()?.clone()?;
        if self.is_for_reuse(wanted)
            && let Some(mut used) = template.take_used()
        {
            match used.fork.wait_for_reset(SHORT_WAIT) {
                Some(true) => return Some(Box::new(ProcessWorker::new(template, used, wanted))),
                Some(false) => template.discard(used.fork, None),
                None => template.put_used(used),
            }
            return None;
        }
        if !template.is_alive() {
            return None;
        }
        let mut fork = template.take_spare()?;
        match fork.wait_for_hello(SHORT_WAIT) {
            Some(Startup::Ready) => return Some(self.new_worker(template, fork, wanted)),
            None => template.put_spare(fork),
            Some(Startup::DiedIdle) => template.discard(fork, None),
            Some(Startup::DiedStarting | Startup::Failed(_)) => template.shut_down(),
        }
        None
    }
}
