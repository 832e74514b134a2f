//! Threads that each poll futures of their own, which therefore need not be `Send`.
//!
//! An async host function may block. tokio-util's `LocalPoolHandle` has a fixed number of threads
//! and would queue other runs' calls behind it; this pool starts another thread instead.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};

use crate::forks::PerProcess;

/// How long a thread without work waits for more.
pub const KEEP_ALIVE: Duration = Duration::from_secs(2);

/// Up to this many threads, no two futures share one.
const UNSHARED_THREADS: usize = 4;

/// Up to this many, no future is given to a thread that may be blocked.
const MAX_THREADS: usize = 512;

/// Makes a future, on the thread that will poll it. That future never panics.
type Job = Box<dyn FnOnce() -> LocalBoxFuture<'static, ()> + Send>;

struct PoolThread {
    /// A new future, or `None` if an old one has woken.
    inbox: Sender<Option<Job>>,
    futures: AtomicUsize,
    /// Messages that it has not finished with.
    backlog: AtomicUsize,
}

fn threads() -> MutexGuard<'static, Vec<Arc<PoolThread>>> {
    static THREADS: PerProcess<Mutex<Vec<Arc<PoolThread>>>> = PerProcess::new();
    THREADS.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops the job if there is no thread and none can be started.
pub fn spawn(job: Job) {
    let mut threads = threads();
    let load = |it: &PoolThread| (it.backlog.load(Relaxed) > 0, it.futures.load(Relaxed));
    let mut chosen = threads.iter().min_by_key(|it| load(it)).cloned();
    let suits = chosen.as_deref().is_some_and(|it| match load(it) {
        (_, 0) => true,
        (false, _) => threads.len() >= UNSHARED_THREADS,
        (true, _) => threads.len() >= MAX_THREADS,
    });
    if !suits && let Some(new) = PoolThread::start() {
        threads.push(new.clone());
        chosen = Some(new);
    }
    if let Some(thread) = chosen {
        thread.futures.fetch_add(1, Relaxed);
        thread.send(Some(job));
    }
}

impl PoolThread {
    fn start() -> Option<Arc<Self>> {
        let (inbox, messages) = mpsc::channel();
        let this = Arc::new(Self {
            inbox,
            futures: AtomicUsize::new(0),
            backlog: AtomicUsize::new(0),
        });
        let (own, builder) = (
            this.clone(),
            thread::Builder::new().name("snipbox-async".into()),
        );
        builder.spawn(move || own.serve(&messages)).ok()?;
        Some(this)
    }

    fn serve(self: &Arc<Self>, messages: &Receiver<Option<Job>>) {
        let waker = Waker::from(self.clone());
        let mut context = Context::from_waker(&waker);
        let mut futures = FuturesUnordered::new();
        loop {
            let Ok(job) = messages.recv_timeout(KEEP_ALIVE) else {
                let mut threads = threads();
                if self.futures.load(Relaxed) > 0 {
                    continue;
                }
                return threads.retain(|other| !Arc::ptr_eq(other, self));
            };
            futures.extend(job.map(|job| job()));
            while let Poll::Ready(Some(())) = futures.poll_next_unpin(&mut context) {
                self.futures.fetch_sub(1, Relaxed);
            }
            self.backlog.fetch_sub(1, Relaxed);
        }
    }

    fn send(&self, message: Option<Job>) {
        self.backlog.fetch_add(1, Relaxed);
        // The thread ends only once it has no future, and has left the pool.
        let _ = self.inbox.send(message);
    }
}

impl Wake for PoolThread {
    fn wake(self: Arc<Self>) {
        self.send(None);
    }
}
