//! A batch that takes its tasks on the thread that waits for its results.

use std::collections::VecDeque;
use std::fmt;
use std::iter::Fuse;
use std::num::NonZeroUsize;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::queue::{Jobs, Next};
use crate::cancel::{CancelHandle, CancelOnDrop};
use crate::forks::ProcessLocal;
use crate::grade::{Graded, Task};
use crate::{Error, Sandbox};

/// What [`Sandbox::run_many`] returns: an iterator with one result for each task.
///
/// Dropping it cancels the tasks that run, and waits until they have stopped.
#[must_use = "no task runs until a result is asked for"]
pub struct Results<I> {
    /// One for each task whose result is to come. Dropped first, so that `jobs` joins quickly.
    cancel_guards: VecDeque<CancelOnDrop>,
    /// `None` once a forked child has been told that the jobs stayed with its parent.
    jobs: Option<ProcessLocal<Jobs<Task, Result<Graded, Error>>>>,
    tasks: Fuse<I>,
}

impl<I: Iterator<Item: Into<Task>>> Results<I> {
    pub(super) fn new(sandbox: Sandbox, tasks: I, jobs: NonZeroUsize) -> Self {
        let jobs = Jobs::new(jobs, move |task: Task| {
            let result = task.grade(&sandbox);
            let size = result.as_ref().map_or(0, Graded::size);
            (result, size)
        });
        Self {
            cancel_guards: VecDeque::new(),
            jobs: Some(ProcessLocal::new(jobs)),
            tasks: tasks.fuse(),
        }
    }

    /// Like `next`, but gives `Pending` after `time`. The tasks that have begun go on meanwhile.
    pub fn next_within(&mut self, time: Duration) -> Poll<Option<Result<Graded, Error>>> {
        self.next_until(Instant::now().checked_add(time))
    }

    fn next_until(&mut self, until: Option<Instant>) -> Poll<Option<Result<Graded, Error>>> {
        let Some(jobs) = self.jobs.as_ref().and_then(ProcessLocal::get) else {
            return Poll::Ready(self.jobs.take().map(|_| Err(Error::Forked)));
        };
        loop {
            match jobs.next_or_capacity(until) {
                Next::Result(result) => {
                    self.cancel_guards.pop_front();
                    return Poll::Ready(Some(result));
                }
                Next::End => return Poll::Ready(None),
                Next::TimedOut => return Poll::Pending,
                Next::HasCapacity => {}
            }
            let Some(task) = self.tasks.next() else {
                jobs.close();
                continue;
            };
            let mut task: Task = task.into();
            let cancel_guard = CancelHandle::under(task.snippet.cancel.take());
            task.snippet.cancel = Some(cancel_guard.handle());
            self.cancel_guards.push_back(cancel_guard);
            jobs.push(task, 0);
            // Quick tasks behind a slow one free capacity all the time, so the wait never times out.
            if until.is_some_and(|until| Instant::now() >= until) {
                return Poll::Pending;
            }
        }
    }
}

impl<I: Iterator<Item: Into<Task>>> Iterator for Results<I> {
    type Item = Result<Graded, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Poll::Ready(next) = self.next_until(None) {
                return next;
            }
        }
    }
}

impl<I> fmt::Debug for Results<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Results").finish_non_exhaustive()
    }
}
