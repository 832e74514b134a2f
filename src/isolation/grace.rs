//! How long an interrupted worker has to end its run, before it is stopped by force.
//!
//! That is counted in the worker's own processor time, so a busy machine does not cost a session
//! its variables.

use std::time::{Duration, Instant};

use super::cpu_clock::{CpuClock, Stopwatch};
use crate::request::Lifetime;

/// For a native call to return. A session has more to lose, and so waits longer.
const TO_NOTICE: Duration = Duration::from_millis(100);
const TO_NOTICE_IN_SESSION: Duration = Duration::from_millis(500);

/// Once the snippet's own code has stopped: to finish an import, tidy up and send its files.
const TO_UNWIND: Duration = Duration::from_millis(1500);

/// In wall-clock time, for a worker that does not get to run at all.
const LONGEST: Duration = Duration::from_secs(5);

pub(crate) struct Grace {
    began: Instant,
    stopwatch: Option<Stopwatch>,
    to_notice: Duration,
}

impl Grace {
    /// Without a `clock`, the worker must bound its processor time by itself.
    pub(super) fn begin(clock: Option<CpuClock>, lifetime: Lifetime) -> Self {
        Self {
            began: Instant::now(),
            stopwatch: clock.and_then(Stopwatch::start),
            to_notice: match lifetime {
                Lifetime::OneRun => TO_NOTICE,
                Lifetime::Session => TO_NOTICE_IN_SESSION,
            },
        }
    }

    pub fn is_over(&self, is_unwinding: bool) -> bool {
        let allowed = match is_unwinding {
            true => TO_UNWIND,
            false => self.to_notice,
        };
        let used = self.stopwatch.and_then(Stopwatch::read);
        used.is_some_and(|used| used > allowed) || self.began.elapsed() > LONGEST
    }
}
