//! A tool's result or exception, as `_tools.py` gives it.

use std::ops::ControlFlow;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use snipbox::{HostError, Limits, Value};

use crate::exit::ExitGuard;
use crate::values::ToSandbox;

/// `Break` ends the run. Its value stays on Python's side.
pub type Answer = Result<ControlFlow<Value, Value>, HostError>;

/// For a call whose arguments could not be rebuilt in time. The tool is not called.
pub fn too_late() -> HostError {
    let message = "rebuilding the arguments took longer than the run's timeout; pass plainer data, \
                   or less of it";
    HostError::new("TimeoutError", message)
}

/// Fails with a `TypeError` or a `ValueError` for a value that cannot enter the sandbox.
pub fn read(answer: &Bound<'_, PyAny>, limits: &Limits) -> PyResult<Answer> {
    let _guard = ExitGuard::new();
    let (kind, payload): (Bound<'_, PyAny>, Bound<'_, PyAny>) = answer.extract()?;
    Ok(match kind.extract::<&str>()? {
        "return" => {
            let value = ToSandbox::within(limits.max_memory).named("the result", &payload)?;
            Ok(ControlFlow::Continue(value))
        }
        "raise" => {
            let (type_name, message): (String, String) = payload.extract()?;
            Err(HostError::new(type_name, message))
        }
        "pause" => Err("the function asked to pause this run, which cannot pause".into()),
        _ => Ok(ControlFlow::Break(Value::None)),
    })
}

/// The note of a tool that asks to pause, or else `None`. One that is not plain data raises in the
/// snippet.
pub fn pause_note(
    answer: &Bound<'_, PyAny>,
    limits: &Limits,
) -> PyResult<Option<Result<Value, HostError>>> {
    let _guard = ExitGuard::new();
    let (kind, note): (Bound<'_, PyAny>, Bound<'_, PyAny>) = answer.extract()?;
    Ok((kind.extract::<&str>()? == "pause").then(|| {
        let note = ToSandbox::within(limits.max_memory).named("the note of Pause", &note);
        note.map_err(|error| HostError::new("TypeError", error.value(answer.py()).to_string()))
    }))
}

/// Like [`read`], but such a value raises in the snippet.
pub fn read_or_refuse(answer: &Bound<'_, PyAny>, limits: &Limits) -> PyResult<Answer> {
    let _guard = ExitGuard::new();
    let py = answer.py();
    read(answer, limits).or_else(|error| match error.is_instance_of::<PyException>(py) {
        true => Ok(Err(HostError::new(
            "TypeError",
            error.value(py).to_string(),
        ))),
        false => Err(error),
    })
}
