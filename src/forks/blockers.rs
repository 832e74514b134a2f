//! Delays a `fork` until every interpreter thread is inside [`allow_forks`], where it holds none of
//! RustPython's global locks.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, TryLockError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;

use super::atfork;
use super::cells::PerProcess;

/// Longer than an interpreter takes to boot. A thread that is still busy after this is in a long
/// native call, and those hold no global lock.
const MAX_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// How many threads are about to fork.
static FORKING: AtomicUsize = AtomicUsize::new(0);
static THREADS: PerProcess<Mutex<Vec<Weak<ForkBlocker>>>> = PerProcess::new();
static HAS_HOOKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static BLOCKER: OnceCell<Arc<ForkBlocker>> = const { OnceCell::new() };
}

/// An interpreter thread that a `fork` must wait for.
#[derive(Default)]
pub struct ForkBlocker {
    is_busy: AtomicBool,
    is_exempt: AtomicBool,
    interrupt: OnceBox<Box<dyn Fn() + Send + Sync>>,
}

impl ForkBlocker {
    /// Makes the calling thread block forks until it ends, except while it is in [`allow_forks`].
    pub fn register_this_thread() -> Arc<Self> {
        let blocker = BLOCKER.with(|own| own.get_or_init(Arc::default).clone());
        let mut threads = THREADS.get().lock().unwrap_or_else(PoisonError::into_inner);
        threads.retain(|thread| thread.strong_count() > 0);
        threads.push(Arc::downgrade(&blocker));
        drop(threads);
        atfork::register_once(
            &HAS_HOOKS,
            Some(before_fork),
            Some(in_parent),
            Some(in_child),
        );
        blocker.become_busy();
        blocker
    }

    /// Sets how a waiting fork interrupts the running snippet, so that the thread pauses for it.
    pub fn set_interrupt(&self, interrupt: impl Fn() + Send + Sync + 'static) {
        let _ = self.interrupt.set(Box::new(Box::new(interrupt)));
    }

    /// Stops forks from waiting for this thread, which may be stuck forever.
    pub fn exempt(&self) {
        self.is_exempt.store(true, Relaxed);
    }

    /// Marks the thread busy once no fork is pending. `SeqCst` ensures that either this thread sees
    /// `FORKING`, or the forking thread sees `is_busy`.
    fn become_busy(&self) {
        self.is_busy.store(true, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            self.is_busy.store(false, SeqCst);
            thread::sleep(POLL_INTERVAL);
            self.is_busy.store(true, SeqCst);
        }
    }
}

/// Lets the program fork during `wait`, and returns only once no fork is pending.
pub fn allow_forks<T>(wait: impl FnOnce() -> T) -> T {
    BLOCKER.with(|own| {
        own.get().inspect(|own| own.is_busy.store(false, SeqCst));
        let result = wait();
        own.get().inspect(|own| own.become_busy());
        result
    })
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    let started = Instant::now();
    while !are_all_idle() && started.elapsed() < MAX_WAIT {
        thread::sleep(POLL_INTERVAL);
    }
}

/// Also interrupts each thread that is still busy.
fn are_all_idle() -> bool {
    let threads = match THREADS.get().try_lock() {
        Ok(threads) => threads,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => return false,
    };
    let mut are_idle = true;
    for thread in threads.iter().filter_map(Weak::upgrade) {
        if thread.is_busy.load(SeqCst) && !thread.is_exempt.load(Relaxed) {
            are_idle = false;
            thread.interrupt.get().inspect(|interrupt| interrupt());
        }
    }
    are_idle
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
}
