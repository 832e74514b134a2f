//! Blocking messages to and from the caller.

use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read, retry_on_intr, write};
use rustix::stdio::stdin;

use super::interruption;
use crate::isolation::wire::{Caps, Decoder, Down};

/// The messages that arrive on stdin.
pub(super) struct Inbox(Decoder);

impl Inbox {
    pub fn new() -> Self {
        Self(Decoder::new(Caps::NONE))
    }

    /// `None` once the caller has gone, or has stopped the run.
    pub fn receive(&mut self) -> Option<Down> {
        while !interruption::has_come() {
            if let Some(message) = self.0.next_down().ok()? {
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
        None
    }
}

/// Whether a message, or the caller's end, comes within `patience`.
pub(super) fn has_mail(patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).unwrap_or_default();
    poll(
        &mut [PollFd::from_borrowed_fd(stdin(), PollFlags::IN)],
        Some(&patience),
    ) != Ok(0)
}

/// Stays awake for a caller that makes one run after another. Waking would take longer than a run.
pub(super) fn poll_for_mail() {
    let until = Instant::now() + Duration::from_micros(50);
    while !has_mail(Duration::ZERO) && Instant::now() < until {}
}

/// Writes a whole frame. If the caller has gone, the next `receive` shows it.
pub(super) fn send(to: BorrowedFd, mut frame: &[u8]) {
    while !frame.is_empty()
        && let Ok(count) = retry_on_intr(|| write(to, frame))
    {
        frame = &frame[count..];
    }
}
