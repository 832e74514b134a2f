//! A Python object as a task, and a verdict as the tuple that `_many.py` takes apart.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use snipbox::batch::{Graded, Task};
use snipbox::{Error, Limits, Status, Value};

use crate::values::ToSandbox;
use crate::{outcome, snippet};

/// A copy of `task`, for [`Task::from_value`].
pub fn to_value(task: &Bound<'_, PyAny>, limits: &Limits) -> PyResult<Value> {
    if let Ok(code) = task.cast::<PyString>() {
        return snippet::source(code).map(Value::Str);
    }
    let Ok(task) = task.cast::<PyMapping>() else {
        let type_name = task.get_type().name()?.to_string();
        return Ok(Value::other(type_name, String::new()));
    };
    let entry = |pair: Bound<'_, PyAny>| {
        let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair.extract()?;
        let key = key.str()?.to_string();
        let value = match value.cast::<PyString>() {
            _ if !Task::reads_value_of(&key) => Value::None,
            Ok(code) if key == "code" => Value::Str(snippet::source(code)?),
            _ => ToSandbox::within(Task::max_size(limits)).named(&key, &value)?,
        };
        Ok((Value::Str(key), value))
    };
    let pairs = task.items()?.iter().map(entry).collect::<PyResult<_>>();
    pairs.map(Value::Dict)
}

/// The fields of a `Failure`.
pub fn failure<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let kind = match error {
        Error::Task(error) => error.kind().as_str(),
        _ if error.is_task_fault() => "task",
        _ => "sandbox",
    };
    let fields = PyDict::new(py);
    fields.set_item("kind", kind)?;
    fields.set_item("message", error.to_string())?;
    Ok(fields.into_any())
}

/// The outcome's fields, its summary if its value could not be rebuilt in time, and the verdict.
pub fn result<'py>(
    py: Python<'py>,
    graded: Graded,
    timeout: Duration,
) -> PyResult<Bound<'py, PyAny>> {
    let outcome = graded.outcome;
    let summary = (outcome.status() == Status::Ok).then(|| outcome.summary().to_owned());
    // The tests together may have taken longer than one timeout.
    let timeout = timeout + outcome.duration();
    let (status, fields) = outcome::fields(py, outcome, timeout)?;
    let tests = Vec::from_iter(graded.tests.into_iter().map(|test| {
        let status = test.status.map(Status::as_str);
        (
            test.passed,
            test.reason,
            status,
            test.cpu_ms,
            test.peak_memory,
        )
    }));
    let lacked = Vec::from_iter(graded.lacked.iter().map(|it| (it.name(), it.hint())));
    let verdict = (graded.passed, graded.score, graded.reason, tests, lacked);
    (fields, summary.filter(|_| status != Status::Ok), verdict).into_bound_py_any(py)
}
