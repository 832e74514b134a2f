//! The threads and timers of runs whose callers poll, or wait only for a while. A plain blocking
//! run uses none.
//!
//! They are a tokio runtime of our own. Each process makes one at first use, so a forked child
//! never waits for a thread of its parent's.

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

/// `None` if the system has no thread to give. tokio panics then, here and in `spawn_blocking`.
fn runtime() -> Option<&'static Runtime> {
    static RUNTIME: PerProcess<OnceLock<Runtime>> = PerProcess::new();
    let runtime = RUNTIME.get();
    if runtime.get().is_none() {
        let built = catch_unwind(|| {
            Builder::new_multi_thread()
                .thread_name("snipbox-run")
                .worker_threads(2)
                // No bound of ours: a call that waited for a thread would use up its run's time.
                .max_blocking_threads(1 << 20)
                .thread_keep_alive(local_pool::KEEP_ALIVE)
                .enable_time()
                .build()
        });
        if let Err(spare) = runtime.set(built.ok()?.ok()?) {
            spare.shutdown_background();
        }
    }
    runtime.get()
}

/// Gives `work` a thread to itself.
pub fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    spawn_ready(async move || work())
}

/// Like [`spawn_blocking`], for a future that is done at its first poll.
pub fn spawn_ready<T: Send + 'static>(
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let (handle, task) = JoinHandle::new();
    let work = || task.run(async { work().await }).now_or_never();
    let _ = catch_unwind(AssertUnwindSafe(|| {
        runtime().map(|it| it.spawn_blocking(work))
    }));
    handle
}

/// For a future that never blocks for long.
#[cfg(feature = "tokio")]
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    let (handle, task) = JoinHandle::new();
    runtime().map(|runtime| runtime.spawn(task.run(work)));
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
        self.0 = runtime().map(|runtime| {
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
