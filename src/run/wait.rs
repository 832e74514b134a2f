//! The ways in which a caller waits for a run.

use std::cell::OnceCell;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures::FutureExt;

/// How often a run checks its deadline and its cancel handle.
pub const TICK: Duration = Duration::from_millis(10);

/// The longest gap between two polls of a run that only waits, for a worker or for an answer.
pub const IDLE_TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Wait<'a> {
    /// Block until there is an event.
    Block,
    /// Block, but not past this time.
    Until(Instant),
    /// Do not block, and wake this when there may be more to do.
    Poll(&'a Waker),
}

impl Wait<'_> {
    /// When a block that starts `now` has to end, so that the deadline and a cancel are seen.
    pub fn next_check(self, now: Instant) -> Instant {
        match self {
            Self::Block => now + TICK,
            Self::Until(time) => time.min(now + TICK),
            Self::Poll(_) => now,
        }
    }

    pub fn is_over(self) -> bool {
        match self {
            Self::Block => false,
            Self::Until(time) => Instant::now() >= time,
            Self::Poll(_) => true,
        }
    }

    /// What to poll a future with, before [`park`](Self::park).
    pub fn waker(self) -> Waker {
        let unpark = || Waker::from(Arc::new(Unpark(thread::current())));
        thread_local! {
            static UNPARK: OnceCell<Waker> = const { OnceCell::new() };
        }
        match self {
            Self::Poll(waker) => waker.clone(),
            _ => UNPARK
                .try_with(|kept| kept.get_or_init(unpark).clone())
                .unwrap_or_else(|_| unpark()),
        }
    }

    /// Blocks until the waker is woken, or until the next check.
    pub fn park(self) {
        let now = Instant::now();
        let time = self.next_check(now).saturating_duration_since(now);
        if !time.is_zero() {
            thread::park_timeout(time);
        }
    }

    /// Polls `future` once, and parks if it is pending.
    pub fn poll<F: Future + Unpin>(self, future: &mut F) -> Poll<F::Output> {
        let polled = future.poll_unpin(&mut Context::from_waker(&self.waker()));
        if polled.is_pending() {
            self.park();
        }
        polled
    }

    /// Asks a caller who polls to do so again, after its other tasks.
    pub fn yield_now(self) {
        if let Self::Poll(waker) = self {
            waker.wake_by_ref();
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
