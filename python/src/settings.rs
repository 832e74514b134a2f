//! The keywords of `Sandbox()`.

use std::ffi::CString;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use snipbox::config::{Config, Setting};
use snipbox::{Allowlist, Sandbox, SandboxBuilder};

use crate::keywords;

pub fn builder(allowlist: &Allowlist, options: &Bound<'_, PyDict>) -> PyResult<SandboxBuilder> {
    let mut config = Config::default();
    for keyword in keywords::given(options)? {
        let setting = Setting::named(&keyword.name).ok_or_else(|| keyword.unexpected())?;
        config.set_value(setting, keyword.value_for(setting)?);
    }
    for warning in allowlist.limits().warnings(config.isolation()) {
        // The third frame is the one that called `Sandbox()`.
        let (py, text) = (options.py(), CString::new(warning)?);
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &text, 3)?;
    }
    Ok(Sandbox::builder()
        .allowlist(allowlist.clone())
        .config(config))
}

/// Each setting's name, its levels and whether a run may set it, for the test of the `TypedDict`s.
#[pyfunction]
pub fn settings() -> Vec<(&'static str, Vec<&'static str>, bool)> {
    let row = |it: &Setting| {
        let levels = it.levels().iter().map(|level| level.as_str());
        (it.name(), levels.collect(), it.is_per_run())
    };
    Setting::ALL.iter().map(row).collect()
}
