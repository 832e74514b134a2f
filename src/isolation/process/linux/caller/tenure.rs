//! A fork from its first run to its last, with the kernel's limits on it.

use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

use super::fork::Fork;
use super::memory::MemoryGuard;
use crate::isolation::cpu_clock::CpuClock;

pub(super) struct Tenure {
    pub fork: Fork,
    pub memory: Option<MemoryGuard>,
    pub clock: Option<CpuClock>,
    /// How many runs may follow the current one, each after a reset.
    pub runs_left: u32,
    /// Before this, the fork cannot reach its cap on processor time.
    is_uncapped_until: Instant,
}

impl Tenure {
    pub fn new(fork: Fork, memory: Option<MemoryGuard>, runs_left: u32) -> Self {
        Self {
            clock: fork.pid().and_then(CpuClock::of_process),
            fork,
            memory,
            runs_left,
            is_uncapped_until: Instant::now(),
        }
    }

    /// A second line of defence, for when the caller is suspended and cannot keep the deadline.
    pub fn cap_processor_time(&mut self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        let (Some(pid), true) = (self.fork.pid(), deadline >= self.is_uncapped_until) else {
            return;
        };
        // The cap is in whole seconds, so this much of its margin is sure.
        self.is_uncapped_until = deadline + Duration::from_secs(1);
        let used = self.clock.and_then(CpuClock::read).unwrap_or_default();
        let seconds = (used + timeout).as_secs() + 2;
        let inherited = getrlimit(Resource::Cpu).maximum.unwrap_or(u64::MAX);
        // A maximum can never be raised again.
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
        self.runs_left > 0 && !self.memory.as_ref().is_some_and(MemoryGuard::is_bloated)
    }
}
