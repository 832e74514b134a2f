//! Native code under a fork's confinement, as if a snippet had taken over the interpreter.
//!
//! Each probe also runs unconfined, to show that it is the confinement that stops it.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::*;
use crate::isolation::process::linux::child::sys::exit;

const WORKED: i32 = 0;
const REFUSED: i32 = 1;
const NOT_CONFINED: i32 = 2;

/// Whether `probe` works in a child process. It must not allocate: other tests' threads run.
fn works(confinement: Option<&Confinement>, probe: &dyn Fn() -> bool) -> bool {
    let (_ours, socket) = UnixStream::pair().unwrap();
    let (_reader, pipe) = io::pipe().unwrap();
    let (socket, pipe) = (socket.into(), pipe.into());
    // SAFETY: the child makes only system calls, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        if let Some(it) = confinement
            && (it.apply_to_template().is_err() || !it.apply_to_fork(socket, pipe))
        {
            exit(NOT_CONFINED);
        }
        exit(if probe() { WORKED } else { REFUSED });
    }
    assert!(child > 0);
    let ended = waitpid(Pid::from_raw(child), WaitOptions::empty());
    match ended.unwrap().unwrap().1.exit_status() {
        Some(WORKED) => true,
        Some(REFUSED) => false,
        other => panic!("the child ended with {other:?}"),
    }
}

fn confinement(address_space: u64) -> Confinement {
    let inherited = rustix::process::getrlimit(Resource::As).current;
    Confinement {
        caller_pid: std::process::id(),
        parent_death: ParentDeath::Signal,
        address_space: address_space.min(inherited.unwrap_or(u64::MAX)),
        filters: Some(syscalls::filters().unwrap()),
    }
}

/// `call` returns what a system call does. Only `EPERM` counts: that is the filter's answer, where
/// a resource limit would give another.
#[track_caller]
fn assert_filtered(call: impl Fn() -> i64) {
    assert!(works(None, &|| call() != -1), "fails even unconfined");
    let gets_past =
        || call() != -1 || io::Error::last_os_error().raw_os_error() != Some(libc::EPERM);
    assert!(!works(Some(&confinement(u64::MAX)), &gets_past));
}

fn map(size: usize, protection: i32, flags: i32) -> *mut libc::c_void {
    // SAFETY: a new anonymous mapping disturbs nothing.
    unsafe { libc::mmap(null_mut(), size, protection, flags | MAP_ANONYMOUS, -1, 0) }
}

#[test]
fn native_code_cannot_open_or_remove_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = CString::new(file.path().as_os_str().as_bytes()).unwrap();
    // SAFETY: `path` is a live C string.
    assert_filtered(|| unsafe { libc::open(path.as_ptr(), libc::O_RDONLY) }.into());
    // SAFETY: `path` is a live C string.
    assert_filtered(|| unsafe { libc::access(path.as_ptr(), libc::F_OK) }.into());
    // SAFETY: the name is a C string.
    assert_filtered(|| unsafe { libc::memfd_create(c"probe".as_ptr(), 0) }.into());
    // SAFETY: `path` is a live C string.
    let remove = || unsafe { libc::unlink(path.as_ptr()) } == 0;
    assert!(!works(Some(&confinement(u64::MAX)), &remove));
    assert!(file.path().exists());
}

#[test]
fn native_code_cannot_create_a_socket() {
    for family in [libc::AF_INET, libc::AF_UNIX] {
        // SAFETY: the call takes no pointer.
        assert_filtered(|| unsafe { libc::socket(family, libc::SOCK_STREAM, 0) }.into());
    }
}

#[test]
fn native_code_cannot_start_a_program_or_a_process() {
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), c":".as_ptr(), null()];
    // SAFETY: the path and the null-terminated arguments are live C strings.
    assert_filtered(|| unsafe { libc::execv(c"/bin/sh".as_ptr(), arguments.as_ptr()) }.into());
    // SAFETY: both processes only make system calls and exit.
    assert_filtered(|| unsafe {
        let pid = libc::fork();
        if pid > 0 {
            libc::waitpid(pid, null_mut(), 0);
        }
        pid.into()
    });
}

#[test]
fn native_code_cannot_signal_its_parent() {
    // SIGURG does nothing to this test when it does arrive.
    let parent = std::process::id().cast_signed();
    // SAFETY: the call takes no pointer.
    assert_filtered(|| unsafe { libc::kill(parent, libc::SIGURG) }.into());
    // SAFETY: the call takes no pointer.
    assert_filtered(|| unsafe { libc::syscall(libc::SYS_tgkill, parent, parent, libc::SIGURG) });
    // SAFETY: the call takes no pointer.
    assert_filtered(|| unsafe { libc::fcntl(0, libc::F_GETFD) }.into());
}

#[test]
fn native_code_cannot_undo_its_confinement() {
    // SAFETY: the call takes no pointer.
    assert_filtered(|| unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, 0_usize) }.into());
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is to `none`.
    assert_filtered(|| unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) }.into());
    // SAFETY: the call takes no pointer.
    assert_filtered(|| unsafe { libc::setsid() }.into());
}

#[test]
fn native_code_cannot_make_the_calls_that_only_forking_needs() {
    for call in syscalls::FORKING {
        // Arguments that no call accepts, so that it does nothing where it is allowed.
        let gets_through = || {
            // SAFETY: the kernel rejects these arguments, and writes to no memory.
            let result = unsafe { libc::syscall(call, -1_i64, -1_i64, 0_i64, 0_i64, 0_i64) };
            result != -1 || io::Error::last_os_error().raw_os_error() != Some(libc::EPERM)
        };
        assert!(works(None, &gets_through), "{call}");
        assert!(
            !works(Some(&confinement(u64::MAX)), &gets_through),
            "{call}"
        );
    }
}

#[test]
fn native_code_cannot_map_code_or_shared_memory() {
    assert_filtered(|| map(1, PROT_READ | PROT_EXEC, MAP_PRIVATE) as i64);
    assert_filtered(|| map(1, PROT_READ, MAP_SHARED) as i64);
    assert_filtered(|| {
        let page = map(1, PROT_READ, MAP_PRIVATE);
        // SAFETY: nothing else uses the page.
        unsafe { libc::mprotect(page, 1, PROT_READ | PROT_EXEC) }.into()
    });
}

#[test]
fn native_code_can_allocate_up_to_the_cap_and_talk_to_its_parent() {
    let allocate = || map(1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE) != MAP_FAILED;
    assert!(works(Some(&confinement(u64::MAX)), &allocate));
    assert!(!works(Some(&confinement(1 << 20)), &allocate));
    let talk = || rustix::io::write(PIPE, b"hello") == Ok(5);
    assert!(works(Some(&confinement(u64::MAX)), &talk));
}
