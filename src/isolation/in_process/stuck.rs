//! Threads that were given up in a native call, and the cap on them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::engine_thread::EngineThread;
use crate::error::Error;

const MAX_STUCK: usize = 16;

static STUCK: AtomicUsize = AtomicUsize::new(0);

pub(super) fn require_room() -> Result<(), Error> {
    match STUCK.load(Ordering::Acquire) {
        count @ MAX_STUCK.. => Err(Error::TooManyStuckThreads { count }),
        _ => Ok(()),
    }
}

/// Counts a thread that will never run again.
pub(super) fn count_for_good() {
    STUCK.fetch_add(1, Ordering::AcqRel);
}

/// Leaves `thread` to its native call, and ends it if that ever returns.
pub(super) fn give_up(thread: EngineThread) {
    STUCK.fetch_add(1, Ordering::AcqRel);
    lower_priority(thread.id);
    let minder = std::thread::Builder::new().name("snipbox-minder".to_owned());
    // If no minder can start, the thread stays counted.
    let _ = minder.spawn(move || {
        // Each attempt makes every interpreter in the process look up, so they are rare.
        while !thread.stop_within(Duration::ZERO) {
            std::thread::sleep(Duration::from_millis(50));
        }
        STUCK.fetch_sub(1, Ordering::AcqRel);
    });
}

#[cfg(target_os = "linux")]
mod platform {
    pub type ThreadId = rustix::process::Pid;

    pub fn current_thread() -> ThreadId {
        rustix::thread::gettid()
    }

    /// Lets every other thread go first. It is only a courtesy, so a refusal is no error.
    pub fn lower_priority(thread: ThreadId) {
        const LOWEST: i32 = 19;
        let _ = rustix::process::setpriority_process(Some(thread), LOWEST);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub type ThreadId = std::thread::ThreadId;

    pub fn current_thread() -> ThreadId {
        std::thread::current().id()
    }

    pub fn lower_priority(_: ThreadId) {}
}

use platform::lower_priority;
pub(super) use platform::{ThreadId, current_thread};
