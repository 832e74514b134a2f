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
//! `custom_types::make_once` and `native_types::seal_new` take the first two, so no caller can get them
//! the wrong way round.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long a waiter lets one holder keep the lock before it steals it. Creating a native module
/// can run Python, which can hang, but the module's types are complete by then. Unit tests in
/// effect never steal, so that a deadlock cannot hide.
const STEAL_AFTER: Duration = Duration::from_secs(if cfg!(test) { 3600 } else { 5 });

struct State {
    /// Counts acquisitions, so that a holder whose lock was stolen does not release the new
    /// holder's.
    latest: u64,
    is_taken: bool,
    waiting: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    latest: 0,
    is_taken: false,
    waiting: 0,
});
static RELEASED: Condvar = Condvar::new();

thread_local! {
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Releases the lock when it is dropped.
pub struct TypeLockGuard(u64);

/// `None` if this thread holds the lock already.
pub fn acquire() -> Option<TypeLockGuard> {
    if IS_HELD.replace(true) {
        return None;
    }
    let mut state = state();
    state.waiting += 1;
    while state.is_taken {
        let (holder, wait) = (state.latest, RELEASED.wait_timeout(state, STEAL_AFTER));
        let (woken, wait) = wait.unwrap_or_else(PoisonError::into_inner);
        state = woken;
        if wait.timed_out() && state.latest == holder {
            break;
        }
    }
    state.waiting -= 1;
    state.is_taken = true;
    state.latest += 1;
    Some(TypeLockGuard(state.latest))
}

impl Drop for TypeLockGuard {
    fn drop(&mut self) {
        IS_HELD.set(false);
        let mut state = state();
        if state.latest == self.0 {
            state.is_taken = false;
            if state.waiting > 0 {
                RELEASED.notify_one();
            }
        }
    }
}
