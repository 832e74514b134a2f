//! A run that Python steps and answers, and one that is paused.

use std::ops::ControlFlow;
use std::task::{Context, Poll};
use std::time::Instant;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, intern};
use snipbox::{Event, Limits, Stream};

use crate::bell::Bell;
use crate::errors::{Error, exception};
use crate::slot::Slot;
use crate::values::Leaving;
use crate::{BETWEEN_SIGNALS, answer, outcome};

#[pyclass(frozen, eq, hash, module = "snipbox._snipbox")]
#[derive(PartialEq, Eq, Hash)]
pub struct CallId(snipbox::CallId);

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Run {
    run: Slot<snipbox::Run>,
    limits: Limits,
}

impl Run {
    pub fn new(run: snipbox::Run, limits: Limits) -> Self {
        let run = Slot::new(run, "the run has ended");
        Self { run, limits }
    }

    fn tell<'py>(&self, py: Python<'py>, event: Event) -> PyResult<Bound<'py, PyAny>> {
        match event {
            Event::Call(call) => {
                let (args, kwargs) = Leaving::new(py).arguments(&call.args, &call.kwargs)?;
                (
                    intern!(py, "call"),
                    CallId(call.id),
                    call.name,
                    args,
                    kwargs,
                )
                    .into_bound_py_any(py)
            }
            Event::Output(Stream::Stdout, text) => ("output", "stdout", text).into_bound_py_any(py),
            Event::Output(Stream::Stderr, text) => ("output", "stderr", text).into_bound_py_any(py),
            Event::Withdrawn(id) => ("withdrawn", CallId(id)).into_bound_py_any(py),
            Event::Paused(paused) => {
                ("paused", Paused::new(paused, self.limits)).into_bound_py_any(py)
            }
            Event::Ended(outcome) => {
                // It holds no worker now, so `close` need not release the GIL.
                drop(self.run.take());
                (intern!(py, "ended"), outcome::fields(py, &outcome)?).into_bound_py_any(py)
            }
            other => Err(Error::new_err(format!("an unknown event: {other:?}"))),
        }
    }
}

#[pymethods]
impl Run {
    /// Blocks until the next event, or until a signal's handler raises.
    fn wait<'py>(&self, py: Python<'py>, wants_output: bool) -> PyResult<Bound<'py, PyAny>> {
        let for_a_while = |run: &mut snipbox::Run| {
            let began = Instant::now();
            loop {
                match run.next_event_within(BETWEEN_SIGNALS)? {
                    Some(Event::Output(..)) if !wants_output => {}
                    event => return Ok::<_, snipbox::Error>(event),
                }
                if began.elapsed() > BETWEEN_SIGNALS {
                    return Ok(None);
                }
            }
        };
        loop {
            match self.run.lend(py, for_a_while)?.map_err(exception)? {
                Some(event) => return self.tell(py, event),
                None => py.check_signals()?,
            }
        }
    }

    /// The next event. If there is none yet, `bell` will ring with `number`.
    fn poll<'py>(
        &self,
        bell: &Bound<'py, Bell>,
        number: u64,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, waker) = (bell.py(), bell.get().waker(number));
        let poll = |run: &mut snipbox::Run| run.poll_event(&mut Context::from_waker(&waker));
        match self.run.lend(py, poll)? {
            Poll::Ready(event) => self.tell(py, event.map_err(exception)?).map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Does nothing if the call was withdrawn.
    fn answer(&self, call: &Bound<'_, CallId>, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        let (id, answer) = (call.get().0, answer::read_or_refuse(answer, &self.limits)?);
        self.run.with(|run| match answer {
            Ok(ControlFlow::Continue(value)) => run.answer(id, Ok(value)),
            Ok(ControlFlow::Break(value)) => run.finish(id, value),
            Err(error) => run.answer(id, Err(error)),
        })?;
        Ok(())
    }

    /// Stops the snippet, if it still runs.
    fn close(&self, py: Python<'_>) {
        self.run.close(py);
    }
}

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Paused {
    paused: Slot<snipbox::Paused>,
    limits: Limits,
}

impl Paused {
    pub fn new(paused: snipbox::Paused, limits: Limits) -> Self {
        let when_empty = "this pause was resumed already; to resume one twice, load its dump twice";
        let paused = Slot::new(paused, when_empty);
        Self { paused, limits }
    }
}

#[pymethods]
impl Paused {
    /// The call's name and arguments, and the output so far.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (call, stdout, stderr) = self.paused.with(|paused| {
            let (stdout, stderr) = (paused.stdout().to_owned(), paused.stderr().to_owned());
            (paused.call().clone(), stdout, stderr)
        })?;
        let (args, kwargs) = Leaving::new(py).arguments(&call.args, &call.kwargs)?;
        (call.name, args, kwargs, stdout, stderr).into_bound_py_any(py)
    }

    fn dump<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.paused.lend(py, |it| it.dump())?))
    }

    fn resume(&self, answer: &Bound<'_, PyAny>) -> PyResult<Run> {
        let result = match answer::read(answer, &self.limits)? {
            Ok(ControlFlow::Continue(value)) => Ok(value),
            Ok(ControlFlow::Break(_)) => {
                return Err(PyTypeError::new_err("a paused run cannot be finished"));
            }
            Err(error) => Err(error),
        };
        Ok(Run::new(self.paused.take()?.resume(result), self.limits))
    }
}
