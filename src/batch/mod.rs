//! Many small tasks, run side by side and graded. See [`Sandbox::run_many`].

pub(crate) mod queue;
mod results;

use std::num::NonZeroUsize;

pub use results::Results;

use crate::Sandbox;
pub use crate::grade::{Graded, Task, TaskError, TaskErrorKind, Test, TestResult};

#[cfg(doctest)]
#[doc = include_str!("../../docs/batch.md")]
struct Manual;

/// As many jobs as this process has processors to use.
pub fn default_jobs() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

impl Sandbox {
    /// Runs `tasks`, up to `jobs` at once, and gives one result for each, in their order.
    ///
    /// Tasks are taken only as they are needed, on the thread that asks for results, so there may
    /// be any number of them. Behind a slow task the other jobs go on, until 64 MiB of results
    /// wait for it. An error costs only its own task.
    ///
    /// ```
    /// use snipbox::Sandbox;
    /// use snipbox::batch::{Task, default_jobs};
    ///
    /// let tasks = ["print(6 * 7)", "print(6 + 7)"].map(|code| Task::new(code).expect_stdout("42"));
    /// let mut results = Sandbox::new()?.run_many(tasks, default_jobs());
    /// assert!(results.next().unwrap()?.passed);
    /// assert_eq!(results.next().unwrap()?.outcome.stdout(), "13\n");
    /// # Ok::<(), snipbox::Error>(())
    /// ```
    pub fn run_many<I>(&self, tasks: I, jobs: NonZeroUsize) -> Results<I::IntoIter>
    where
        I: IntoIterator<Item: Into<Task>>,
    {
        Results::new(self.clone(), tasks.into_iter(), jobs)
    }
}
