//! A fork that is in use, with the limits on its memory, processor time and number of runs.

use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

use super::fork::Fork;
use super::memory::MemoryGuard;
use crate::isolation::cpu_clock::CpuClock;

pub(super) struct LimitedFork {
    pub fork: Fork,
    pub memory: Option<MemoryGuard>,
    pub clock: Option<CpuClock>,
    /// How many runs may follow the current one, each after a reset.
    pub runs_left: u32,
    /// The fork cannot reach its `RLIMIT_CPU` before this time.
    cpu_limit_safe_until: Instant,
}

impl LimitedFork {
    pub fn new(fork: Fork, idle_size: Option<u64>, max_memory: u64, runs_left: u32) -> Self {
        let guard = |pid| MemoryGuard::new(pid, idle_size, max_memory);
        Self {
            clock: fork.pid().and_then(CpuClock::of_process),
            memory: fork.pid().map(guard),
            fork,
            runs_left,
            cpu_limit_safe_until: Instant::now(),
        }
    }

    /// Sets `RLIMIT_CPU` just past `timeout`, as a backstop for when the caller is suspended.
    pub fn cap_processor_time(&mut self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        let (Some(pid), true) = (self.fork.pid(), deadline >= self.cpu_limit_safe_until) else {
            return;
        };
        // The limit below is rounded down and has two seconds added, so at least one is spare.
        self.cpu_limit_safe_until = deadline + Duration::from_secs(1);
        let used = self.clock.and_then(CpuClock::read).unwrap_or_default();
        let seconds = (used + timeout).as_secs() + 2;
        let inherited = getrlimit(Resource::Cpu).maximum.unwrap_or(u64::MAX);
        // A hard limit can never be raised, so only the last run lowers it.
        let maximum = match self.runs_left {
            0 => inherited.min(seconds + 1),
            _ => inherited,
        };
        let limit = Rlimit {
            current: Some(seconds.min(maximum)),
            maximum: Some(maximum),
        };
        // It fails only if the fork has died.
        let _ = prlimit(Some(pid), Resource::Cpu, limit);
    }

    pub fn can_serve_again(&self) -> bool {
        self.runs_left > 0
            && !self
                .memory
                .as_ref()
                .is_some_and(MemoryGuard::has_grown_too_large)
    }
}
