//! Streams a snippet's output without letting a slow reader hold up the run.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use snipbox::Stream;

use super::terminal;

/// This much fits in a pipe, so short runs need no thread.
const DIRECT_BYTES: usize = 4096;

type Piece = (Stream, String);

/// Dropping it waits until everything is written. `max_output` bounds what it holds.
#[derive(Default)]
pub struct Relay {
    written: usize,
    writer: Option<(Sender<Piece>, JoinHandle<()>)>,
}

impl Relay {
    pub fn push(&mut self, stream: Stream, text: &str) {
        self.written += text.len();
        if self.writer.is_none() && self.written > DIRECT_BYTES {
            let (sender, pieces) = mpsc::channel();
            let thread = thread::Builder::new().spawn(move || write_in_batches(&pieces));
            self.writer = thread.ok().map(|thread| (sender, thread));
        }
        match &self.writer {
            Some((sender, _)) => drop(sender.send((stream, text.to_owned()))),
            None => terminal::print_untrusted(stream, text),
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn write_in_batches(pieces: &Receiver<Piece>) {
    for (mut stream, mut batch) in pieces {
        for (next_stream, text) in pieces.try_iter() {
            if next_stream != stream {
                terminal::print_untrusted(stream, &std::mem::take(&mut batch));
                stream = next_stream;
            }
            batch.push_str(&text);
        }
        terminal::print_untrusted(stream, &batch);
    }
}
