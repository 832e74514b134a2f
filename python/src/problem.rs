//! Makes a task of a model's completion and a dataset's row, for `Reward`.

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use snipbox::problem::{Answer, Problem};

use crate::exit::ExitGuard;
use crate::values::{FromSandbox, ToSandbox};

/// The row is the caller's own, and the grader bounds the task.
const NO_DEADLINE: Duration = Duration::from_hours(24);

/// The columns that `task_for` reads: all, those that can hold the tests, and the task's settings.
#[pyfunction]
pub fn problem_fields() -> [Vec<&'static str>; 3] {
    [Problem::FIELDS, &Problem::TEST_FIELDS, &Problem::SETTINGS].map(Vec::from)
}

#[pyfunction]
pub fn task_for<'py>(
    completion: &str,
    row: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (_guard, py) = (ExitGuard::new(), row.py());
    let row = ToSandbox::within(u64::MAX).named("a test", row)?;
    let task = py.detach(|| Ok(Problem::from_row(&row)?.into_task(Answer::Completion(completion))));
    let task = task.map_err(PyValueError::new_err::<String>)?;
    FromSandbox::new(py, NO_DEADLINE).value(&task)
}
