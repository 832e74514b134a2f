//! Holds a fork back until every interpreter's thread is at rest, and so holds no shared lock.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, TryLockError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;

use super::cells::PerProcess;
use super::hooks::Hooks;

/// Longer than a boot takes. A thread that is still busy then is in a long native call, and those
/// hold no shared lock.
const PATIENCE: Duration = Duration::from_secs(2);
const NAP: Duration = Duration::from_micros(200);

/// How many threads are about to fork.
static FORKING: AtomicUsize = AtomicUsize::new(0);
static THREADS: PerProcess<Mutex<Vec<Weak<Presence>>>> = PerProcess::new();

static HOOKS: Hooks = Hooks {
    before: Some(wait_for_all),
    in_parent: Some(wake_all),
    in_child: Some(forget_parents_forks),
    are_installed: AtomicBool::new(false),
};

thread_local! {
    static PRESENCE: OnceCell<Arc<Presence>> = const { OnceCell::new() };
}

/// A thread that forks wait for.
#[derive(Default)]
pub struct Presence {
    is_busy: AtomicBool,
    is_excused: AtomicBool,
    nudge: OnceBox<Box<dyn Fn() + Send + Sync>>,
}

impl Presence {
    /// From now until the calling thread ends, it is busy whenever it is not [`at_rest`].
    pub fn of_this_thread() -> Arc<Self> {
        let presence = PRESENCE.with(|own| own.get_or_init(Arc::default).clone());
        let mut threads = THREADS.get().lock().unwrap_or_else(PoisonError::into_inner);
        threads.retain(|thread| thread.strong_count() > 0);
        threads.push(Arc::downgrade(&presence));
        drop(threads);
        HOOKS.install();
        presence.resume();
        presence
    }

    /// Gives forks a way to make the thread look whether it should rest.
    pub fn set_nudge(&self, nudge: impl Fn() + Send + Sync + 'static) {
        let _ = self.nudge.set(Box::new(Box::new(nudge)));
    }

    /// Forks no longer wait for the thread, which may never rest again.
    pub fn excuse(&self) {
        self.is_excused.store(true, Relaxed);
    }

    /// Either this thread sees the fork, or the fork sees this thread.
    fn resume(&self) {
        self.is_busy.store(true, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            self.is_busy.store(false, SeqCst);
            thread::sleep(NAP);
            self.is_busy.store(true, SeqCst);
        }
    }
}

/// Lets the program fork during `wait`, and goes on only once no fork is under way.
pub fn at_rest<T>(wait: impl FnOnce() -> T) -> T {
    PRESENCE.with(|own| {
        own.get().inspect(|own| own.is_busy.store(false, SeqCst));
        let result = wait();
        own.get().inspect(|own| own.resume());
        result
    })
}

extern "C" fn wait_for_all() {
    FORKING.fetch_add(1, SeqCst);
    let started = Instant::now();
    while !are_all_at_rest() && started.elapsed() < PATIENCE {
        thread::sleep(NAP);
    }
}

/// Nudges those that are not.
fn are_all_at_rest() -> bool {
    let threads = match THREADS.get().try_lock() {
        Ok(threads) => threads,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => return false,
    };
    let mut are_at_rest = true;
    for thread in threads.iter().filter_map(Weak::upgrade) {
        if thread.is_busy.load(SeqCst) && !thread.is_excused.load(Relaxed) {
            are_at_rest = false;
            thread.nudge.get().inspect(|nudge| nudge());
        }
    }
    are_at_rest
}

extern "C" fn wake_all() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn forget_parents_forks() {
    FORKING.store(0, SeqCst);
}
