//! Kills a template and its forks once their caller has died, where `PR_SET_PDEATHSIG` is refused,
//! as on AWS Lambda.
//!
//! It is a process of its own, since forks outlive a template that dies, and a fork cannot be
//! trusted to end itself.

#![allow(unsafe_code)]

use std::time::Duration;
use std::{io, thread};

use rustix::process::{Signal, getpgrp, getpid, getppid, kill_process_group};
use rustix::thread::set_name;

use crate::isolation::process::linux::child::sys::{Side, exit, fork_sibling, is_child_of};

const INTERVAL: Duration = Duration::from_millis(100);

/// The caller kills and reaps it with the rest of the template's process group.
pub(super) fn start(caller_pid: u32) -> io::Result<()> {
    let template = getpid();
    if getpgrp() != template {
        return Err(io::Error::other(
            "the template does not lead its process group",
        ));
    } else if let Side::Template = fork_sibling()? {
        return Ok(());
    } else if getppid() == Some(template) {
        // The kernel ignores `CLONE_PARENT`, which the first fork will report.
        exit(0);
    }
    // SAFETY: nothing here uses the control socket again, and it must close with the template.
    unsafe { libc::close(libc::STDIN_FILENO) };
    let _ = set_name(c"snipbox-watch");
    while is_child_of(caller_pid) {
        thread::sleep(INTERVAL);
    }
    let _ = kill_process_group(template, Signal::KILL);
    exit(0)
}
