//! Confinement, in order: what the template gives up for all its forks, then what each fork does.

#[cfg(test)]
mod tests;

use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::{fs, io, mem};

use rustix::process::{
    DumpableBehavior, Resource, Rlimit, Signal, chdir, getppid, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit,
};
use rustix::thread::{set_name, set_no_new_privs};
use seccompiler::BpfProgram;

use super::syscalls::{self, Filters};
use super::{Order, memory};
use crate::isolation::process::linux::{NO_SECCOMP, Setup};

/// Where a fork writes its messages. Not stdout, which a stray `println!` would garble.
// SAFETY: `Confinement::apply_to_fork` opens it before anything else uses it, and nothing closes it.
pub(super) const PIPE: BorrowedFd = unsafe { BorrowedFd::borrow_raw(3) };

/// Call it while the process has one thread.
pub(super) fn prepare_template(caller_pid: u32) -> io::Result<()> {
    die_with(
        caller_pid,
        "a wrapper around the worker program must `exec` it",
    )?;
    close_inherited_descriptors()?;
    erase_environment();
    chdir("/")?;
    // If the machine runs out of memory, the kernel should choose us before the caller.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    set_name(c"snipbox-templ")?;
    // A core limit alone does not stop a dump to a pipe. This also keeps debuggers out.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    for resource in [Resource::Core, Resource::Fsize, Resource::Memlock] {
        limit(resource, 0)?;
    }
    Ok(set_no_new_privs(true)?)
}

/// What each fork applies to itself, worked out once.
pub(super) struct Confinement {
    caller_pid: u32,
    address_space: u64,
    filters: Option<Filters>,
}

impl Confinement {
    pub fn new(setup: &Setup) -> Result<Self, String> {
        let filters = setup.seccomp.then(syscalls::filters).transpose();
        Ok(Self {
            caller_pid: setup.caller_pid,
            filters: filters.map_err(|error| format!("{NO_SECCOMP}{error}"))?,
            address_space: memory::address_space_limit(setup.limits.max_memory)
                .map_err(|error| format!("cannot measure its memory in /proc: {error}"))?,
        })
    }

    /// The template's last step before it forks.
    pub fn apply_to_template(&self) -> Result<(), String> {
        install(self.filters.as_ref().map(|filters| &filters.template))
    }

    pub fn apply_to_fork(&self, order: Order) -> Result<(), String> {
        self.restrict(order).map_err(|error| error.to_string())?;
        install(self.filters.as_ref().map(|filters| &filters.fork))
    }

    fn restrict(&self, Order { socket, pipe }: Order) -> io::Result<()> {
        // This replaces the control socket, so that a fork cannot take the next fork's order.
        copy_descriptor(&socket, libc::STDIN_FILENO)?;
        copy_descriptor(&socket, libc::STDERR_FILENO)?;
        drop(socket);
        if pipe.as_raw_fd() == PIPE.as_raw_fd() {
            mem::forget(pipe);
        } else {
            copy_descriptor(&pipe, PIPE.as_raw_fd())?;
            drop(pipe);
        }
        let cause = "this kernel ignores CLONE_PARENT, as older versions of gVisor do; upgrade it, \
                     or use another isolation level";
        die_with(self.caller_pid, cause)?;
        set_name(c"snipbox-worker")?;
        limit(Resource::As, self.address_space)?;
        // Stdin is that one. With none, it could not poll.
        limit(Resource::Nofile, 1)?;
        limit(Resource::Nproc, 0)
    }
}

fn die_with(caller_pid: u32, likely_cause: &str) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // Checked afterwards, in case the caller died just before.
    if getppid().is_some_and(|parent| parent.as_raw_pid().cast_unsigned() == caller_pid) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it is not a child of the caller; {likely_cause}"
    )))
}

fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let (current, maximum) = (Some(most), Some(most));
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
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
    let listing = fs::read_dir("/proc/self/fd")
        .map_err(|error| io::Error::other(format!("cannot read /proc: {error}")))?;
    let open: Vec<RawFd> = listing
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: `main` has only just begun and will never go on, so nothing will use these.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Overwrites the variables too, since a fork could read them where they lie.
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
