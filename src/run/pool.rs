//! Where a run gets its worker: the queue for one, and the thread that waits for it to start.

use std::future::poll_fn;
use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use tokio::sync::Semaphore;
use tokio::task::unconstrained;

use super::idle::IdleWorkers;
use super::threads;
use crate::cancel::CancelHandle;
use crate::config::{Limits, Options};
use crate::error::Error;
use crate::forks::PerProcess;
use crate::isolation::process::ProcessError;
use crate::isolation::{Backend, Permit, Worker, WorkerRequest};

/// How many workers start at once for callers who do not block. The others may then find one that
/// an earlier run has left, so that a thousand short runs do not boot a thousand interpreters.
const MAX_STARTING: usize = 8;

/// How long after a run's deadline its worker is surely free.
const RELEASE_TIME: Duration = Duration::from_secs(5);

/// `None` if the run was cancelled first.
pub type Acquired = Result<Option<Box<dyn Worker>>, Error>;

pub enum Acquisition {
    Ready(Acquired),
    /// It has no timer, and so must be polled now and then without being woken.
    Pending(BoxFuture<'static, Acquired>),
}

pub struct WorkerPool {
    pub backend: Arc<dyn Backend>,
    pub idle: Arc<IdleWorkers>,
    queue: Option<Queue>,
    starting: PerProcess<Arc<Semaphore>>,
}

/// The bound on how many workers are in use. Callers get one in the order of asking.
pub struct Queue {
    permits: PerProcess<Arc<Semaphore>>,
    /// When a waiting caller last got a permit.
    last_moved: PerProcess<Mutex<Option<Instant>>>,
    max_workers: NonZeroUsize,
    max_wait: Option<Duration>,
    /// Without `max_wait`: for how long the queue may stand still.
    max_standstill: Duration,
}

impl WorkerPool {
    pub fn new(backend: Arc<dyn Backend>, queue: Option<Queue>) -> Self {
        let starting = PerProcess::new();
        Self {
            backend,
            idle: Arc::new(IdleWorkers::new(queue.is_some())),
            queue,
            starting,
        }
    }

    /// Unless it `may_block`, whatever takes time happens on another thread.
    pub fn acquire(
        self: &Arc<Self>,
        mut wanted: WorkerRequest,
        cancel: CancelHandle,
        may_block: bool,
    ) -> Acquisition {
        let permit = self
            .queue
            .as_ref()
            .map(|it| it.permits().try_acquire_owned());
        let must_queue = matches!(permit, Some(Err(_)));
        wanted.permit = permit.and_then(Result::ok).map(Permit::new);
        if !must_queue && may_block {
            return Acquisition::Ready(self.backend.worker(&wanted, &cancel));
        } else if !must_queue && let Some(worker) = self.backend.warm_worker(&wanted) {
            return Acquisition::Ready(Ok(Some(worker)));
        }
        let pool = self.clone();
        // A caller may block inside a tokio task, whose budget of polls would then never be renewed.
        Acquisition::Pending(Box::pin(unconstrained(async move {
            if let (Some(queue), true) = (&pool.queue, must_queue) {
                wanted.permit = queue.wait(&pool.idle).await?;
            }
            match may_block {
                true => pool.backend.worker(&wanted, &cancel),
                false => pool.start_on_another_thread(wanted, cancel).await,
            }
        })))
    }

    async fn start_on_another_thread(
        &self,
        wanted: WorkerRequest,
        cancel: CancelHandle,
    ) -> Acquired {
        let starting = self
            .starting
            .get_or(|| Arc::new(Semaphore::new(MAX_STARTING)));
        let permit = starting.clone().acquire_owned().await;
        let cancel_on_drop = CancelHandle::under(Some(cancel));
        let (backend, cancel) = (self.backend.clone(), cancel_on_drop.handle());
        let started = threads::spawn_blocking(move || {
            let _permit = permit;
            backend.worker(&wanted, &cancel)
        });
        started.await.ok_or_else(Error::no_thread)?
    }
}

impl Queue {
    pub fn new(options: &Options, limits: &Limits) -> Self {
        Self {
            permits: PerProcess::new(),
            last_moved: PerProcess::new(),
            max_workers: options.max_workers,
            max_wait: options.max_wait,
            max_standstill: limits.timeout + RELEASE_TIME,
        }
    }

    fn permits(&self) -> Arc<Semaphore> {
        let count = self.max_workers.get().min(Semaphore::MAX_PERMITS);
        self.permits
            .get_or(|| Arc::new(Semaphore::new(count)))
            .clone()
    }

    fn last_moved(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_moved
            .get()
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn wait(&self, idle: &IdleWorkers) -> Result<Option<Permit>, ProcessError> {
        let (since, mut acquiring) = (Instant::now(), pin!(self.permits().acquire_owned()));
        let (_waiting, mut has_released) = (idle.begin_waiting(), None);
        let permit = poll_fn(|context| {
            let polled = acquiring.as_mut().poll(context);
            if polled.is_ready() {
                return polled.map(Ok);
            }
            // Release only once this run is in the queue, so that no later run takes the permit.
            let is_coming = *has_released.get_or_insert_with(|| idle.release_one());
            match self.is_worth_waiting(since) || is_coming && since.elapsed() < RELEASE_TIME {
                true => Poll::Pending,
                false => Poll::Ready(Err(ProcessError::Busy {
                    max_workers: self.max_workers.get(),
                    waited: since.elapsed(),
                })),
            }
        });
        let permit = permit.await?;
        *self.last_moved() = Some(Instant::now());
        Ok(permit.ok().map(Permit::new))
    }

    fn is_worth_waiting(&self, since: Instant) -> bool {
        match self.max_wait {
            Some(max_wait) => since.elapsed() < max_wait,
            None => {
                self.last_moved()
                    .map_or(since, |it| it.max(since))
                    .elapsed()
                    < self.max_standstill
            }
        }
    }
}
