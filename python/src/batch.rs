//! `run_many`: the crate's batch, fed by a Python iterator.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use snipbox::batch::{self, Results};
use snipbox::{CancelHandle, HostError, Limits, Snippet, Value};

use crate::answer::{self, Answer};
use crate::closable::Closable;
use crate::exit::ExitGuard;
use crate::snippet::Functions;
use crate::values::FromSandbox;
use crate::{BETWEEN_SIGNALS, task};

/// How long Python's exit waits for a batch's tasks to stop. A tool may never return.
const EXIT_GRACE: Duration = Duration::from_secs(2);

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Task(Closable<batch::Task>);

impl Task {
    /// A `Task`, or the fields of a `Failure`.
    pub fn read(
        object: &Bound<'_, PyAny>,
        fail_fast: bool,
        functions: Functions,
        begin: &Bound<'_, PyAny>,
        limits: Limits,
    ) -> PyResult<Py<PyAny>> {
        let (_guard, py) = (ExitGuard::new(), object.py());
        let task = match batch::Task::from_value(task::to_value(object, &limits)?, &limits) {
            Ok(task) if fail_fast => task.fail_fast(),
            Ok(task) => task,
            Err(error) => return task::failure(py, &error.into()).map(Bound::unbind),
        };
        let tests = task.test_count().try_into().unwrap_or(u32::MAX);
        let task = task.map_snippet(|it| with_tools(it, functions, begin, limits, tests));
        Self(Closable::new(task, "the task has been given to a batch")).into_py_any(py)
    }
}

fn with_tools(
    mut snippet: Snippet<'static>,
    functions: Functions,
    begin: &Bound<'_, PyAny>,
    limits: Limits,
    tests: u32,
) -> Snippet<'static> {
    const PARAMETERS: [&str; 2] = ["*args", "**kwargs"];
    // No test's start is known here, so the time of all is counted from the first call.
    let (first_call, total) = (
        Arc::new(OnceLock::new()),
        limits.timeout.saturating_mul(tests),
    );
    for (name, is_awaitable) in functions {
        let (begin, own_name) = (begin.clone().unbind(), name.clone());
        let first_call = Arc::clone(&first_call);
        let closure = move |arguments: Vec<Value>| {
            let spent = first_call.get_or_init(Instant::now).elapsed();
            let time_left = total.saturating_sub(spent).min(limits.timeout);
            call(&begin, &own_name, &arguments, limits, time_left)
        };
        snippet = match is_awaitable {
            true => snippet.awaitable_dynamic_function(name, PARAMETERS, closure),
            false => snippet.dynamic_function(name, PARAMETERS, closure),
        };
    }
    snippet
}

/// Takes the GIL on one of our threads, unless Python is exiting.
fn attach<R>(work: impl FnOnce(Python<'_>) -> R) -> Option<R> {
    let _guard = ExitGuard::new();
    Python::try_attach(work)
}

/// Calls `begin(name, args, kwargs, reply)`, which gives the work that is still under way, if any.
fn call(
    begin: &Py<PyAny>,
    name: &str,
    arguments: &[Value],
    limits: Limits,
    time_left: Duration,
) -> impl Future<Output = Answer> + use<> {
    let (sender, receiver) = oneshot::channel();
    let begun = attach(|py| {
        let mut from_sandbox = FromSandbox::new(py, time_left);
        let (args, kwargs) = (
            from_sandbox.value(&arguments[0])?,
            from_sandbox.value(&arguments[1])?,
        );
        let (Some(args), Some(kwargs)) = (args, kwargs) else {
            let _ = sender.send(Err(answer::too_late()));
            return Ok(None);
        };
        let sender = Closable::new(sender, "the call has its answer");
        let work = begin.call1(py, (name, args, kwargs, Reply { sender, limits }))?;
        Ok::<_, PyErr>((!work.is_none(py)).then_some(work))
    });
    let work = PendingCall(begun.and_then(Result::ok).flatten());
    async move {
        let answer = receiver.await;
        drop(work);
        answer.unwrap_or_else(|_| Err(HostError::from("the host could not answer this call")))
    }
}

/// A future of Python's, which is cancelled once nobody waits for it.
struct PendingCall(Option<Py<PyAny>>);

impl Drop for PendingCall {
    fn drop(&mut self) {
        if let Some(future) = self.0.take() {
            attach(|py| drop(future.call_method0(py, "cancel")));
        }
    }
}

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Reply {
    sender: Closable<oneshot::Sender<Answer>>,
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

/// Takes tasks from a Python iterator, where `None` holds the place of a task that was invalid.
struct TaskSource {
    tasks: Py<PyIterator>,
    raised: Arc<OnceLock<PyErr>>,
}

impl TaskSource {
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

impl Iterator for TaskSource {
    type Item = batch::Task;

    fn next(&mut self) -> Option<batch::Task> {
        attach(|py| self.next_task(py))?.unwrap_or_else(|error| {
            let _ = self.raised.set(error);
            None
        })
    }
}

/// Close it before it is dropped: its jobs may need the GIL to end.
#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Batch {
    results: Closable<Results<TaskSource>>,
    raised: Arc<OnceLock<PyErr>>,
    timeout: Duration,
    is_exiting: AtomicBool,
}

impl Batch {
    pub fn new(
        sandbox: &snipbox::Sandbox,
        tasks: Py<PyIterator>,
        jobs: NonZeroUsize,
        timeout: Duration,
    ) -> Self {
        let raised = Arc::<OnceLock<PyErr>>::default();
        let source = TaskSource {
            tasks,
            raised: raised.clone(),
        };
        let results = Closable::new(sandbox.run_many(source, jobs), "the batch has ended");
        Self {
            results,
            raised,
            timeout,
            is_exiting: AtomicBool::new(false),
        }
    }
}

#[pymethods]
impl Batch {
    /// The next task's result, or the fields of its `Failure`, or `None` at the end.
    fn wait<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let _guard = ExitGuard::new();
        loop {
            if self.is_exiting.load(Ordering::Relaxed) {
                // `SystemExit` ends a daemon thread silently.
                return Err(PySystemExit::new_err(()));
            }
            let next = self
                .results
                .without_gil(py, |it| it.next_within(BETWEEN_SIGNALS))?;
            if let Some(error) = self.raised.get() {
                return Err(error.clone_ref(py));
            }
            return match next {
                Poll::Pending => {
                    py.check_signals()?;
                    continue;
                }
                Poll::Ready(None) => Ok(None),
                Poll::Ready(Some(Err(error))) => task::failure(py, &error).map(Some),
                Poll::Ready(Some(Ok(graded))) => task::result(py, graded, self.timeout).map(Some),
            };
        }
    }

    fn close(&self, py: Python<'_>) {
        self.results.close(py);
    }

    /// Like `close`, where another thread may be in `wait`. It does not wait for long.
    fn close_at_exit(this: &Bound<'_, Self>) {
        // If this gives up, the batch must never be dropped.
        std::mem::forget(this.clone());
        let (py, this) = (this.py(), this.get());
        this.is_exiting.store(true, Ordering::Relaxed);
        let give_up = Instant::now() + EXIT_GRACE;
        while let Some(time_left) = give_up.checked_duration_since(Instant::now()) {
            let Ok(results) = this.results.take() else {
                // `wait` has borrowed the results, and will soon return them.
                py.detach(|| thread::sleep(Duration::from_millis(5)));
                continue;
            };
            return py.detach(|| {
                let (closing, closed) = mpsc::channel::<()>();
                let _ = thread::Builder::new().spawn(move || drop((results, closing)));
                let _ = closed.recv_timeout(time_left);
            });
        }
    }
}
