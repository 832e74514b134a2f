//! Holds a fork to `max_memory` by the kernel's figures, which its own count cannot bend.
//!
//! The count leaves out what the allocator keeps: freed blocks, and pages that a few live blocks
//! hold on to. The resident size does not.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};
use std::{fs, ptr};

use rustix::param::page_size;
use rustix::process::Pid;

use crate::isolation::process::linux::LEAST_MEMORY;

/// How long a fork goes unmeasured: as a rule, and once it has used half of its room.
const INTERVAL: Duration = Duration::from_millis(5);
const SHORT_INTERVAL: Duration = Duration::from_millis(1);

/// What a fork may grow by. Its count may pass the limit for the length of a native call.
fn room(max_memory: u64) -> u64 {
    2 * max_memory + (8 << 20)
}

pub(super) struct MemoryGuard {
    pid: Pid,
    /// `None` where `/proc` hides the fork, which leaves only the cap on its address space.
    idle_size: Option<u64>,
    /// The sandbox's, by which the fork has capped its address space.
    max_memory: u64,
    /// How much of that the current run is not to have.
    held_back: u64,
    /// The resident size at which the current run ends.
    ceiling: u64,
    /// The resident size at the last look.
    size: u64,
    /// It runs on from one run to the next, however short they are.
    pub next_look: Instant,
}

impl MemoryGuard {
    pub fn new(pid: Pid, idle_size: Option<u64>, max_memory: u64) -> Self {
        Self {
            pid,
            idle_size,
            max_memory,
            held_back: 0,
            ceiling: u64::MAX,
            size: 0,
            next_look: Instant::now() + INTERVAL,
        }
    }

    pub fn begin_run(&mut self, max_memory: u64) {
        // A worker program with another allocator has no count, and only this cap stops it.
        let held_back = self.max_memory.saturating_sub(max_memory.max(LEAST_MEMORY));
        if std::mem::replace(&mut self.held_back, held_back) != held_back {
            self.lower_address_space();
        }
        self.ceiling = self
            .idle_size
            .map_or(u64::MAX, |idle| idle + room(self.max_memory));
        // What earlier runs have freed may still be resident.
        if max_memory < self.max_memory
            && let Some(size) = resident_size(self.pid)
        {
            self.ceiling = self.ceiling.min(size + room(max_memory));
        }
    }

    pub fn is_breached(&mut self) -> bool {
        let now = Instant::now();
        if now < self.next_look {
            return false;
        }
        let size = resident_size(self.pid).unwrap_or(0);
        let is_near = size + room(self.max_memory - self.held_back) / 2 > self.ceiling;
        self.next_look = now + if is_near { SHORT_INTERVAL } else { INTERVAL };
        self.size = size;
        size > self.ceiling
    }

    /// Whether it holds so much that the next run would have too little room.
    pub fn is_bloated(&self) -> bool {
        let is_over = |idle| self.size > idle + self.max_memory / 4 + LEAST_MEMORY;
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
                limit.rlim_cur = limit.rlim_max.saturating_sub(self.held_back);
                libc::prlimit(pid, libc::RLIMIT_AS, &limit, ptr::null_mut());
            }
        }
    }
}

/// A process's resident bytes, but for those of files, such as the program's code.
pub(super) fn resident_size(pid: Pid) -> Option<u64> {
    let statm = fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_pid())).ok()?;
    let mut pages = statm
        .split(' ')
        .skip(1)
        .map(|pages| pages.parse::<u64>().ok());
    let (resident, of_files) = (pages.next()??, pages.next()??);
    // A process that has died has none.
    Some(resident.saturating_sub(of_files) * page_size() as u64).filter(|size| *size > 0)
}
