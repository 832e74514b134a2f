//! A run that Python steps and answers, and one that is paused.

use std::ops::ControlFlow;
use std::task::{Context, Poll};
use std::time::Instant;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, intern};
use snipbox::{Event, Limits, Stream, Value};

use crate::closable::Closable;
use crate::errors::{Error, exception};
use crate::exit::ExitGuard;
use crate::notifier::Notifier;
use crate::values::FromSandbox;
use crate::{BETWEEN_SIGNALS, answer, outcome};

#[pyclass(frozen, eq, hash, module = "snipbox._snipbox")]
#[derive(PartialEq, Eq, Hash)]
pub struct CallId(snipbox::CallId);

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Run {
    run: Closable<snipbox::Run>,
    limits: Limits,
    /// The pause that it goes on from.
    resumed: Option<Py<Paused>>,
}

impl Run {
    pub fn new(run: snipbox::Run, limits: Limits) -> Self {
        Self {
            run: Closable::new(run, "the run has ended"),
            limits,
            resumed: None,
        }
    }

    /// A pause that got no worker can be resumed again.
    fn failure(&self, error: snipbox::Error) -> PyErr {
        if let Some(resumed) = &self.resumed
            && let Ok(Some(paused)) = self.run.with(|run| run.take_unresumed())
        {
            resumed.get().paused.put(paused);
        }
        exception(error)
    }

    /// `None` for an event that is dealt with here.
    fn to_python<'py>(&self, py: Python<'py>, event: Event) -> PyResult<Option<Bound<'py, PyAny>>> {
        let _guard = ExitGuard::new();
        let converted = match event {
            Event::Call(call) => {
                let time_left = self.run.with(|run| run.time_left())?.unwrap_or_default();
                let arguments =
                    FromSandbox::new(py, time_left).arguments(&call.args, &call.kwargs)?;
                let Some((args, kwargs)) = arguments else {
                    let refusal = Err::<Value, _>(answer::too_late());
                    self.run.with(|run| run.answer(call.id, refusal))?;
                    return Ok(None);
                };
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
                let (_, fields) = outcome::fields(py, outcome, self.limits.timeout)?;
                (intern!(py, "ended"), fields).into_bound_py_any(py)
            }
            other => Err(Error::new_err(format!("an unknown event: {other:?}"))),
        };
        converted.map(Some)
    }
}

#[pymethods]
impl Run {
    /// Blocks until the next event, or until a signal's handler raises.
    fn wait<'py>(&self, py: Python<'py>, wants_output: bool) -> PyResult<Bound<'py, PyAny>> {
        let until_signal_check = |run: &mut snipbox::Run| {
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
            if let Some(event) = self
                .run
                .without_gil(py, until_signal_check)?
                .map_err(|error| self.failure(error))?
                && let Some(converted) = self.to_python(py, event)?
            {
                return Ok(converted);
            }
            py.check_signals()?;
        }
    }

    /// The next event. If there is none yet, `notifier` is notified with `token`.
    fn poll<'py>(
        &self,
        notifier: &Bound<'py, Notifier>,
        token: u64,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, waker) = (notifier.py(), notifier.get().waker(token));
        let poll = |run: &mut snipbox::Run| run.poll_event(&mut Context::from_waker(&waker));
        while let Poll::Ready(event) = self.run.without_gil(py, poll)? {
            if let Some(converted) =
                self.to_python(py, event.map_err(|error| self.failure(error))?)?
            {
                return Ok(Some(converted));
            }
        }
        Ok(None)
    }

    /// Does nothing if the call was withdrawn.
    fn answer(&self, call: &Bound<'_, CallId>, answer: &Bound<'_, PyAny>) -> PyResult<()> {
        let id = call.get().0;
        let answer = match answer::pause_note(answer, &self.limits)? {
            Some(Ok(note)) => return self.run.with(|run| _ = run.pause(id, note)),
            Some(Err(error)) => Err(error),
            None => answer::read_or_refuse(answer, &self.limits)?,
        };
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
    paused: Closable<snipbox::Paused>,
    limits: Limits,
}

impl Paused {
    pub fn new(paused: snipbox::Paused, limits: Limits) -> Self {
        let when_empty = "this pause was resumed already, or abandoned; to resume one twice, load its dump twice";
        let paused = Closable::new(paused, when_empty);
        Self { paused, limits }
    }
}

#[pymethods]
impl Paused {
    /// The name, the arguments and the note of each call that waits, and the output so far.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let _guard = ExitGuard::new();
        let (waiting, stdout, stderr) = self.paused.with(|paused| {
            let (stdout, stderr) = (paused.stdout().to_owned(), paused.stderr().to_owned());
            (paused.waiting().to_vec(), stdout, stderr)
        })?;
        let mut from_sandbox = FromSandbox::new(py, self.limits.timeout);
        let waiting = waiting.into_iter().map(|(call, note)| {
            let (args, kwargs) = from_sandbox.arguments_or_opaque(&call.args, &call.kwargs)?;
            let (note, _) = from_sandbox.arguments_or_opaque(&[note], &[])?;
            Ok((call.name, args, kwargs, note.get_item(0)?))
        });
        (waiting.collect::<PyResult<Vec<_>>>()?, stdout, stderr).into_bound_py_any(py)
    }

    fn dump<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            py,
            &self.paused.without_gil(py, |it| it.dump())?,
        ))
    }

    /// Without an answer, the call is made again.
    fn resume(this: &Bound<'_, Self>, answer: Option<&Bound<'_, PyAny>>) -> PyResult<Run> {
        let Self { paused, limits } = this.get();
        let run = match answer.map(|it| answer::read(it, limits)).transpose()? {
            Some(Ok(ControlFlow::Continue(value))) => paused.take()?.resume(Ok(value)),
            Some(Ok(ControlFlow::Break(_))) => {
                return Err(PyTypeError::new_err("a paused run cannot be finished"));
            }
            Some(Err(error)) => paused.take()?.resume(Err(error)),
            None => paused.take()?.retry(),
        };
        Ok(Run {
            resumed: Some(this.clone().unbind()),
            ..Run::new(run, *limits)
        })
    }

    fn close(&self, py: Python<'_>) {
        self.paused.close(py);
    }
}
