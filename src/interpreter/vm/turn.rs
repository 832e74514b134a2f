//! Lets one thread at a time make and fit native types. A type is listed under its base before it
//! has its methods, and must not be fitted until it does.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Making a native module can run Python, which can get stuck. Its types are whole by then, so the
/// next thread takes the turn away.
const PATIENCE: Duration = Duration::from_secs(1);
const FREE: u64 = 0;

static HOLDER: AtomicU64 = AtomicU64::new(FREE);

thread_local! {
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
}

/// Ends when it is dropped.
pub struct Turn(u64);

/// `None` if this thread has the turn already.
pub fn take() -> Option<Turn> {
    static TICKETS: AtomicU64 = AtomicU64::new(FREE + 1);
    if IS_HELD.replace(true) {
        return None;
    }
    let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
    let (mut expected, mut seen, mut since) = (FREE, FREE, Instant::now());
    while let Err(holder) =
        HOLDER.compare_exchange(expected, ticket, Ordering::AcqRel, Ordering::Acquire)
    {
        if holder != seen {
            (seen, since) = (holder, Instant::now());
        }
        expected = if since.elapsed() > PATIENCE {
            holder
        } else {
            FREE
        };
        std::thread::sleep(Duration::from_micros(100));
    }
    Some(Turn(ticket))
}

impl Drop for Turn {
    fn drop(&mut self) {
        IS_HELD.set(false);
        let _ = HOLDER.compare_exchange(self.0, FREE, Ordering::AcqRel, Ordering::Relaxed);
    }
}
