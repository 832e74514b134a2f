//! Writes a container's stdin from a thread, so that a container which does not read blocks nobody.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

/// Dropping it closes the container's stdin, once all is written.
pub(super) struct StdinWriter {
    queue: Sender<Vec<u8>>,
    unsent: Arc<AtomicUsize>,
}

impl StdinWriter {
    /// Also returns the end that the `docker` program reads.
    pub fn open() -> io::Result<(Self, Stdio)> {
        let (mut ours, theirs) = channel()?;
        let (queue, pieces) = mpsc::channel::<Vec<u8>>();
        let unsent = Arc::<AtomicUsize>::default();
        let writer = Self {
            queue,
            unsent: unsent.clone(),
        };
        let thread = thread::Builder::new().name("snipbox-docker".into());
        thread.spawn(move || {
            // A write fails only if the container has died, which its reader reports.
            let _ = pieces.iter().try_for_each(|piece| {
                let written = ours.write_all(&piece);
                unsent.fetch_sub(piece.len(), Ordering::Relaxed);
                written
            });
            // Closing would not do: a fork of this program may hold a copy.
            #[cfg(unix)]
            let _ = ours.shutdown(std::net::Shutdown::Write);
        })?;
        Ok((writer, theirs))
    }

    pub fn send(&self, bytes: Vec<u8>) {
        self.unsent.fetch_add(bytes.len(), Ordering::Relaxed);
        let _ = self.queue.send(bytes);
    }

    pub fn unsent(&self) -> usize {
        self.unsent.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
fn channel() -> io::Result<(std::os::unix::net::UnixStream, Stdio)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Ok((ours, std::os::fd::OwnedFd::from(theirs).into()))
}

#[cfg(not(unix))]
fn channel() -> io::Result<(io::PipeWriter, Stdio)> {
    io::pipe().map(|(theirs, ours)| (ours, theirs.into()))
}
