//! Work that is done on several threads, and comes back in order, in bounded memory.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

/// No task is added while queued tasks and untaken results hold this many bytes. No task starts
/// while the results alone do.
const MAX_BUFFERED_BYTES: usize = 64 << 20;

/// How many tasks wait for each job. More are added once half have begun, to save wake-ups.
const QUEUED_PER_JOB: usize = 4;

/// Gives a task's result, and the bytes that it holds on the heap.
type Work<T, R> = dyn Fn(T) -> (R, usize) + Send + Sync;

/// Owns the threads. Dropping it discards the tasks that have not begun, and waits for the others.
pub struct Jobs<T, R>(Arc<Queue<T, R>>);

pub struct Queue<T, R> {
    jobs: usize,
    work: Box<Work<T, R>>,
    state: Mutex<State<T, R>>,
    /// Signalled when a task may start, or the queue closes.
    wake_jobs: Condvar,
    /// Signalled when a task may be added, the next result is ready, or the queue closes.
    wake_caller: Condvar,
}

struct State<T, R> {
    /// The tasks that have not begun, with their sizes.
    tasks: VecDeque<(T, usize)>,
    /// A slot for each task that has begun, until its result is taken.
    results: VecDeque<Option<(thread::Result<R>, usize)>>,
    /// How many results have been taken.
    taken: u64,
    tasks_size: usize,
    results_size: usize,
    threads: Vec<JoinHandle<()>>,
    idle_threads: usize,
    is_closed: bool,
}

pub enum Next<R> {
    Result(R),
    /// Another task may be pushed.
    HasCapacity,
    /// The time ran out.
    TimedOut,
    /// The queue is closed, and every result has been taken.
    End,
}

impl<T, R> Jobs<T, R> {
    pub fn new(jobs: NonZeroUsize, work: impl Fn(T) -> (R, usize) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Queue {
            jobs: jobs.get(),
            work: Box::new(work),
            state: Mutex::new(State {
                tasks: VecDeque::new(),
                results: VecDeque::new(),
                taken: 0,
                tasks_size: 0,
                results_size: 0,
                threads: Vec::new(),
                idle_threads: 0,
                is_closed: false,
            }),
            wake_jobs: Condvar::new(),
            wake_caller: Condvar::new(),
        }))
    }
}

impl<T, R> Deref for Jobs<T, R> {
    type Target = Arc<Queue<T, R>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, R> Drop for Jobs<T, R> {
    fn drop(&mut self) {
        self.close();
        let mut state = self.lock();
        let (tasks, threads) = (
            std::mem::take(&mut state.tasks),
            std::mem::take(&mut state.threads),
        );
        drop((state, tasks));
        self.wake_jobs.notify_all();
        for thread in threads {
            // A panic in the work was caught, and nobody wants its result.
            let _ = thread.join();
        }
    }
}

impl<T: Send + 'static, R: Send + 'static> Queue<T, R> {
    /// Adds a task of `size` bytes, unless the queue is closed.
    pub fn push(self: &Arc<Self>, task: T, size: usize) {
        let mut state = self.lock();
        if state.is_closed {
            return;
        }
        state.tasks.push_back((task, size));
        state.tasks_size += size;
        if state.tasks.len() > state.idle_threads && state.threads.len() < self.jobs {
            let queue = Arc::clone(self);
            let thread = thread::Builder::new().name("snipbox-job".to_owned());
            state.threads.extend(thread.spawn(move || queue.serve()));
        }
        if state.threads.is_empty() {
            // The system has no thread to give, so the batch goes on one task at a time.
            drop(self.work_on_next(state));
        } else if state.idle_threads > 0 {
            drop(state);
            self.wake_jobs.notify_one();
        }
    }
}

impl<T, R> Queue<T, R> {
    /// No more tasks will come.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.wake_jobs.notify_all();
        self.wake_caller.notify_all();
    }

