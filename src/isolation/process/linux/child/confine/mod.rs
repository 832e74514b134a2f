//! Confinement, in order: what the template gives up for all its forks, then what each fork does.

#![allow(unsafe_code)]

#[cfg(test)]
mod tests;
mod watchdog;

use std::ffi::CStr;
use std::fmt::Display;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::{fs, io, mem};

use rustix::process::{
    DumpableBehavior, Resource, Rlimit, Signal, chdir, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit,
};
use rustix::thread::{set_name, set_no_new_privs};
use seccompiler::BpfProgram;

use super::link::report_failure;
use super::memory;
use super::sys::is_child_of;
use super::syscalls::{self, Filters};
use crate::isolation::process::linux::protocol::{NO_SECCOMP, Setup, failed_step};

/// Where a fork writes its messages. Not stdout, which a stray `println!` would garble.
// SAFETY: `Confinement::apply_to_fork` opens it before anything else uses it, and nothing closes it.
pub(super) const PIPE: BorrowedFd = unsafe { BorrowedFd::borrow_raw(3) };

/// What kills a template and its forks once their caller has died.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParentDeath {
    Signal,
    Watchdog,
}

/// Call it while the process has one thread.
pub(super) fn prepare_template(caller_pid: u32) -> Result<ParentDeath, String> {
    let parent_death = match set_parent_process_death_signal(Some(Signal::KILL)) {
        Ok(()) => ParentDeath::Signal,
        Err(_) => ParentDeath::Watchdog,
    };
    let cause = "a wrapper around the worker program must `exec` it";
    require_child_of(caller_pid, cause)?;
    step("read /proc/self/fd", close_inherited_descriptors())?;
    erase_environment();
    step("leave the working directory (chdir)", chdir("/"))?;
    if parent_death == ParentDeath::Watchdog {
        let what = "start a watchdog in place of prctl PR_SET_PDEATHSIG (clone)";
        step(what, watchdog::start(caller_pid))?;
    }
    // If the machine runs out of memory, the kernel should choose us before the caller.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // The name is only for `ps`.
    let _ = set_name(c"snipbox-templ");
    // A core limit alone does not stop a dump to a pipe. This also keeps debuggers out.
    let undumpable = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    step("forbid dumps (prctl PR_SET_DUMPABLE)", undumpable)?;
    limit(Resource::Core, "RLIMIT_CORE", 0)?;
    limit(Resource::Fsize, "RLIMIT_FSIZE", 0)?;
    limit(Resource::Memlock, "RLIMIT_MEMLOCK", 0)?;
    let what = "give up privileges (prctl PR_SET_NO_NEW_PRIVS)";
    step(what, set_no_new_privs(true))?;
    Ok(parent_death)
}

/// What each fork applies to itself, worked out once.
pub(super) struct Confinement {
    caller_pid: u32,
    parent_death: ParentDeath,
    address_space: u64,
    filters: Option<Filters>,
}

impl Confinement {
    pub fn new(setup: &Setup, parent_death: ParentDeath) -> Result<Self, String> {
        let filters = setup.seccomp.then(syscalls::filters).transpose();
        let address_space = memory::address_space_limit(setup.limits.max_memory);
        Ok(Self {
            caller_pid: setup.caller_pid,
            parent_death,
            filters: filters.map_err(|error| format!("{NO_SECCOMP}{error}"))?,
            address_space: step("measure its memory (/proc/self/statm)", address_space)?,
        })
    }

    /// The template's last step before it forks.
    pub fn apply_to_template(&self) -> Result<(), String> {
        install(self.filters.as_ref().map(|filters| &filters.template))
    }

    /// Returns whether the fork is confined. If it is not, the caller has been told why.
    pub fn apply_to_fork(&self, socket: OwnedFd, pipe: OwnedFd) -> bool {
        if let Err(error) = place_descriptors(socket, &pipe) {
            report_failure(&pipe, &failed_step("place its descriptors (dup3)", error));
            return false;
        }
        match pipe.as_raw_fd() == PIPE.as_raw_fd() {
            true => mem::forget(pipe),
            false => drop(pipe),
        }
        let report = |reason: &String| report_failure(PIPE, reason);
        self.restrict().inspect_err(report).is_ok()
    }

