//! An outcome as the tuple that `_outcome.py` takes apart.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use snipbox::Outcome;

use crate::errors::json;
use crate::values::Leaving;

pub fn fields<'py>(py: Python<'py>, outcome: &Outcome) -> PyResult<Bound<'py, PyAny>> {
    let files = outcome.files().iter().map(|file| {
        let contents = file.contents().map(|bytes| PyBytes::new(py, bytes));
        (file.path(), file.size(), contents)
    });
    let denials = outcome.denials().iter().map(|it| (it.name(), it.hint()));
    let plain = (
        PyString::intern(py, outcome.status().as_str()),
        outcome.summary(),
        outcome.stdout(),
        outcome.stderr(),
        Leaving::new(py).value(outcome.value())?,
        outcome.limit().map(|limit| limit.as_str()),
        outcome.duration().as_micros() as f64 / 1000.0,
        outcome.finished_by(),
        outcome.state_lost(),
        outcome.line(),
    );
    let error = outcome.error().map(json).transpose()?;
    (plain, error, Vec::from_iter(files), Vec::from_iter(denials)).into_bound_py_any(py)
}
