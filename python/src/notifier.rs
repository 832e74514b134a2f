//! Wakes a thread or an event loop that waits for runs. Ringing needs no GIL.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

use crate::BETWEEN_SIGNALS;

/// One serves any number of runs, each of which rings with a number of its own.
#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Notifier(Arc<Shared>);

struct Shared {
    rung: Mutex<Vec<u64>>,
    /// It holds one byte while `rung` is not empty, so a write never blocks.
    reader: UnixStream,
    writer: UnixStream,
}

impl Shared {
    fn ring(&self, number: u64) {
        let mut rung = self.rung();
        if rung.is_empty() {
            let _ = (&self.writer).write_all(&[0]);
        }
        rung.push(number);
    }

    fn rung(&self) -> MutexGuard<'_, Vec<u64>> {
        self.rung.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Ringer(Arc<Shared>, u64);

impl Wake for Ringer {
    fn wake(self: Arc<Self>) {
        self.0.ring(self.1);
    }
}

impl Notifier {
    pub fn waker(&self, number: u64) -> Waker {
        Arc::new(Ringer(self.0.clone(), number)).into()
    }
}

#[pymethods]
impl Notifier {
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_read_timeout(Some(BETWEEN_SIGNALS))?;
        Ok(Self(Arc::new(Shared {
            rung: Mutex::default(),
            reader,
            writer,
        })))
    }

    /// It is readable while `listen` has something to give.
    fn fileno(&self) -> i32 {
        self.0.reader.as_raw_fd()
    }

    fn ring(&self, number: u64) {
        self.0.ring(number);
    }

    /// The numbers that have rung. If there are none, it waits a moment for one.
    fn listen(&self, py: Python<'_>) -> Vec<u64> {
        let read = || (&self.0.reader).read(&mut [0]).is_ok();
        let has_rung = !self.0.rung().is_empty();
        match if has_rung { read() } else { py.detach(read) } {
            true => std::mem::take(&mut *self.0.rung()),
            false => Vec::new(),
        }
    }
}
