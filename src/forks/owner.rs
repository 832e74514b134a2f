//! Tells the process that created a value from its forked children.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::atfork;

/// Incremented in each forked child. Unlike a process id, it costs no system call to read and is
/// never reused.
static GENERATION: AtomicUsize = AtomicUsize::new(0);
static HAS_HOOK: AtomicBool = AtomicBool::new(false);

extern "C" fn next_generation() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

#[derive(Clone, Copy, Debug)]
pub struct OwnerProcess(usize);

impl OwnerProcess {
    pub fn this_process() -> Self {
        atfork::register_once(&HAS_HOOK, None, None, Some(next_generation));
        Self(GENERATION.load(Ordering::Relaxed))
    }

    pub fn is_this_process(self) -> bool {
        self.0 == GENERATION.load(Ordering::Relaxed)
    }
}
