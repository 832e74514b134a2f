//! Registers functions that the C library calls around each `fork`.

#![allow(unsafe_code)]
#![cfg_attr(not(unix), allow(unused))]

use std::sync::atomic::{AtomicBool, Ordering};

type Hook = Option<unsafe extern "C" fn()>;

/// `is_done` is not a `Once`, which a child forked during this call would wait for forever.
pub fn register_once(is_done: &AtomicBool, before: Hook, in_parent: Hook, in_child: Hook) {
    #[cfg(unix)]
    if !is_done.load(Ordering::Relaxed) && !is_done.swap(true, Ordering::Relaxed) {
        // SAFETY: each hook is a safe function that does not unwind, and those for the child only
        // change atomics.
        unsafe { libc::pthread_atfork(before, in_parent, in_child) };
    }
}
