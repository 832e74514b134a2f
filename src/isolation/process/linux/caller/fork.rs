//! The caller's end of one fork. Every wait has a timeout.

use std::io::PipeReader;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::task::Waker;
use std::time::{Duration, Instant};

use rustix::event::epoll::EventFlags;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read};
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::Pid;

use super::children;
use super::readiness::{self, Interest};
use crate::config::Limit;
use crate::isolation::process::ProcessError;
use crate::isolation::process::linux::protocol::{NO_SECCOMP, STOP_SIGNAL};
use crate::isolation::wire::{Caps, Decoder, FromWorker, ToWorker, WireError};
use crate::isolation::{SHORT_WAIT, WorkerEvent, polling};
use crate::request::Ending;

/// What Rust's runtime writes to stderr before it aborts on a failed allocation.
const OUT_OF_MEMORY: &str = "memory allocation of ";

pub(super) struct Fork {
    /// Known from its hello, which it sends before it has seen a snippet.
    pid: Option<Pid>,
    /// Declared before the descriptors, since it must be dropped before they close.
    interests: Vec<Interest>,
    socket: UnixStream,
    pipe: PipeReader,
    decoder: Decoder,
    outbox: Vec<u8>,
    /// How much of `outbox` has been sent.
    sent: usize,
    /// Until this time, `receive` busy-polls instead of sleeping.
    polls_until: Option<Instant>,
}

/// The result of requesting a fork.
pub(super) enum Startup {
    Ready,
    /// It said hello, and has died since.
    DiedIdle,
    /// It, or the template, died before its hello.
    DiedStarting,
    Failed(ProcessError),
}

/// Why no more messages will come.
pub(super) enum ReceiveError {
    Died,
    Malformed(WireError),
}

impl Fork {
    pub fn new(socket: UnixStream, pipe: PipeReader, caps: Caps) -> Self {
        Self {
            pid: None,
            interests: Vec::new(),
            socket,
            pipe,
            decoder: Decoder::new(caps),
            outbox: Vec::new(),
            sent: 0,
            polls_until: None,
        }
    }

    pub fn wait_for_hello(&mut self, timeout: Duration) -> Option<Startup> {
        if self.pid.is_none() {
            match self.receive(Instant::now() + timeout).transpose()? {
                Ok(FromWorker::Hello(pid)) => {
                    let pid = pid.parse().ok().filter(|pid| *pid > 0);
                    self.pid = pid.and_then(Pid::from_raw);
                }
                Ok(FromWorker::Event(WorkerEvent::Ended(Ending::Crashed(reason)))) => {
                    return Some(Startup::Failed(match reason.strip_prefix(NO_SECCOMP) {
                        Some(reason) => ProcessError::NoSeccomp {
                            reason: reason.to_owned(),
                        },
                        None => ProcessError::Start { reason },
                    }));
                }
                _ => {}
            }
        }
        Some(match self.pid {
            None => Startup::DiedStarting,
            Some(_) if self.has_hung_up() => Startup::DiedIdle,
            Some(_) => Startup::Ready,
        })
    }

    /// Whether the reset succeeded, or `None` if it is still under way. The id in this hello is
    /// ignored: a fork that has run a snippet is not trusted.
    pub fn wait_for_reset(&mut self, timeout: Duration) -> Option<bool> {
        let message = self.receive(Instant::now() + timeout).transpose()?;
        Some(matches!(message, Ok(FromWorker::Hello(_))) && !self.has_hung_up())
    }

    fn has_hung_up(&self) -> bool {
        self.wait(Duration::ZERO).contains(PollFlags::HUP)
    }

    pub fn pid(&self) -> Option<Pid> {
        self.pid
    }

    pub fn unsent(&self) -> usize {
        self.outbox.len() - self.sent
    }

    pub fn set_caps(&mut self, caps: Caps) {
        self.decoder.set_caps(caps);
    }

    /// Wakes `waker` when there is something to read, or room to send.
    pub fn wake_when_ready(&mut self, waker: &Waker) {
        self.interests.clear();
        let watched = [
            (self.pipe.as_fd(), EventFlags::IN),
            (self.socket.as_fd(), EventFlags::OUT),
        ];
        let count = if self.outbox.is_empty() { 1 } else { 2 };
        for &(descriptor, flags) in &watched[..count] {
            // A failure only slows the run, since the caller also checks on a timer.
            self.interests
                .extend(readiness::watch(descriptor, flags, waker));
        }
    }

