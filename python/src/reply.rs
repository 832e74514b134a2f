//! An outcome as a reply for a model.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use snipbox::{Reply, ReplyOptions, ReplyParts};

use crate::exit::ExitGuard;
use crate::outcome::{NativeOutcome, REBUILD_TIMED_OUT};
use crate::sandbox::Sandbox;

/// A MIME type and a file's bytes.
type Picture = (&'static str, Vec<u8>);

/// The MIME type of a picture that a model may be sent. Raises `ValueError` for another.
#[pyfunction]
pub fn picture_type(py: Python<'_>, bytes: &[u8]) -> PyResult<&'static str> {
    let _guard = ExitGuard::new();
    let picture = py.detach(|| snipbox::Picture::new(bytes.to_vec()));
    let picture = picture.map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok(picture.mime_type)
}

#[pymethods]
impl NativeOutcome {
    /// The text and the pictures. `value` is shown in place of the outcome's own.
    fn reply(
        &self,
        sandbox: &Bound<'_, Sandbox>,
        max_bytes: usize,
        parts: &str,
        preface: Option<&str>,
        value: Option<&str>,
    ) -> PyResult<(String, Vec<Picture>)> {
        let _guard = ExitGuard::new();
        let mut options = ReplyOptions::new(max_bytes).parts(match parts {
            "all" => ReplyParts::All,
            "logs" => ReplyParts::Logs,
            "failure" => ReplyParts::Failure,
            _ => return Err(PyValueError::new_err("parts is all, logs or failure")),
        });
        if let Some(preface) = preface {
            options = options.preface(preface);
        }
        if let Some(value) = self
            .rebuild_timed_out
            .then_some(REBUILD_TIMED_OUT)
            .or(value)
        {
            options = options.value(value);
        }
        let (py, sandbox) = (sandbox.py(), sandbox.get().handle()?);
        let reply = py.detach(move || Reply::new(&sandbox, &self.outcome, &options));
        let pictures = reply.pictures.into_iter();
        Ok((
            reply.text,
            pictures.map(|it| (it.mime_type, it.bytes)).collect(),
        ))
    }
}
