//! Functions that the C library calls around each `fork`.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

pub struct Hooks {
    pub before: Option<unsafe extern "C" fn()>,
    pub in_parent: Option<unsafe extern "C" fn()>,
    pub in_child: Option<unsafe extern "C" fn()>,
    /// Not a `Once`: a child forked during its initialisation would wait for it forever.
    pub are_installed: AtomicBool,
}

impl Hooks {
    pub fn install(&self) {
        let is_first = !self.are_installed.load(Ordering::Relaxed)
            && !self.are_installed.swap(true, Ordering::Relaxed);
        if is_first {
            // SAFETY: each hook is a safe function that does not unwind, and those for the child
            // only change atomics.
            #[cfg(unix)]
            unsafe {
                libc::pthread_atfork(self.before, self.in_parent, self.in_child);
            }
        }
    }
}