    /// For a thread that only adds tasks. Returns `false` if the queue is closed.
    #[cfg(feature = "cli")]
    pub fn wait_for_capacity(&self) -> bool {
        let is_full = |state: &mut State<T, R>| !state.is_closed && !self.has_capacity(state);
        let state = self.wake_caller.wait_while(self.lock(), is_full);
        !state.unwrap_or_else(PoisonError::into_inner).is_closed
    }

    /// For a thread that only takes results.
    #[cfg(feature = "cli")]
    pub fn next(&self, until: Instant) -> Next<R> {
        self.wait(Some(until), false)
    }

    /// For a thread that both adds tasks and takes results.
    pub fn next_or_capacity(&self, until: Option<Instant>) -> Next<R> {
        self.wait(until, true)
    }

    fn wait(&self, until: Option<Instant>, wants_capacity: bool) -> Next<R> {
        let mut state = self.lock();
        loop {
            if wants_capacity && !state.is_closed && self.has_capacity(&state) {
                return Next::HasCapacity;
            } else if let Some(Some((result, size))) = state.results.pop_front_if(|it| it.is_some())
            {
                state.taken += 1;
                if state.results_size >= MAX_BUFFERED_BYTES {
                    self.wake_jobs.notify_all();
                }
                state.results_size -= size;
                self.wake_producer(&state);
                drop(state);
                return Next::Result(result.unwrap_or_else(|panic| resume_unwind(panic)));
            } else if state.is_closed && state.tasks.is_empty() && state.results.is_empty() {
                return Next::End;
            }
            state = match until.map(|until| until.checked_duration_since(Instant::now())) {
                Some(None) => return Next::TimedOut,
                Some(Some(time)) => {
                    let waited = self.wake_caller.wait_timeout(state, time);
                    waited.unwrap_or_else(PoisonError::into_inner).0
                }
                None => (self.wake_caller.wait(state)).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    /// Results pile up only behind a slow task, and never for a slow reader.
    fn has_capacity(&self, state: &State<T, R>) -> bool {
        let max_queued = self.jobs.saturating_mul(QUEUED_PER_JOB);
        let waits_for_task = state.results.front().is_none_or(Option::is_none);
        state.tasks.len() < max_queued
            && state.tasks_size + state.results_size < MAX_BUFFERED_BYTES
            && (waits_for_task || state.results.len() < max_queued)
    }

    fn wake_producer(&self, state: &State<T, R>) {
        if state.tasks.len() <= self.jobs.saturating_mul(QUEUED_PER_JOB) / 2
            && self.has_capacity(state)
        {
            self.wake_caller.notify_all();
        }
    }

    fn serve(&self) {
        let mut state = self.lock();
        while !(state.is_closed && state.tasks.is_empty()) {
            if state.tasks.is_empty() || state.results_size >= MAX_BUFFERED_BYTES {
                state.idle_threads += 1;
                state = (self.wake_jobs.wait(state)).unwrap_or_else(PoisonError::into_inner);
                state.idle_threads -= 1;
            } else {
                state = self.work_on_next(state);
            }
        }
    }

    fn work_on_next<'a>(
        &'a self,
        mut state: MutexGuard<'a, State<T, R>>,
    ) -> MutexGuard<'a, State<T, R>> {
        let Some((task, size)) = state.tasks.pop_front() else {
            return state;
        };
        let number = state.taken + state.results.len() as u64;
        state.results.push_back(None);
        state.tasks_size -= size;
        self.wake_producer(&state);
        drop(state);

        let done = catch_unwind(AssertUnwindSafe(|| (self.work)(task)));
        // A `VecDeque` may allocate twice the slots that it needs.
        let size = 2 * size_of::<Option<(R, usize)>>() + done.as_ref().map_or(0, |done| done.1);

        let mut state = self.lock();
        let slot = (number - state.taken) as usize;
        state.results[slot] = Some((done.map(|done| done.0), size));
        state.results_size += size;
        if slot == 0 {
            self.wake_caller.notify_all();
        }
        state
    }

    fn lock(&self) -> MutexGuard<'_, State<T, R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