    fn restrict(&self) -> Result<(), String> {
        if self.parent_death == ParentDeath::Signal {
            let asked = set_parent_process_death_signal(Some(Signal::KILL));
            step("ask to die with its caller (prctl PR_SET_PDEATHSIG)", asked)?;
        }
        let cause = "this kernel ignores CLONE_PARENT, as older versions of gVisor do; upgrade it, \
                     or use another isolation level";
        require_child_of(self.caller_pid, cause)?;
        let _ = set_name(c"snipbox-worker");
        limit(Resource::As, "RLIMIT_AS", self.address_space)?;
        // `ppoll` fails if it is given more descriptors than this limit, and a fork polls stdin.
        limit(Resource::Nofile, "RLIMIT_NOFILE", 1)?;
        limit(Resource::Nproc, "RLIMIT_NPROC", 0)?;
        install(self.filters.as_ref().map(|filters| &filters.fork))
    }
}

fn step<T>(what: impl Display, result: Result<T, impl Into<io::Error>>) -> Result<T, String> {
    result.map_err(|error| failed_step(what, error.into()))
}

/// Call it after asking to die with the caller, in case the caller died just before.
fn require_child_of(caller_pid: u32, likely_cause: &str) -> Result<(), String> {
    match is_child_of(caller_pid) {
        true => Ok(()),
        false => Err(format!("it is not a child of the caller; {likely_cause}")),
    }
}

fn limit(resource: Resource, name: &str, most: u64) -> Result<(), String> {
    let (current, maximum) = (Some(most), Some(most));
    let lowered = setrlimit(resource, Rlimit { current, maximum });
    step(format_args!("lower a limit (setrlimit {name})"), lowered)
}

fn place_descriptors(socket: OwnedFd, pipe: &OwnedFd) -> io::Result<()> {
    // This replaces the control socket, so that a fork cannot take the next fork's request.
    copy_descriptor(&socket, libc::STDIN_FILENO)?;
    copy_descriptor(&socket, libc::STDERR_FILENO)?;
    drop(socket);
    match pipe.as_raw_fd() == PIPE.as_raw_fd() {
        true => Ok(()),
        false => copy_descriptor(pipe, PIPE.as_raw_fd()),
    }
}

fn copy_descriptor(from: &OwnedFd, to: RawFd) -> io::Result<()> {
    // SAFETY: nothing owns `to`: it is a standard stream, or one that the template has closed.
    match unsafe { libc::dup3(from.as_raw_fd(), to, 0) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn install(filter: Option<&BpfProgram>) -> Result<(), String> {
    match filter.map(|filter| seccompiler::apply_filter(filter)) {
        None | Some(Ok(())) => Ok(()),
        Some(Err(seccompiler::Error::Seccomp(cause))) => Err(format!("{NO_SECCOMP}{cause}")),
        Some(Err(other)) => Err(format!("{NO_SECCOMP}{other}")),
    }
}

/// Closes what the caller, or whoever started it, had open without close-on-exec.
fn close_inherited_descriptors() -> io::Result<()> {
    let listing = fs::read_dir("/proc/self/fd")?;
    let open: Vec<RawFd> = listing
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: `main` has only just begun and will never go on, so nothing will use these.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Also zeroes the variables' bytes, which a compromised fork could otherwise read from memory.
fn erase_environment() {
    unsafe extern "C" {
        static mut environ: *mut *mut libc::c_char;
    }
    // SAFETY: no other thread runs, and `environ` is a null-terminated array of C strings, which
    // the kernel or `setenv` put in writable memory.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            (*entry).write_bytes(0, CStr::from_ptr(*entry).count_bytes());
            entry = entry.add(1);
        }
        libc::clearenv();
    }
}
