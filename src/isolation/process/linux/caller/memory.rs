//! Enforces `max_memory` from outside a fork, by the resident size that the kernel reports.
//!
//! The fork's own count omits what its allocator keeps: freed blocks, and pages that a few live
//! blocks pin. A compromised fork could also falsify that count.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};
use std::{fs, ptr};

use rustix::param::page_size;
use rustix::process::Pid;

use crate::isolation::process::linux::protocol::MIN_MEMORY;

/// The time between checks: normally, and once the fork has used half of its allowed growth.
const INTERVAL: Duration = Duration::from_millis(5);
const SHORT_INTERVAL: Duration = Duration::from_millis(1);

/// More than `max_memory`, since one native call may exceed the limit before it is checked.
fn allowed_growth(max_memory: u64) -> u64 {
    2 * max_memory + (8 << 20)
}

pub(super) struct MemoryGuard {
    pid: Pid,
    /// `None` where `/proc` hides the fork, which leaves only the cap on its address space.
    idle_size: Option<u64>,
    /// The sandbox's limit, from which the fork has set its `RLIMIT_AS`.
    max_memory: u64,
    /// How far the current run's limit is below `max_memory`.
    reduction: u64,
    /// The resident size at which the current run ends.
    ceiling: u64,
    /// The resident size at the last check.
    size: u64,
    /// The largest of those in the current run.
    peak: u64,
    /// Not reset between runs, so that a series of short runs is checked too.
    pub next_check: Instant,
}

impl MemoryGuard {
    pub fn new(pid: Pid, idle_size: Option<u64>, max_memory: u64) -> Self {
        Self {
            pid,
            idle_size,
            max_memory,
            reduction: 0,
            ceiling: u64::MAX,
            size: 0,
            peak: 0,
            next_check: Instant::now() + INTERVAL,
        }
    }

    pub fn begin_run(&mut self, max_memory: u64) {
        // A worker program with another allocator counts nothing, so only `RLIMIT_AS` stops it.
        let reduction = self.max_memory.saturating_sub(max_memory.max(MIN_MEMORY));
        if std::mem::replace(&mut self.reduction, reduction) != reduction {
            self.lower_address_space();
        }
        self.peak = 0;
        let growth = allowed_growth(self.max_memory);
        self.ceiling = self.idle_size.map_or(u64::MAX, |idle| idle + growth);
        // What earlier runs have freed may still be resident.
        if max_memory < self.max_memory
            && let Some(size) = resident_size(self.pid)
        {
            self.ceiling = self.ceiling.min(size + allowed_growth(max_memory));
        }
    }

    pub fn is_exceeded(&mut self) -> bool {
        let now = Instant::now();
        if now < self.next_check {
            return false;
        }
        let size = resident_size(self.pid).unwrap_or(0);
        let is_near = size + allowed_growth(self.max_memory - self.reduction) / 2 > self.ceiling;
        self.next_check = now + if is_near { SHORT_INTERVAL } else { INTERVAL };
        (self.size, self.peak) = (size, self.peak.max(size));
        size > self.ceiling
    }

    /// The most by which the current run was seen to exceed an idle fork's size.
    pub fn peak_growth(&mut self) -> u64 {
        self.peak = self.peak.max(resident_size(self.pid).unwrap_or(0));
        self.peak.saturating_sub(self.idle_size.unwrap_or(0))
    }

    /// Whether the fork retains so much memory that its next run would have too little.
    pub fn has_grown_too_large(&self) -> bool {
        let is_over = |idle| self.size > idle + self.max_memory / 4 + MIN_MEMORY;
        self.idle_size.is_some_and(is_over)
    }

    fn lower_address_space(&self) {
        let pid = self.pid.as_raw_pid();
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: each pointer is null or to `limit`. Both calls fail only if the fork has died.
        unsafe {
            if libc::prlimit(pid, libc::RLIMIT_AS, ptr::null(), &mut limit) == 0 {
                limit.rlim_cur = limit.rlim_max.saturating_sub(self.reduction);
                libc::prlimit(pid, libc::RLIMIT_AS, &limit, ptr::null_mut());
            }
        }
    }
}

/// A process's resident bytes, excluding mapped files, such as the program's code.
pub(super) fn resident_size(pid: Pid) -> Option<u64> {
    let statm = fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_pid())).ok()?;
    let mut pages = statm.split(' ').skip(1).map(|it| it.parse::<u64>().ok());
    let (resident, of_files) = (pages.next()??, pages.next()??);
    // A process that has died has none.
    Some(resident.saturating_sub(of_files) * page_size() as u64).filter(|size| *size > 0)
}