    /// Busy-polls for the next messages: a short run ends sooner than a sleeping thread wakes.
    pub fn poll_briefly(&mut self) {
        self.polls_until = Some(Instant::now() + SHORT_WAIT);
    }

    pub fn forget_waker(&mut self) {
        self.interests.clear();
    }

    /// Sends what fits now. [`receive`](Self::receive) sends the rest.
    pub fn send(&mut self, message: &ToWorker) {
        self.queue(message);
        self.flush();
    }

    /// Buffers a message until the next [`send`](Self::send).
    pub fn queue(&mut self, message: &ToWorker) {
        if self.outbox.is_empty() {
            self.outbox = message.encode();
        } else {
            self.outbox.drain(..std::mem::take(&mut self.sent));
            self.outbox.extend(message.encode());
        }
    }

    fn flush(&mut self) {
        let flags = SendFlags::NOSIGNAL | SendFlags::DONTWAIT;
        match send(&self.socket, &self.outbox[self.sent..], flags) {
            Ok(count) => self.sent += count,
            Err(Errno::AGAIN | Errno::INTR) => {}
            // It has died, as its pipe will show.
            Err(_) => self.sent = self.outbox.len(),
        }
        if self.sent == self.outbox.len() {
            (self.outbox, self.sent) = (Vec::new(), 0);
        }
    }

    /// The next message, or `None` if there is none by `until`.
    pub fn receive(&mut self, until: Instant) -> Result<Option<FromWorker>, ReceiveError> {
        let mut has_waited = false;
        loop {
            if let Some(message) = self
                .decoder
                .next_from_worker()
                .map_err(ReceiveError::Malformed)?
            {
                return Ok(Some(message));
            }
            let timeout = until.saturating_duration_since(Instant::now());
            if has_waited && timeout.is_zero() {
                return Ok(None);
            }
            has_waited = true;
            let now = Instant::now();
            self.polls_until
                .take_if(|end| *end <= now || !polling::is_worthwhile(now));
            let polls = self.polls_until.is_some();
            let ready = self.wait(if polls { Duration::ZERO } else { timeout });
            if polls && ready.is_empty() && !timeout.is_zero() {
                polling::yield_now(now);
            }
            if !ready.is_empty() {
                // As much as a pipe holds.
                let mut buffer = [MaybeUninit::uninit(); 1 << 16];
                match read(&self.pipe, &mut buffer) {
                    Err(Errno::INTR) => {}
                    Ok(([], _)) | Err(_) => return Err(ReceiveError::Died),
                    Ok((bytes, _)) => self.decoder.push(bytes),
                }
            }
            if !self.outbox.is_empty() {
                self.flush();
            }
        }
    }

    /// Waits until there is something to read, or room to send. Returns the pipe's events.
    fn wait(&self, timeout: Duration) -> PollFlags {
        let mut watched = [
            PollFd::new(&self.pipe, PollFlags::IN),
            PollFd::new(&self.socket, PollFlags::OUT),
        ];
        let count = if self.outbox.is_empty() { 1 } else { 2 };
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        match poll(&mut watched[..count], Some(&timeout)) {
            Ok(_) => watched[0].revents(),
            Err(_) => PollFlags::empty(),
        }
    }

    /// Why the fork closed its pipe, from its exit status and its stderr.
    pub fn cause_of_death(&self) -> Ending {
        let status = self.pid.and_then(children::kill_and_inspect);
        let mut buffer = [0; 512];
        let length = recv(&self.socket, &mut buffer, RecvFlags::DONTWAIT).map_or(0, |read| read.0);
        let stderr = String::from_utf8_lossy(&buffer[..length]);
        if stderr.starts_with(OUT_OF_MEMORY) {
            return Ending::Limit(Limit::MaxMemory);
        }
        if status.and_then(|status| status.terminating_signal()) == Some(libc::SIGXCPU) {
            return Ending::Limit(Limit::Timeout);
        }
        let words = stderr.split(|c: char| c.is_control() || c == ' ');
        let detail: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let separator = if detail.is_empty() { "" } else { ": " };
        let (how, detail) = (children::describe(status), detail.join(" "));
        Ending::Crashed(format!("the worker {how}{separator}{detail}"))
    }

    pub fn ask_to_stop(&self) {
        self.pid.inspect(|pid| children::signal(*pid, STOP_SIGNAL));
    }

    pub fn kill(&self) {
        self.pid.inspect(|pid| children::kill(*pid));
    }

    pub fn kill_and_reap(self) {
        self.pid.inspect(|pid| children::kill_and_reap(*pid));
    }
}
