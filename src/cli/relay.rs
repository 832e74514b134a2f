//! Streams a snippet's output without letting a slow reader hold up the run.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use snipbox::Stream;

use super::terminal;

/// This much fits in a pipe, so short runs need no thread.
const DIRECT_BYTES: usize = 4096;

/// Marks a change of stream in a backlog. UTF-8 never holds this byte.
const SWITCH: u8 = 0xff;

/// Dropping it waits until everything is written. It holds at most twice `max_output`.
#[derive(Default)]
pub struct Relay {
    written: usize,
    backlog: Arc<Mutex<Backlog>>,
    writer: Option<(SyncSender<()>, JoinHandle<()>)>,
}

impl Relay {
    pub fn push(&mut self, stream: Stream, text: &str) {
        self.written += text.len();
        if self.writer.is_none() && self.written > DIRECT_BYTES {
            let (wake, wake_ups) = mpsc::sync_channel(1);
            let backlog = Arc::clone(&self.backlog);
            let thread = thread::Builder::new().spawn(move || {
                for () in wake_ups {
                    let batch = std::mem::take(&mut *lock(&backlog));
                    batch.print();
                }
            });
            self.writer = thread.ok().map(|thread| (wake, thread));
        }
        match &self.writer {
            Some((wake, _)) => {
                lock(&self.backlog).push(stream, text);
                // If a wake-up is pending already, it will find this text too.
                let _ = wake.try_send(());
            }
            None => terminal::print_untrusted(stream, text),
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((wake, thread)) = self.writer.take() {
            drop(wake);
            let _ = thread.join();
        }
    }
}

fn lock(backlog: &Mutex<Backlog>) -> MutexGuard<'_, Backlog> {
    backlog.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Output that waits for the reader, in one buffer: a piece for each write would cost far more
/// than its text.
#[derive(Default)]
struct Backlog {
    /// Starts on stdout.
    bytes: Vec<u8>,
    ends_on_stderr: bool,
}

impl Backlog {
    fn push(&mut self, stream: Stream, text: &str) {
        if self.ends_on_stderr != (stream == Stream::Stderr) {
            self.ends_on_stderr = !self.ends_on_stderr;
            self.bytes.push(SWITCH);
        }
        self.bytes.extend_from_slice(text.as_bytes());
    }

    fn print(&self) {
        let streams = [Stream::Stdout, Stream::Stderr].into_iter().cycle();
        for (stream, text) in streams.zip(self.bytes.split(|&byte| byte == SWITCH)) {
            terminal::print_untrusted(stream, &String::from_utf8_lossy(text));
        }
    }
}
