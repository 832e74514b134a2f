//! Blocking messages to and from the caller.

use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read, retry_on_intr, write};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::stdio::stdin;

use super::sys::exit;
use crate::isolation::WorkerEvent;
use crate::isolation::wire::{Caps, Decoder, FromWorker, ToWorker};
use crate::request::Ending;

/// What the caller sends the template to get one fork.
pub(super) struct ForkRequest {
    pub socket: OwnedFd,
    pub pipe: OwnedFd,
    /// The caller's runs occupy every core, so a warm-up would slow them.
    pub cores_are_busy: bool,
}

impl ForkRequest {
    /// Waits for the next request. Exits if the caller has gone.
    pub fn receive() -> Self {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut rights = RecvAncillaryBuffer::new(&mut space);
        let mut byte = [0];
        let mut data = [IoSliceMut::new(&mut byte)];
        let _ = retry_on_intr(|| recvmsg(stdin(), &mut data, &mut rights, RecvFlags::empty()));
        if let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = rights.drain().next()
            && let (Some(socket), Some(pipe)) = (descriptors.next(), descriptors.next())
        {
            return Self {
                socket,
                pipe,
                cores_are_busy: byte != [0],
            };
        }
        exit(0)
    }
}

/// The messages that arrive on stdin.
pub(super) struct Inbox(Decoder);

impl Default for Inbox {
    fn default() -> Self {
        Self(Decoder::new(Caps::NONE))
    }
}

impl Inbox {
    /// `None` once the caller has gone.
    pub fn receive(&mut self) -> Option<ToWorker> {
        loop {
            if let Some(message) = self.0.next_to_worker().ok()? {
                return Some(message);
            }
            // Small, since a fork pays for each page of stack that it touches.
            let mut buffer = [MaybeUninit::uninit(); 1 << 13];
            match read(stdin(), &mut buffer) {
                Err(Errno::INTR) => {}
                Ok(([], _)) | Err(_) => return None,
                Ok((bytes, _)) => self.0.push(bytes),
            }
        }
    }
}

/// Whether a message arrives, or the caller hangs up, within `timeout`.
pub(super) fn has_message(timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).unwrap_or_default();
    let mut stdin = [PollFd::from_borrowed_fd(stdin(), PollFlags::IN)];
    poll(&mut stdin, Some(&timeout)) != Ok(0)
}

/// Busy-polls for the next run, since waking from sleep takes longer than a short run does.
pub(super) fn poll_briefly() {
    let until = Instant::now() + Duration::from_micros(50);
    while !has_message(Duration::ZERO) && Instant::now() < until {}
}

/// Tells the caller why the fork that it requested cannot start.
pub(super) fn report_failure(pipe: impl AsFd, reason: &str) {
    send_event(
        pipe.as_fd(),
        WorkerEvent::Ended(Ending::Crashed(reason.to_owned())),
    );
}

pub(super) fn send_event(to: BorrowedFd, event: WorkerEvent) {
    send(to, &FromWorker::Event(event).encode());
}

/// Writes a whole frame. If the caller has gone, the next `receive` shows it.
pub(super) fn send(to: BorrowedFd, mut frame: &[u8]) {
    while !frame.is_empty()
        && let Ok(count) = retry_on_intr(|| write(to, frame))
    {
        frame = &frame[count..];
    }
}
