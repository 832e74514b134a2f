//! What a snippet reads from stdin.

use std::io::{self, Read};
use std::task::{Context, Poll, Waker};

use futures::FutureExt;

use super::threads::{self, JoinHandle};

type Reader = Box<dyn Read + Send>;

pub enum Stdin {
    Bytes {
        bytes: Vec<u8>,
        position: usize,
    },
    Reader(Reader),
    /// The reader is on another thread, and comes back with what it has read.
    Reading(JoinHandle<(Reader, io::Result<Vec<u8>>)>),
}

impl Default for Stdin {
    fn default() -> Self {
        Self::from_bytes(Vec::new())
    }
}

impl Stdin {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::Bytes { bytes, position: 0 }
    }

    /// `None` for a reader.
    pub fn unread(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes { bytes, position } => Some(&bytes[*position..]),
            Self::Reader(_) | Self::Reading(_) => None,
        }
    }

    /// Up to `length` bytes, and none at the end.
    pub fn poll_read(&mut self, length: usize, waker: &Waker) -> Poll<io::Result<Vec<u8>>> {
        let mut reading = match std::mem::take(self) {
            Self::Bytes { bytes, position } => {
                let piece = bytes[position..bytes.len().min(position + length)].to_vec();
                let position = position + piece.len();
                *self = Self::Bytes { bytes, position };
                return Poll::Ready(Ok(piece));
            }
            Self::Reader(mut reader) => threads::spawn_blocking(move || {
                let piece = read_once(&mut reader, length);
                (reader, piece)
            }),
            Self::Reading(reading) => reading,
        };
        match reading.poll_unpin(&mut Context::from_waker(waker)) {
            Poll::Pending => {
                *self = Self::Reading(reading);
                Poll::Pending
            }
            Poll::Ready(Some((reader, piece))) => {
                *self = Self::Reader(reader);
                Poll::Ready(piece)
            }
            Poll::Ready(None) => Poll::Ready(Err(io::Error::other("no thread could be made"))),
        }
    }
}

fn read_once(reader: &mut Reader, length: usize) -> io::Result<Vec<u8>> {
    let mut piece = vec![0; length];
    loop {
        match reader.read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => {
                piece.truncate(count?);
                return Ok(piece);
            }
        }
    }
}
