//! The threads and timers that runs share. They start at first use, which a blocking Rust run with
//! only plain closures never makes.
//!
//! They are two tokio runtimes of our own. Each process makes its own, so a forked child never waits
//! for a thread of its parent's.

mod join_handle;
mod local_pool;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Waker};
use std::time::Instant;

use futures::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{Unconstrained, unconstrained};
use tokio::time::Sleep;

pub use self::join_handle::JoinHandle;
use crate::forks::{PerProcess, ProcessLocal};

/// It runs no task, so nothing can delay a run's deadline.
static TIMERS: LazyRuntime = LazyRuntime::new("snipbox-timer");

/// For all that is spawned. A closure whose caller has no runtime finds this one.
static WORK: LazyRuntime = LazyRuntime::new("snipbox-run");

struct LazyRuntime {
    thread_name: &'static str,
    runtime: PerProcess<OnceLock<Runtime>>,
}

impl LazyRuntime {
    const fn new(thread_name: &'static str) -> Self {
        let runtime = PerProcess::new();
        Self {
            thread_name,
            runtime,
        }
    }

    /// `None` if the system has no thread to give. tokio panics then, here and in `spawn_blocking`.
    fn get(&self) -> Option<&Runtime> {
        let runtime = self.runtime.get();
        if runtime.get().is_none() {
            let thread_name = self.thread_name;
            let built = catch_unwind(|| {
                Builder::new_multi_thread()
                    .thread_name(thread_name)
                    .worker_threads(1)
                    // No bound of ours: a call that waited for a thread would use up its run's time.
                    .max_blocking_threads(1 << 20)
                    .thread_keep_alive(local_pool::KEEP_ALIVE)
                    .enable_all()
                    .build()
            });
            if let Err(spare) = runtime.set(built.ok()?.ok()?) {
                spare.shutdown_background();
            }
        }
        runtime.get()
    }
}

/// Gives `work` a thread to itself.
pub fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    spawn_blocking_future(async move || work())
}

/// Like [`spawn_blocking`], for work that is done though nobody waits for it.
pub fn spawn_detached(work: impl FnOnce() + Send + 'static) {
    let _ = catch_unwind(AssertUnwindSafe(|| {
        WORK.get().map(|it| it.spawn_blocking(work))
    }));
}

/// Like [`spawn_blocking`], for a future that is done at its first poll.
pub fn spawn_blocking_future<T: Send + 'static>(
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let (handle, task) = JoinHandle::new();
    let work = || task.run(async { work().await }).now_or_never();
    let _ = catch_unwind(AssertUnwindSafe(|| {
        WORK.get().map(|it| it.spawn_blocking(work))
    }));
    handle
}

/// For a future that never blocks for long.
#[cfg(feature = "tokio")]
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    let (handle, task) = JoinHandle::new();
    WORK.get().map(|runtime| runtime.spawn(task.run(work)));
    handle
}

/// For an async host function, whose future may block and need not be `Send`.
pub fn spawn_local<T: Send + 'static>(
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let (handle, task) = JoinHandle::new();
    local_pool::spawn(Box::new(|| Box::pin(task.run(async { work().await }))));
    handle
}

/// Wakes a waker once, at the time that was set last.
#[derive(Default)]
pub struct Timer(Option<ProcessLocal<Pin<Box<Unconstrained<Sleep>>>>>);

impl Timer {
    pub fn wake_at(&mut self, time: Instant, waker: &Waker) {
        self.0 = TIMERS.get().map(|runtime| {
            let _entered = runtime.enter();
            ProcessLocal::new(Box::pin(unconstrained(tokio::time::sleep_until(
                time.into(),
            ))))
        });
        let sleep = self.0.as_mut().and_then(ProcessLocal::get_mut);
        // Without a runtime, the deadline is kept by polling again at once.
        if sleep.is_none_or(|it| it.poll_unpin(&mut Context::from_waker(waker)).is_ready()) {
            waker.wake_by_ref();
        }
    }
}
