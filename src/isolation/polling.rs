//! Decides whether a thread should busy-poll for an answer before it sleeps.
//!
//! A polling thread yields between checks. When every core is busy, each yield costs a whole time
//! slice, whereas a sleeping thread would be woken at once. So polling backs off under load.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A yield that takes this long means that another thread ran for a time slice.
const LOST_SLICE: Duration = Duration::from_micros(700);
/// Two lost slices this close together mean that the cores are busy, and pause polling.
const LOAD_WINDOW: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(100);

thread_local! {
    static BACKOFF: Cell<Backoff> = const { Cell::new(Backoff { polls_from: None }) };
}

pub fn is_worthwhile(now: Instant) -> bool {
    BACKOFF.get().allows_polling(now)
}

/// Yields between two checks, records how long that took, and returns the current time.
pub fn yield_now(since: Instant) -> Instant {
    std::thread::yield_now();
    let now = Instant::now();
    BACKOFF.set(BACKOFF.get().after_yield(since, now));
    now
}

#[derive(Clone, Copy)]
struct Backoff {
    /// When the last lost slice ended, or when the current pause will.
    polls_from: Option<Instant>,
}

impl Backoff {
    fn allows_polling(self, now: Instant) -> bool {
        self.polls_from.is_none_or(|from| from <= now)
    }

    fn after_yield(self, start: Instant, end: Instant) -> Self {
        if end - start < LOST_SLICE {
            return self;
        }
        let is_under_load = self
            .polls_from
            .is_some_and(|from| start < from + LOAD_WINDOW);
        Self {
            polls_from: Some(if is_under_load { end + PAUSE } else { end }),
        }
    }
}

#[test]
fn polling_pauses_while_time_slices_keep_being_lost() {
    let start = Instant::now();
    let at = |milliseconds| start + Duration::from_millis(milliseconds);
    let mut backoff = Backoff { polls_from: None };
    let mut polls_after_loss = |from| {
        backoff = backoff.after_yield(at(from), at(from + 3));
        [from + 3, from + 103].map(|now| backoff.allows_polling(at(now)))
    };
    assert_eq!(polls_after_loss(0), [true, true]);
    assert_eq!(polls_after_loss(50), [true, true]);
    assert_eq!(polls_after_loss(55), [false, true]);
    assert_eq!(polls_after_loss(160), [false, true]);
    assert_eq!(polls_after_loss(400), [true, true]);
}
