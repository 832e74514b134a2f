//! Lets the caller stop a run before it kills the fork, so that the run can name its line.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use crate::interpreter::Interrupter;
use crate::isolation::process::linux::STOP_SIGNAL;

static INTERRUPTER: OnceLock<Interrupter> = OnceLock::new();
static HAS_COME: AtomicBool = AtomicBool::new(false);

/// Call it on the template's engine thread: a fork may set no handler.
pub(super) fn listen(interrupter: Interrupter) {
    INTERRUPTER.get_or_init(|| interrupter);
    // SAFETY: all zeros is an action with no flags, so a blocked `read` returns, and an empty set.
    // The handler only stores to atomics. A failure costs no more than the line.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
        libc::sigaction(STOP_SIGNAL.as_raw(), &action, ptr::null_mut());
        libc::sigaddset(&mut action.sa_mask, STOP_SIGNAL.as_raw());
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &action.sa_mask, ptr::null_mut());
    }
}

pub(super) fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}

extern "C" fn on_signal(_: libc::c_int) {
    HAS_COME.store(true, Ordering::Relaxed);
    if let Some(interrupter) = INTERRUPTER.get() {
        interrupter.stop_from_signal();
    }
}
