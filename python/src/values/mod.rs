//! Converts between CPython's objects and [`Value`](snipbox::Value). The builtin types are done
//! here, and the others by `_values.py`.

mod from_sandbox;
mod to_sandbox;

use pyo3::prelude::*;

pub use from_sandbox::FromSandbox;
pub use to_sandbox::{ToSandbox, for_json};

/// A function of `_values.py`, which is not imported until one is needed.
pub fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("snipbox._values")?.getattr(name)
}

/// The keywords of `int.to_bytes` and `int.from_bytes`.
fn signed(py: Python<'_>) -> PyResult<Bound<'_, pyo3::types::PyDict>> {
    pyo3::types::IntoPyDict::into_py_dict([("signed", true)], py)
}
