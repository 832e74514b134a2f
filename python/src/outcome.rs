//! An outcome as the tuple that `_outcome.py` takes apart.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use snipbox::{Exception, Limit, Outcome, Status};

use crate::values::Leaving;

const LATE: &str = "Error: rebuilding the result took longer than the run's timeout; return \
                    plainer data, or less of it";

/// Also gives the status, which is `limit` if rebuilding the value outlasts `timeout`.
pub fn fields<'py>(
    py: Python<'py>,
    outcome: &Outcome,
    timeout: Duration,
) -> PyResult<(Status, Bound<'py, PyAny>)> {
    let time_left = timeout.saturating_sub(outcome.duration());
    let value = Leaving::new(py, time_left).value(outcome.value())?;
    let (status, summary, limit) = match value {
        Some(_) => (outcome.status(), outcome.summary(), outcome.limit()),
        None => (Status::Limit, LATE, Some(Limit::Timeout)),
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
        outcome.duration().as_micros() as f64 / 1000.0,
        outcome.finished_by(),
        outcome.state_lost(),
        outcome.line(),
    );
    let error = outcome.error().map(|it| error_fields(py, it)).transpose()?;
    let fields = (plain, error, Vec::from_iter(files), Vec::from_iter(denials));
    Ok((status, fields.into_bound_py_any(py)?))
}

/// As in the command's JSON, whose text could be six times as large.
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
