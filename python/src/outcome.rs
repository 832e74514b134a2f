//! An outcome as the tuple that `_outcome.py` takes apart.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use snipbox::{Exception, Limit, Outcome, Status};

use crate::values::FromSandbox;

pub const REBUILD_TIMED_OUT: &str = "Error: rebuilding the result took longer than the run's timeout; return \
                    plainer data, or less of it";

/// The outcome as Rust has it. A reply is made from this, and not from the rebuilt Python objects,
/// whose `repr` can differ from the sandbox's.
#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct NativeOutcome {
    pub outcome: Outcome,
    pub rebuild_timed_out: bool,
}

/// The tuple, and the status, which is `limit` if rebuilding the value outlasts `timeout`.
pub fn fields<'py>(
    py: Python<'py>,
    outcome: Outcome,
    timeout: Duration,
) -> PyResult<(Status, Bound<'py, PyAny>)> {
    let time_left = timeout.saturating_sub(outcome.duration());
    let value = FromSandbox::new(py, time_left).value(outcome.value())?;
    let (status, summary, limit) = match value {
        Some(_) => (outcome.status(), outcome.summary(), outcome.limit()),
        None => (Status::Limit, REBUILD_TIMED_OUT, Some(Limit::Timeout)),
    };
    let files = outcome.files().iter().map(|file| {
        let contents = file.contents().map(|bytes| PyBytes::new(py, bytes));
        (file.path(), file.size(), contents)
    });
    let denials = outcome.denials().iter().map(|it| (it.name(), it.hint()));
    let plain = (
        PyString::intern(py, status.as_str()),
        summary,
        outcome.stdout(),
        outcome.stderr(),
        value,
        limit.map(Limit::as_str),
        milliseconds(outcome.duration()),
        outcome.finished_by(),
        outcome.state_lost(),
        outcome.line(),
    );
    let usage = (
        milliseconds(outcome.cpu_time()),
        outcome.peak_memory(),
        outcome.exit_code(),
    );
    let error = outcome.error().map(|it| error_fields(py, it)).transpose()?;
    let (plain, files, denials) = (
        plain.into_bound_py_any(py)?,
        Vec::from_iter(files).into_bound_py_any(py)?,
        Vec::from_iter(denials).into_bound_py_any(py)?,
    );
    let native = NativeOutcome {
        rebuild_timed_out: status != outcome.status(),
        outcome,
    };
    let fields = (plain, usage, error, files, denials, native);
    Ok((status, fields.into_bound_py_any(py)?))
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// The keys of the command's JSON. Built directly, since JSON text could be six times as large.
fn error_fields<'py>(py: Python<'py>, error: &Exception) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("type", error.type_name())?;
    fields.set_item("message", error.message())?;
    fields.set_item("line", error.line())?;
    fields.set_item("column", error.column())?;
    fields.set_item("end_column", error.end_column())?;
    fields.set_item("traceback", error.traceback())?;
    fields.set_item("hint", error.hint())?;
    Ok(fields)
}
