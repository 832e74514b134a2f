//! The workers that idle durable sessions hold, and can give up.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::forks::PerProcess;

/// How many keep theirs where nothing else bounds the workers.
const MAX_IDLE: usize = 64;

pub trait WorkerHolder: Send + Sync {
    /// Drops its worker, if it has one that a replay can stand in for. Returns whether it did.
    fn release_worker(&self) -> bool;
}

pub struct IdleWorkers {
    state: PerProcess<Mutex<State>>,
    max_idle: usize,
}

#[derive(Default)]
struct State {
    /// The longest idle first. Some may be in use again.
    holders: VecDeque<Weak<dyn WorkerHolder>>,
    /// How many runs wait for a worker.
    waiting: usize,
}

/// A run that waits for a worker, until this is dropped.
pub struct Waiting<'a>(&'a IdleWorkers);

impl IdleWorkers {
    pub fn new(are_workers_bounded: bool) -> Self {
        Self {
            state: PerProcess::new(),
            max_idle: match are_workers_bounded {
                true => usize::MAX,
                false => MAX_IDLE,
            },
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        let state = self.state.get();
        state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, holder: &Arc<impl WorkerHolder + 'static>) {
        let holder = Arc::downgrade(holder) as Weak<dyn WorkerHolder>;
        let mut state = self.lock();
        (state.holders).retain(|other| other.strong_count() > 0 && !other.ptr_eq(&holder));
        state.holders.push_back(holder);
        let (is_wanted, is_too_many) = (state.waiting > 0, state.holders.len() > self.max_idle);
        drop(state);
        if is_wanted || is_too_many {
            self.release_one();
        }
    }

    /// While the result lives, each session that falls idle gives up a worker.
    pub fn begin_waiting(&self) -> Waiting<'_> {
        self.lock().waiting += 1;
        Waiting(self)
    }

    /// Returns whether there was a worker to release.
    pub fn release_one(&self) -> bool {
        let mut oldest = std::iter::from_fn(|| self.lock().holders.pop_front());
        oldest.any(|holder| holder.upgrade().is_some_and(|it| it.release_worker()))
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        // In a forked child, the count began anew.
        state.waiting = state.waiting.saturating_sub(1);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    /// Whether it has a worker.
    impl WorkerHolder for AtomicBool {
        fn release_worker(&self) -> bool {
            self.swap(false, Relaxed)
        }
    }

    fn fall_idle(idle: &IdleWorkers) -> Arc<AtomicBool> {
        let holder = Arc::new(AtomicBool::new(true));
        idle.add(&holder);
        holder
    }

    #[test]
    fn past_the_bound_the_longest_idle_gives_up_its_worker() {
        let idle = IdleWorkers::new(false);
        let mut holders = Vec::from_iter((0..MAX_IDLE).map(|_| fall_idle(&idle)));
        idle.add(&holders[0]);
        holders.push(fall_idle(&idle));
        let released = (0..holders.len()).filter(|at| !holders[*at].load(Relaxed));
        assert_eq!(Vec::from_iter(released), [1]);
    }

    #[test]
    fn a_worker_is_kept_unless_a_run_waits() {
        let idle = IdleWorkers::new(true);
        let waiting = idle.begin_waiting();
        assert!(!fall_idle(&idle).load(Relaxed));
        drop(waiting);
        assert!(fall_idle(&idle).load(Relaxed));
    }
}
