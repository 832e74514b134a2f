//! Lets the caller stop a run without killing the fork.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::{mem, ptr};

use crate::interpreter::Interrupter;
use crate::isolation::process::linux::protocol::STOP_SIGNAL;

static INTERRUPTER: OnceLock<Interrupter> = OnceLock::new();

/// Call it on the template's engine thread: seccomp forbids a fork to set this handler.
pub(super) fn install_handler(interrupter: Interrupter) {
    INTERRUPTER.get_or_init(|| interrupter);
    // SAFETY: all zeros is an action with no flags and an empty set. The handler neither allocates
    // nor waits. After a failure, each stop kills the fork.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
        libc::sigaction(STOP_SIGNAL.as_raw(), &action, ptr::null_mut());
        libc::sigaddset(&mut action.sa_mask, STOP_SIGNAL.as_raw());
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &action.sa_mask, ptr::null_mut());
    }
}

extern "C" fn on_signal(_: libc::c_int) {
    if let Some(interrupter) = INTERRUPTER.get() {
        interrupter.stop_from_signal();
    }
}
