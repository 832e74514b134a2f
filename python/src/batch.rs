//! `run_many`: the crate's batch, fed by a Python iterator.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use futures::channel::oneshot;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use snipbox::batch::{self, Results};
use snipbox::{CancelHandle, HostError, Limits, Snippet, Value};

use crate::answer::{self, Answer};
use crate::errors::exception;
use crate::slot::Slot;
use crate::snippet::Functions;
use crate::values::Leaving;
use crate::{BETWEEN_SIGNALS, outcome};

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Task(Slot<batch::Task>);

impl Task {
    pub fn new(
        mut snippet: Snippet<'static>,
        expect_stdout: Option<String>,
        functions: Functions,
        begin: &Bound<'_, PyAny>,
        limits: Limits,
    ) -> Self {
        const PARAMETERS: [&str; 2] = ["*args", "**kwargs"];
        for (name, is_awaited) in functions {
            let (begin, own_name) = (begin.clone().unbind(), name.clone());
            let closure = move |arguments: Vec<Value>| call(&begin, &own_name, &arguments, limits);
            snippet = match is_awaited {
                true => snippet.awaitable_dynamic_function(name, PARAMETERS, closure),
                false => snippet.dynamic_function(name, PARAMETERS, closure),
            };
        }
        let mut task = batch::Task::new(snippet);
        if let Some(text) = expect_stdout {
            task = task.expect_stdout(text);
        }
        Self(Slot::new(task, "the task has been given to a batch"))
    }
}

/// Calls `begin(name, args, kwargs, reply)`, which gives the work that is still under way, if any.
fn call(
    begin: &Py<PyAny>,
    name: &str,
    arguments: &[Value],
    limits: Limits,
) -> impl Future<Output = Answer> + use<> {
    let (sender, receiver) = oneshot::channel();
    let begun = Python::try_attach(|py| {
        let mut leaving = Leaving::new(py);
        let (args, kwargs) = (leaving.value(&arguments[0])?, leaving.value(&arguments[1])?);
        let sender = Slot::new(sender, "the call has its answer");
        let work = begin.call1(py, (name, args, kwargs, Reply { sender, limits }))?;
        Ok::<_, PyErr>((!work.is_none(py)).then_some(work))
    });
    let work = Work(begun.and_then(Result::ok).flatten());
    async move {
        let answer = receiver.await;
        drop(work);
        answer.unwrap_or_else(|_| Err(HostError::from("the host could not answer this call")))
    }
}

/// A future of Python's, which is cancelled once nobody waits for it.
struct Work(Option<Py<PyAny>>);

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(future) = self.0.take() {
            Python::try_attach(|py| drop(future.call_method0(py, "cancel")));
        }
    }
}

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Reply {
    sender: Slot<oneshot::Sender<Answer>>,
    limits: Limits,
}

#[pymethods]
impl Reply {
    fn send(&self, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        let answer = answer::read_or_refuse(answer, &self.limits)?;
        // The call may have been withdrawn.
        let _ = self.sender.take()?.send(answer);
        Ok(())
    }
}

/// Python's iterator gives a `Task`, or `None` to keep the place of one that it could not make.
struct Feed {
    tasks: Py<PyIterator>,
    raised: Arc<OnceLock<PyErr>>,
}

impl Feed {
    fn next_task(&self, py: Python<'_>) -> PyResult<Option<batch::Task>> {
        let Some(task) = self.tasks.bind(py).clone().next().transpose()? else {
            return Ok(None);
        };
        if task.is_none() {
            let cancelled = CancelHandle::new();
            cancelled.cancel();
            return Ok(Some(Snippet::new("").cancel_handle(cancelled).into()));
        }
        task.cast::<Task>()?.get().0.take().map(Some)
    }
}

impl Iterator for Feed {
    type Item = batch::Task;

    fn next(&mut self) -> Option<batch::Task> {
        Python::try_attach(|py| self.next_task(py))?.unwrap_or_else(|error| {
            let _ = self.raised.set(error);
            None
        })
    }
}

/// Close it before it is dropped: its jobs may need the GIL to end.
#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Batch {
    results: Slot<Results<Feed>>,
    raised: Arc<OnceLock<PyErr>>,
}

impl Batch {
    pub fn new(sandbox: &snipbox::Sandbox, tasks: Py<PyIterator>, jobs: NonZeroUsize) -> Self {
        let raised = Arc::<OnceLock<PyErr>>::default();
        let feed = Feed {
            tasks,
            raised: raised.clone(),
        };
        let results = Slot::new(sandbox.run_many(feed, jobs), "the batch has ended");
        Self { results, raised }
    }
}

#[pymethods]
impl Batch {
    /// Whether the next task passed and its outcome, or why it could not run, or `None` at the end.
    fn wait<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        loop {
            let next = self
                .results
                .lend(py, |it| it.next_within(BETWEEN_SIGNALS))?;
            if let Some(error) = self.raised.get() {
                return Err(error.clone_ref(py));
            }
            return match next {
                Poll::Pending => {
                    py.check_signals()?;
                    continue;
                }
                Poll::Ready(None) => Ok(None),
                Poll::Ready(Some(Err(error))) => exception(error).into_bound_py_any(py).map(Some),
                Poll::Ready(Some(Ok(graded))) => {
                    let result = (graded.passed, outcome::fields(py, &graded.outcome)?);
                    result.into_bound_py_any(py).map(Some)
                }
            };
        }
    }

    fn close(&self, py: Python<'_>) {
        self.results.close(py);
    }
}
