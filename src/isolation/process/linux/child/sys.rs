//! Forking and exiting without the handlers that the embedding program has registered.

#![allow(unsafe_code)]

use std::io;

use rustix::process::getppid;

pub(super) enum Side {
    Template,
    Fork,
}

/// Forks, with the caller as the new process's parent.
pub(super) fn fork_sibling() -> io::Result<Side> {
    let flags = libc::c_long::from(libc::CLONE_PARENT | libc::SIGCHLD);
    // SAFETY: with no stack and no sharing flags this is `fork` without libc's fork handlers. Those
    // repair locks that other threads hold, and the only other thread is asleep and holds none.
    match unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(Side::Fork),
        _ => Ok(Side::Template),
    }
}

pub(super) fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

pub(super) fn is_child_of(caller_pid: u32) -> bool {
    getppid().is_some_and(|parent| parent.as_raw_pid().cast_unsigned() == caller_pid)
}
