//! Measures the processor time and the memory of the runs on one thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cpu_clock::{CpuClock, Stopwatch};
use crate::allocator::PeakGauge;
use crate::request::Usage;

/// Any thread can read it, also during a run.
pub(super) struct UsageMeter {
    clock: Option<CpuClock>,
    peak: PeakGauge,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum State {
    Running(Option<Stopwatch>),
    /// What the thread does between runs, such as a reset, belongs to none of them.
    Idle(Usage),
}

impl UsageMeter {
    pub fn new(clock: Option<CpuClock>) -> Self {
        Self {
            clock,
            peak: PeakGauge::default(),
            state: Mutex::new(State::Idle(Usage::default())),
        }
    }

    /// Call it on the thread whose clock the meter has.
    pub fn measure<T>(&self, run: impl FnOnce() -> T) -> T {
        let result = self.peak.follow(|| {
            *self.state() = State::Running(self.clock.and_then(Stopwatch::start));
            run()
        });
        let usage = self.read();
        *self.state() = State::Idle(usage);
        result
    }

    /// Forgets the last run, before another is sent.
    pub fn clear(&self) {
        *self.state() = State::Idle(Usage::default());
    }

    /// The usage of the current run so far, or else of the last.
    pub fn read(&self) -> Usage {
        match *self.state() {
            State::Idle(usage) => usage,
            State::Running(stopwatch) => Usage {
                cpu_time: stopwatch.and_then(Stopwatch::read).unwrap_or_default(),
                peak_memory: self.peak.bytes(),
            },
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
