//! Where a run gets its worker: the queue for one, and the thread that waits for it to start.

use std::future::poll_fn;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;

use super::threads::BLOCKING;
use crate::allowlist::Limits;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::PerProcess;
use crate::isolation::process::{ProcessError, ProcessOptions};
use crate::isolation::slots::{Slot, Slots};
use crate::isolation::{Backend, Worker, WorkerRequest};

/// How many workers start at once for callers who do not block. The others may then find one that
/// an earlier run has left, so that a thousand short runs do not boot a thousand interpreters.
const STARTING: NonZeroUsize = NonZeroUsize::new(8).unwrap();

/// How long after a run's deadline its worker is surely free.
const HANDOVER: Duration = Duration::from_secs(5);

/// `None` if the run was cancelled first.
pub type Found = Result<Option<Box<dyn Worker>>, Error>;

pub enum Search {
    Over(Found),
    /// It keeps its own time, and so must be polled now and then without being woken.
    Pending(BoxFuture<'static, Found>),
}

pub struct Supply {
    pub backend: Arc<dyn Backend>,
    queue: Option<Queue>,
    starting: PerProcess<Slots>,
}

/// The bound on how many workers are in use.
pub struct Queue {
    slots: PerProcess<Slots>,
    max_workers: NonZeroUsize,
    max_wait: Option<Duration>,
    /// Without `max_wait`: for how long the queue may stand still.
    max_standstill: Duration,
}

impl Supply {
    pub fn new(backend: Arc<dyn Backend>, queue: Option<Queue>) -> Self {
        let starting = PerProcess::new();
        Self {
            backend,
            queue,
            starting,
        }
    }

    /// Unless it `may_block`, whatever takes time happens on another thread.
    pub fn search(
        self: &Arc<Self>,
        mut wanted: WorkerRequest,
        cancel: &CancelHandle,
        may_block: bool,
    ) -> Search {
        let mut place = None;
        match self.queue.as_ref().map(|queue| queue.slots().take()) {
            None => {}
            Some(Ok(slot)) => wanted.slot = Some(slot),
            Some(Err(in_queue)) => place = Some(in_queue),
        }
        if place.is_none() {
            if may_block {
                return Search::Over(self.backend.worker(&wanted, cancel));
            } else if let Some(worker) = self.backend.warm_worker(&wanted) {
                return Search::Over(Ok(Some(worker)));
            }
        }
        let (supply, cancel) = (self.clone(), cancel.clone());
        Search::Pending(Box::pin(async move {
            if let (Some(queue), Some(place)) = (&supply.queue, place) {
                wanted.slot = queue.wait(place).await?;
            }
            match may_block {
                true => supply.backend.worker(&wanted, &cancel),
                false => supply.start_elsewhere(wanted, cancel).await,
            }
        }))
    }

    async fn start_elsewhere(&self, wanted: WorkerRequest, cancel: CancelHandle) -> Found {
        let turn = match self.starting.get_or(|| Slots::new(STARTING)).take() {
            Ok(slot) => Some(slot),
            Err(place) => place.await.ok(),
        };
        let abandoned = CancelHandle::under(Some(cancel));
        let (backend, cancel) = (self.backend.clone(), abandoned.handle());
        let errand = BLOCKING.spawn(async move || {
            let _turn = turn;
            backend.worker(&wanted, &cancel)
        });
        errand.await.unwrap_or_else(|| Err(Error::no_thread()))
    }
}

impl Queue {
    pub fn new(options: &ProcessOptions, limits: &Limits) -> Self {
        Self {
            slots: PerProcess::new(),
            max_workers: options.max_workers,
            max_wait: options.max_wait,
            max_standstill: limits.timeout + HANDOVER,
        }
    }

    fn slots(&self) -> &Slots {
        self.slots.get_or(|| Slots::new(self.max_workers))
    }

    async fn wait(&self, mut place: oneshot::Receiver<Slot>) -> Result<Option<Slot>, ProcessError> {
        let since = Instant::now();
        poll_fn(|context| match place.poll_unpin(context) {
            Poll::Ready(slot) => Poll::Ready(Ok(slot.ok())),
            Poll::Pending if self.is_worth_waiting(since) => Poll::Pending,
            Poll::Pending => Poll::Ready(Err(ProcessError::Busy {
                max_workers: self.max_workers.get(),
                waited: since.elapsed(),
            })),
        })
        .await
    }

    fn is_worth_waiting(&self, since: Instant) -> bool {
        let Some(max_wait) = self.max_wait else {
            let last_moved = self.slots().last_moved().unwrap_or(since);
            return last_moved.max(since).elapsed() < self.max_standstill;
        };
        since.elapsed() < max_wait
    }
}
