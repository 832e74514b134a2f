//! Wakes a thread or an event loop that waits for runs. Notifying needs no GIL.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

use crate::BETWEEN_SIGNALS;

/// One serves any number of runs, each of which has a token of its own.
#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Notifier(Arc<Shared>);

struct Shared {
    ready: Mutex<Vec<u64>>,
    /// It holds one byte while `ready` is not empty, so a write never blocks.
    reader: UnixStream,
    writer: UnixStream,
}

impl Shared {
    fn notify(&self, token: u64) {
        let mut ready = self.ready();
        if ready.is_empty() {
            let _ = (&self.writer).write_all(&[0]);
        }
        ready.push(token);
    }

    fn ready(&self) -> MutexGuard<'_, Vec<u64>> {
        self.ready.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct TokenWaker(Arc<Shared>, u64);

impl Wake for TokenWaker {
    fn wake(self: Arc<Self>) {
        self.0.notify(self.1);
    }
}

impl Notifier {
    pub fn waker(&self, token: u64) -> Waker {
        Arc::new(TokenWaker(self.0.clone(), token)).into()
    }
}

#[pymethods]
impl Notifier {
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_read_timeout(Some(BETWEEN_SIGNALS))?;
        Ok(Self(Arc::new(Shared {
            ready: Mutex::default(),
            reader,
            writer,
        })))
    }

    /// It is readable while `take` has something to give.
    fn fileno(&self) -> i32 {
        self.0.reader.as_raw_fd()
    }

    fn notify(&self, token: u64) {
        self.0.notify(token);
    }

    /// The tokens that were notified. If there are none, it waits a moment for one.
    fn take(&self, py: Python<'_>) -> Vec<u64> {
        let read = || (&self.0.reader).read(&mut [0]).is_ok();
        let is_ready = !self.0.ready().is_empty();
        match if is_ready { read() } else { py.detach(read) } {
            true => std::mem::take(&mut *self.0.ready()),
            false => Vec::new(),
        }
    }
}
