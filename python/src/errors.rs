//! The crate's errors as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(snipbox._errors, Error);
pyo3::import_exception!(snipbox._errors, AllowlistError);
pyo3::import_exception!(snipbox._errors, Busy);
pyo3::import_exception!(snipbox._errors, Diverged);

pub fn exception(error: impl Into<snipbox::Error>) -> PyErr {
    use snipbox::Error as E;
    let error = error.into();
    let message = error.to_string();
    match error {
        E::SessionFile { cause, .. } => std::io::Error::new(cause.kind(), message).into(),
        E::Allowlist(_) => AllowlistError::new_err(message),
        E::Setting(_)
        | E::Name { .. }
        | E::Input { .. }
        | E::Value(_)
        | E::Unsupported { .. }
        | E::Folder { .. }
        | E::Path { .. } => PyValueError::new_err(message),
        E::Process(snipbox::ProcessError::Busy { .. }) => Busy::new_err(message),
        E::Diverged { .. } | E::StateLost { .. } => Diverged::new_err(message),
        _ => Error::new_err(message),
    }
}

pub fn json(data: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(data).map_err(|error| Error::new_err(error.to_string()))
}
