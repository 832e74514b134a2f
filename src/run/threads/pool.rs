//! Threads that each poll futures of their own, which therefore need not be `Send`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};

use super::errand::{Errand, Job};
use crate::forks::PerProcess;

/// How long a thread without work waits for more.
const IDLE: Duration = Duration::from_secs(2);

pub struct Pool {
    name: &'static str,
    /// Up to this many threads, no two futures share one.
    spread: usize,
    /// Up to this many, no future is given to a thread that may be blocked.
    most: usize,
    helpers: PerProcess<Mutex<Vec<Arc<Helper>>>>,
}

struct Helper {
    /// A new future, or `None` if an old one has woken.
    inbox: Sender<Option<Job>>,
    futures: AtomicUsize,
    /// Messages that it has not finished with.
    backlog: AtomicUsize,
}

impl Pool {
    pub(super) const fn new(name: &'static str, spread: usize, most: usize) -> Self {
        Self {
            name,
            spread,
            most,
            helpers: PerProcess::new(),
        }
    }

    pub fn spawn<T: Send + 'static>(
        &'static self,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Errand<T> {
        let (errand, job) = Errand::new(work);
        let mut helpers = self.helpers();
        if let Some(helper) = self.choose(&mut helpers) {
            helper.futures.fetch_add(1, Relaxed);
            helper.send(Some(job));
        }
        errand
    }

    fn choose(&'static self, helpers: &mut Vec<Arc<Helper>>) -> Option<Arc<Helper>> {
        let load = |helper: &Helper| {
            (
                helper.backlog.load(Relaxed) > 0,
                helper.futures.load(Relaxed),
            )
        };
        let lightest = helpers.iter().min_by_key(|helper| load(helper)).cloned();
        let suits = lightest
            .as_deref()
            .is_some_and(|helper| match load(helper) {
                (_, 0) => true,
                (false, _) => helpers.len() >= self.spread,
                (true, _) => helpers.len() >= self.most,
            });
        if !suits && let Some(helper) = self.start_helper() {
            helpers.push(helper.clone());
            return Some(helper);
        }
        lightest
    }

    fn start_helper(&'static self) -> Option<Arc<Helper>> {
        let (inbox, messages) = mpsc::channel();
        let helper = Arc::new(Helper {
            inbox,
            futures: AtomicUsize::new(0),
            backlog: AtomicUsize::new(0),
        });
        let threads_own = helper.clone();
        let thread = thread::Builder::new().name(self.name.to_owned());
        thread
            .spawn(move || self.serve(&threads_own, &messages))
            .ok()?;
        Some(helper)
    }

    fn serve(&self, helper: &Arc<Helper>, messages: &Receiver<Option<Job>>) {
        let waker = Waker::from(helper.clone());
        let mut context = Context::from_waker(&waker);
        let mut futures = FuturesUnordered::new();
        loop {
            let Ok(job) = messages.recv_timeout(IDLE) else {
                let mut helpers = self.helpers();
                if helper.futures.load(Relaxed) > 0 {
                    continue;
                }
                return helpers.retain(|other| !Arc::ptr_eq(other, helper));
            };
            futures.extend(job.map(|job| job()));
            while let Poll::Ready(Some(())) = futures.poll_next_unpin(&mut context) {
                helper.futures.fetch_sub(1, Relaxed);
            }
            helper.backlog.fetch_sub(1, Relaxed);
        }
    }

    fn helpers(&self) -> MutexGuard<'_, Vec<Arc<Helper>>> {
        self.helpers
            .get()
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Helper {
    fn send(&self, message: Option<Job>) {
        self.backlog.fetch_add(1, Relaxed);
        // The thread ends only once it has no future, and has left the pool.
        let _ = self.inbox.send(message);
    }
}

impl Wake for Helper {
    fn wake(self: Arc<Self>) {
        self.send(None);
    }
}
