//! The ways in which a caller waits for a run.

use std::cell::OnceCell;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::run::threads::TICK;

#[derive(Clone, Copy)]
pub enum Patience<'a> {
    /// Block until there is an event.
    Endless,
    /// Block, but not past this time.
    Until(Instant),
    /// Do not block, and wake this when there may be more to do.
    None(&'a Waker),
}

impl Patience<'_> {
    /// When a wait that starts `now` has to end, so that the deadline and a cancel are seen.
    pub fn next_look(self, now: Instant) -> Instant {
        match self {
            Self::Endless => now + TICK,
            Self::Until(time) => time.min(now + TICK),
            Self::None(_) => now,
        }
    }

    pub fn is_spent(self) -> bool {
        match self {
            Self::Endless => false,
            Self::Until(time) => Instant::now() >= time,
            Self::None(_) => true,
        }
    }

    /// What to poll a future with, before [`park`](Self::park).
    pub fn waker(self) -> Waker {
        let unpark = || Waker::from(Arc::new(Unpark(thread::current())));
        thread_local! {
            static UNPARK: OnceCell<Waker> = const { OnceCell::new() };
        }
        match self {
            Self::None(waker) => waker.clone(),
            _ => UNPARK
                .try_with(|kept| kept.get_or_init(unpark).clone())
                .unwrap_or_else(|_| unpark()),
        }
    }

    /// Blocks until the waker is woken, or until the next look.
    pub fn park(self) {
        let now = Instant::now();
        if let Some(time) = self.next_look(now).checked_duration_since(now)
            && !time.is_zero()
        {
            thread::park_timeout(time);
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
