//! Decides whether a thread should poll for an answer before it sleeps.
//!
//! A thread that polls gives way between looks. Where every core is busy that loses it a whole time
//! slice, while a sleeping thread would be woken at once.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Giving way for this long means that some other program had the core.
const LOST_SLICE: Duration = Duration::from_micros(700);
/// One loss is chance. Another this soon after is a crowd.
const SOON: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(100);

thread_local! {
    static CROWD: Cell<Crowd> = const { Cell::new(Crowd { polls_from: None }) };
}

pub fn pays(now: Instant) -> bool {
    CROWD.get().allows_polling(now)
}

/// Lets other threads run between two looks, and gives the time after that.
pub fn give_way(since: Instant) -> Instant {
    std::thread::yield_now();
    let now = Instant::now();
    CROWD.set(CROWD.get().after_giving_way(since, now));
    now
}

#[derive(Clone, Copy)]
struct Crowd {
    /// The end of the last loss, or of the pause that it brought.
    polls_from: Option<Instant>,
}

impl Crowd {
    fn allows_polling(self, now: Instant) -> bool {
        self.polls_from.is_none_or(|from| from <= now)
    }

    fn after_giving_way(self, start: Instant, end: Instant) -> Self {
        if end - start < LOST_SLICE {
            return self;
        }
        let is_again = self.polls_from.is_some_and(|from| start < from + SOON);
        Self {
            polls_from: Some(if is_again { end + PAUSE } else { end }),
        }
    }
}

#[test]
fn polling_pauses_while_time_slices_keep_being_lost() {
    let start = Instant::now();
    let at = |milliseconds| start + Duration::from_millis(milliseconds);
    let mut crowd = Crowd { polls_from: None };
    let mut polls_after_loss = |from| {
        crowd = crowd.after_giving_way(at(from), at(from + 3));
        [from + 3, from + 103].map(|now| crowd.allows_polling(at(now)))
    };
    assert_eq!(polls_after_loss(0), [true, true]);
    assert_eq!(polls_after_loss(50), [true, true]);
    assert_eq!(polls_after_loss(55), [false, true]);
    assert_eq!(polls_after_loss(160), [false, true]);
    assert_eq!(polls_after_loss(400), [true, true]);
}
