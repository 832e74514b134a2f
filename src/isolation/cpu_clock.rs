//! The processor time of a thread or a process.

#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod platform {
    use std::time::Duration;

    use rustix::process::Pid;

    #[derive(Clone, Copy, Debug)]
    pub struct CpuClock(libc::clockid_t);

    impl CpuClock {
        pub fn of_this_thread() -> Option<Self> {
            let mut id = 0;
            // SAFETY: the thread is alive, and the pointer is to `id`.
            let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut id) };
            (error == 0).then_some(Self(id))
        }

        /// For a fork, where the C library still has its template's thread id. The clock of its
        /// process would do, but under `RLIMIT_CPU` that moves only at the kernel's ticks.
        pub fn of_whichever_thread_reads_it() -> Self {
            Self(libc::CLOCK_THREAD_CPUTIME_ID)
        }

        pub fn of_process(pid: Pid) -> Option<Self> {
            let mut id = 0;
            // SAFETY: the pointer is to `id`.
            let error = unsafe { libc::clock_getcpuclockid(pid.as_raw_pid(), &mut id) };
            (error == 0).then_some(Self(id))
        }

        /// `None` once the thread or process has ended.
        pub fn read(self) -> Option<Duration> {
            let mut time = libc::timespec::default();
            // SAFETY: the pointer is to `time`.
            let error = unsafe { libc::clock_gettime(self.0, &mut time) };
            (error == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::time::{Duration, Instant};

    /// Approximated by wall-clock time, which is never less than one thread's processor time.
    #[derive(Clone, Copy, Debug)]
    pub struct CpuClock(Instant);

    impl CpuClock {
        pub fn of_this_thread() -> Option<Self> {
            Some(Self(Instant::now()))
        }

        pub fn read(self) -> Option<Duration> {
            Some(self.0.elapsed())
        }
    }
}

use std::time::Duration;

pub(super) use platform::CpuClock;

/// The processor time since a run began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stopwatch {
    clock: CpuClock,
    started: Duration,
}

impl Stopwatch {
    pub fn start(clock: CpuClock) -> Option<Self> {
        let started = clock.read()?;
        Some(Self { clock, started })
    }

    pub fn read(self) -> Option<Duration> {
        Some(self.clock.read()?.saturating_sub(self.started))
    }
}
