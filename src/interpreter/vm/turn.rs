//! A reentrant lock that lets one thread at a time create native types and apply overrides to them.
//! A new type is listed under its base before it has its methods, and must not be overridden until
//! it has them.
//!
//! The interpreter's process-wide locks are taken in this order:
//!
//! 1. this lock;
//! 2. the `OnceLock` of a class that is being created, or the list of sealed types;
//! 3. every other lock and cell, ours or RustPython's.
//!
//! `own_types::make_once` and `native_types::fit_new` take the first two, so no caller can get them
//! the wrong way round.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long a waiter lets one holder keep the lock before it steals it. Creating a native module
/// can run Python, which can hang, but the module's types are complete by then. Unit tests in
/// effect never steal, so that a deadlock cannot hide.
const PATIENCE: Duration = Duration::from_secs(if cfg!(test) { 3600 } else { 5 });

struct Queue {
    /// Counts acquisitions, so that a holder whose lock was stolen does not release the new
    /// holder's.
    latest: u64,
    is_taken: bool,
    waiting: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    latest: 0,
    is_taken: false,
    waiting: 0,
});
static RELEASED: Condvar = Condvar::new();

thread_local! {
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Releases the lock when it is dropped.
pub struct Turn(u64);

/// `None` if this thread holds the lock already.
pub fn take() -> Option<Turn> {
    if IS_HELD.replace(true) {
        return None;
    }
    let mut queue = queue();
    queue.waiting += 1;
    while queue.is_taken {
        let (holder, wait) = (queue.latest, RELEASED.wait_timeout(queue, PATIENCE));
        let (woken, wait) = wait.unwrap_or_else(PoisonError::into_inner);
        queue = woken;
        if wait.timed_out() && queue.latest == holder {
            break;
        }
    }
    queue.waiting -= 1;
    queue.is_taken = true;
    queue.latest += 1;
    Some(Turn(queue.latest))
}

impl Drop for Turn {
    fn drop(&mut self) {
        IS_HELD.set(false);
        let mut queue = queue();
        if queue.latest == self.0 {
            queue.is_taken = false;
            if queue.waiting > 0 {
                RELEASED.notify_one();
            }
        }
    }
}
