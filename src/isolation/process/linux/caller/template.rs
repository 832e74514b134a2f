//! A running template, and the forks ordered from it ahead of time.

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
use super::keeper::{Chore, Keeper};
use super::tenure::Tenure;
use super::{children, lock, memory};
use crate::isolation::Permit;
use crate::isolation::process::ProcessError;
use crate::isolation::process::linux::failed_step;
use crate::isolation::wire::Caps;

/// Each worker holds its template, since dropping that ends every fork of it.
pub(super) struct Template {
    pid: Pid,
    stock: Arc<Stock>,
    /// Forks that have served a run and may serve another, oldest first.
    veterans: Mutex<VecDeque<Tenure>>,
    keeper: Keeper,
    idle_size: OnceLock<Option<u64>>,
    /// How many single runs are under way.
    running: AtomicUsize,
    cores: usize,
}

struct Stock {
    control: UnixStream,
    caps: Caps,
    wanted: usize,
    /// Whether runs have had every core since the last order.
    is_crowded: AtomicBool,
    /// Oldest first. They may not have been forked yet.
    spares: Mutex<VecDeque<Fork>>,
}

impl Template {
    pub fn spawn(
        command: Command,
        control: UnixStream,
        caps: Caps,
        spares: usize,
    ) -> Result<Self, ProcessError> {
        let stock = Arc::new(Stock {
            control,
            caps,
            wanted: spares,
            is_crowded: AtomicBool::new(false),
            spares: Mutex::default(),
        });
        let keepers_stock = Arc::clone(&stock);
        let (keeper, pid) = Keeper::spawn(command, move || keepers_stock.fill())?;
        Ok(Self {
            pid,
            stock,
            veterans: Mutex::default(),
            keeper,
            idle_size: OnceLock::new(),
            running: AtomicUsize::new(0),
            cores: thread::available_parallelism().map_or(1, usize::from),
        })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// The resident size of a fork that has run no snippet, such as this one.
    pub fn idle_size(&self, fork: Pid) -> Option<u64> {
        let measure = || memory::resident_size(fork).or_else(|| memory::resident_size(self.pid));
        *self.idle_size.get_or_init(measure)
    }

    pub fn control(&self) -> &UnixStream {
        &self.stock.control
    }

    pub fn is_alive(&self) -> bool {
        // It has nothing to say after its hello, so any event is its end.
        let mut control = [PollFd::new(self.control(), PollFlags::IN)];
        poll(&mut control, Some(&Timespec::default())) != Ok(1)
    }

    pub fn spare(&self) -> Option<Fork> {
        lock(&self.stock.spares).pop_front()
    }

    /// The oldest spare, or else a new order. `None` if the template takes no orders.
    pub fn take(&self) -> Result<Option<Fork>, ProcessError> {
        match self.spare().map_or_else(|| self.stock.order(), Ok) {
            Ok(fork) => Ok(Some(fork)),
            Err(error) => match error.kind() {
                ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::WouldBlock => {
                    Ok(None)
                }
                _ => Err(ProcessError::Start {
                    reason: failed_step("order a fork (socketpair, pipe, sendmsg)", error),
                }),
            },
        }
    }

    /// Returns a fork that has run nothing.
    pub fn put_back(&self, fork: Fork) {
        lock(&self.stock.spares).push_front(fork);
    }

    /// A fork that has served a run, and may still be undoing it.
    pub fn veteran(&self) -> Option<Tenure> {
        lock(&self.veterans).pop_front()
    }

    pub fn keep(&self, veteran: Tenure) {
        lock(&self.veterans).push_back(veteran);
    }

    pub fn begin_run(&self) {
        if self.running.fetch_add(1, Ordering::Relaxed) + 1 >= self.cores {
            self.stock.is_crowded.store(true, Ordering::Relaxed);
        }
    }

    /// Whether each run has a core for its worker, and another for its caller.
    pub fn has_cores_to_poll(&self) -> bool {
        2 * self.running.load(Ordering::Relaxed) <= self.cores
    }

    pub fn end_run(&self) {
        self.running.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn restock(&self) {
        self.keeper.assign(Chore::Restock);
    }

    pub fn retire(&self, fork: Fork, permit: Option<Permit>) {
        self.keeper.assign(Chore::Retire(fork, permit));
    }

    /// Ends the template and its spares. The forks that are in use go on.
    pub fn condemn(&self) {
        let _ = self.control().shutdown(Shutdown::Both);
        children::kill(self.pid);
        for mut spare in lock(&self.stock.spares).drain(..) {
            spare.await_hello(std::time::Duration::ZERO);
            self.retire(spare, None);
        }
        while let Some(veteran) = self.veteran() {
            self.retire(veteran.fork, None);
        }
    }
}

impl Stock {
    fn fill(&self) {
        // A failure shows again, to a caller who can report it, when the spares run out.
        while lock(&self.spares).len() < self.wanted
            && let Ok(fork) = self.order()
        {
            lock(&self.spares).push_back(fork);
        }
    }

    fn order(&self) -> io::Result<Fork> {
        let (socket, their_socket) = UnixStream::pair()?;
        let (pipe, their_pipe) = io::pipe()?;
        let theirs = [their_socket.as_fd(), their_pipe.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(&theirs));
        let is_crowded = [self.is_crowded.swap(false, Ordering::Relaxed).into()];
        let byte = [IoSlice::new(&is_crowded)];
        retry_on_intr(|| sendmsg(&self.control, &byte, &mut rights, SendFlags::NOSIGNAL))?;
        Ok(Fork::new(socket, pipe, self.caps))
    }
}
