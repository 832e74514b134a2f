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
    /// When the last lost slice ended, or when the current pause will.
    static POLLS_FROM: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn is_worthwhile(now: Instant) -> bool {
    POLLS_FROM.get().is_none_or(|from| from <= now)
}

/// Yields between two checks, records how long that took, and returns the current time.
pub fn yield_now(since: Instant) -> Instant {
    std::thread::yield_now();
    let now = Instant::now();
    record_yield(since, now);
    now
}

fn record_yield(start: Instant, end: Instant) {
    if end - start >= LOST_SLICE {
        let is_busy = POLLS_FROM.get().is_some_and(|it| start < it + LOAD_WINDOW);
        POLLS_FROM.set(Some(if is_busy { end + PAUSE } else { end }));
    }
}

#[test]
fn polling_pauses_while_time_slices_keep_being_lost() {
    let start = Instant::now();
    let at = |milliseconds| start + Duration::from_millis(milliseconds);
    let polls_after_loss = |from| {
        record_yield(at(from), at(from + 3));
        [from + 3, from + 103].map(|now| is_worthwhile(at(now)))
    };
    assert_eq!(polls_after_loss(0), [true, true]);
    assert_eq!(polls_after_loss(50), [true, true]);
    assert_eq!(polls_after_loss(55), [false, true]);
    assert_eq!(polls_after_loss(160), [false, true]);
    assert_eq!(polls_after_loss(400), [true, true]);
}
