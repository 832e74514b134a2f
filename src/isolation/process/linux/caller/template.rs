//! A running template, and its idle forks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::Pid;

use super::fork::Fork;
use super::limited_fork::LimitedFork;
use super::lock::lock;
use super::reaper::{Reaper, Task};
use super::{children, memory};
use crate::isolation::Permit;
use crate::isolation::process::ProcessError;
use crate::isolation::process::linux::protocol::failed_step;
use crate::isolation::wire::Caps;

/// Dropping it kills all its forks, so each worker holds a reference to it.
pub(super) struct Template {
    pid: Pid,
    spares: Arc<Spares>,
    /// Forks that have served a run and may serve another, oldest first.
    used: Mutex<VecDeque<LimitedFork>>,
    reaper: Reaper,
    idle_size: OnceLock<Option<u64>>,
    /// How many single runs are under way.
    running: AtomicUsize,
    cores: usize,
}

/// Forks that are requested ahead of time. The reaper thread refills them.
struct Spares {
    control: UnixStream,
    caps: Caps,
    wanted: usize,
    /// Whether runs have occupied every core at some time since the last request.
    cores_are_busy: AtomicBool,
    /// Oldest first. They may not have been forked yet.
    forks: Mutex<VecDeque<Fork>>,
}

impl Template {
    pub fn spawn(
        command: Command,
        control: UnixStream,
        caps: Caps,
        spare_count: usize,
    ) -> Result<Self, ProcessError> {
        let spares = Arc::new(Spares {
            control,
            caps,
            wanted: spare_count,
            cores_are_busy: AtomicBool::new(false),
            forks: Mutex::default(),
        });
        let for_reaper = Arc::clone(&spares);
        let (reaper, pid) = Reaper::spawn(command, move || for_reaper.fill())?;
        Ok(Self {
            pid,
            spares,
            used: Mutex::default(),
            reaper,
            idle_size: OnceLock::new(),
            running: AtomicUsize::new(0),
            cores: thread::available_parallelism().map_or(1, usize::from),
        })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// The resident size of a fork that has run no snippet. `fork` must be one.
    pub fn idle_size(&self, fork: Pid) -> Option<u64> {
        let measure = || memory::resident_size(fork).or_else(|| memory::resident_size(self.pid));
        *self.idle_size.get_or_init(measure)
    }

    pub fn control(&self) -> &UnixStream {
        &self.spares.control
    }

    pub fn is_alive(&self) -> bool {
        // A template sends nothing after its hello, so any event means that it has died.
        let mut control = [PollFd::new(self.control(), PollFlags::IN)];
        poll(&mut control, Some(&Timespec::default())) != Ok(1)
    }

    pub fn take_spare(&self) -> Option<Fork> {
        lock(&self.spares.forks).pop_front()
    }

    /// The oldest spare, or else a new fork. `None` if the template accepts no requests.
    pub fn take(&self) -> Result<Option<Fork>, ProcessError> {
        use ErrorKind::{BrokenPipe, ConnectionReset, WouldBlock};
        let request = || self.spares.request_fork();
        match self.take_spare().map_or_else(request, Ok) {
            Ok(fork) => Ok(Some(fork)),
            Err(it) if matches!(it.kind(), BrokenPipe | ConnectionReset | WouldBlock) => Ok(None),
            Err(error) => Err(ProcessError::Start {
                reason: failed_step("request a fork (socketpair, pipe, sendmsg)", error),
            }),
        }
    }

    /// Takes back a fork that has run no snippet.
    pub fn put_spare(&self, fork: Fork) {
        lock(&self.spares.forks).push_front(fork);
    }

    /// A fork that has served a run, and may still be resetting.
    pub fn take_used(&self) -> Option<LimitedFork> {
        lock(&self.used).pop_front()
    }

    pub fn put_used(&self, used: LimitedFork) {
        lock(&self.used).push_back(used);
    }

    pub fn begin_run(&self) {
        if self.running.fetch_add(1, Ordering::Relaxed) + 1 >= self.cores {
            self.spares.cores_are_busy.store(true, Ordering::Relaxed);
        }
    }

    /// Has the next spare skip its warm-up, which spends processor time to save waiting.
    pub fn expect_throughput(&self) {
        self.spares.cores_are_busy.store(true, Ordering::Relaxed);
    }

    /// Whether each run has a core for its worker, and another for its caller.
    pub fn has_cores_to_poll(&self) -> bool {
        2 * self.running.load(Ordering::Relaxed) <= self.cores
    }

    pub fn end_run(&self) {
        self.running.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn refill_spares(&self) {
        self.reaper.send(Task::RefillSpares);
    }

    pub fn discard(&self, fork: Fork, permit: Option<Permit>) {
        self.reaper.send(Task::Discard(fork, permit));
    }

    /// Kills the template and its idle forks. The forks that are in use go on.
    pub fn shut_down(&self) {
        let _ = self.control().shutdown(Shutdown::Both);
        children::kill(self.pid);
        for mut spare in lock(&self.spares.forks).drain(..) {
            spare.wait_for_hello(std::time::Duration::ZERO);
            self.discard(spare, None);
        }
        while let Some(used) = self.take_used() {
            self.discard(used.fork, None);
        }
    }
}

impl Spares {
    fn fill(&self) {
        // An error is ignored here. Once the spares run out, `take` meets it and reports it.
        while lock(&self.forks).len() < self.wanted
            && let Ok(fork) = self.request_fork()
        {
            lock(&self.forks).push_back(fork);
        }
    }

    fn request_fork(&self) -> io::Result<Fork> {
        let (socket, their_socket) = UnixStream::pair()?;
        let (pipe, their_pipe) = io::pipe()?;
        let theirs = [their_socket.as_fd(), their_pipe.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(&theirs));
        let cores_are_busy = [self.cores_are_busy.swap(false, Ordering::Relaxed).into()];
        let byte = [IoSlice::new(&cores_are_busy)];
        retry_on_intr(|| sendmsg(&self.control, &byte, &mut rights, SendFlags::NOSIGNAL))?;
        Ok(Fork::new(socket, pipe, self.caps))
    }
}
