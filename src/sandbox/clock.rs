//! When a run has to end: its deadline and its cancel handle.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::cancel::CancelHandle;

/// How often a waiting caller looks at the cancel handle.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Clock<'a> {
    started: Instant,
    timeout: Duration,
    cancel: &'a CancelHandle,
}

impl<'a> Clock<'a> {
    pub fn new(started: Instant, timeout: Duration, cancel: &'a CancelHandle) -> Self {
        Self {
            started,
            timeout,
            cancel,
        }
    }

    /// This clock, with at most `time` left.
    pub fn shortened(&self, time: Duration) -> Self {
        let timeout = self.timeout.min(self.started.elapsed() + time);
        Self { timeout, ..*self }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Until when to wait before asking again, or `None` if the run has to end.
    pub fn next_check(&self) -> Option<Instant> {
        let now = Instant::now();
        let left = self.timeout.checked_sub(now - self.started)?;
        (!self.is_cancelled()).then(|| now + left.min(POLL_INTERVAL))
    }

    /// Drives `future` on this thread, and drops it if the run has to end first.
    pub fn block_on<F: Future>(&self, future: F) -> Option<F::Output> {
        let mut future = pin!(future);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Some(output);
            }
            thread::park_timeout(self.next_check()?.saturating_duration_since(Instant::now()));
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
