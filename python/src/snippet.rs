//! The arguments of `run()`.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use snipbox::config::{Scope, Setting};
use snipbox::{Isolation, Limits, Snippet};

use crate::errors::exception;
use crate::exit::ExitGuard;
use crate::keywords::{self, PATH, TEXT};
use crate::values::ToSandbox;

/// Names of host functions, each with whether the snippet awaits it.
pub type Functions = Vec<(String, bool)>;

/// Stops, from any thread, the runs that were given it as `cancel`.
#[pyclass(frozen, module = "snipbox")]
pub struct CancelHandle(snipbox::CancelHandle);

#[pymethods]
impl CancelHandle {
    #[new]
    fn new() -> Self {
        Self(snipbox::CancelHandle::new())
    }

    /// Ends every run that holds this handle, now or later, with the status `cancelled`.
    fn cancel(&self) {
        self.0.cancel();
    }
}

/// The snippet, and the limits on converting its values: the sandbox's, with the run's own timeout.
pub fn read(
    code: &Bound<'_, PyAny>,
    options: &Bound<'_, PyDict>,
    functions: Functions,
    sandbox_limits: Limits,
    isolation: Isolation,
) -> PyResult<(Snippet<'static>, Limits)> {
    let _guard = ExitGuard::new();
    let Ok(code) = code.cast::<PyString>() else {
        let message = format!("code must be a str, not {}", code.get_type().name()?);
        return Err(PyTypeError::new_err(message));
    };
    let mut snippet = Snippet::new(source(code)?);
    let mut limits = sandbox_limits;
    for keyword in keywords::given(options)? {
        match keyword.name.as_str() {
            "inputs" => {
                let mut to_sandbox = ToSandbox::within(sandbox_limits.max_memory);
                for (name, input) in keyword.entries()? {
                    let value = to_sandbox.named(&input.name, &input.value)?;
                    snippet = snippet.input_value(name.get::<String>(TEXT)?, value);
                }
            }
            "files" => {
                for (path, contents) in keyword.entries()? {
                    let text = path.get::<PathBuf>(PATH)?.into_os_string().into_string();
                    let text = text.map_err(|_| path.wrong_value("valid Unicode"))?;
                    snippet = snippet.file(text, contents.bytes()?);
                }
            }
            "stdin" => snippet = snippet.stdin(keyword.bytes()?),
            "filename" => snippet = snippet.filename(keyword.get::<String>(TEXT)?),
            "seed" => snippet = snippet.seed(keyword.seed()?),
            "now" => snippet = snippet.now(keyword.moment()?),
            "cancel" => {
                let handle: Py<CancelHandle> = keyword.get("a snipbox.CancelHandle")?;
                snippet = snippet.cancel_handle(handle.get().0.clone());
            }
            name => {
                let setting = Setting::named(name).filter(|setting| setting.is_per_run());
                let setting = setting.ok_or_else(|| keyword.unexpected())?;
                // `Limits` alone would not show a keyword that repeats the sandbox's value.
                (setting.check_level(isolation, Scope::Run)).map_err(exception)?;
                limits.set(setting, &keyword.value_for(setting)?);
            }
        }
    }
    if limits != sandbox_limits {
        snippet = snippet.limits(limits);
    }
    let declare =
        |snippet: Snippet<'static>, (name, is_awaitable): (String, bool)| match is_awaitable {
            true => snippet.declare_awaitable_function(name),
            false => snippet.declare_function(name),
        };
    let mut for_values = sandbox_limits;
    for_values.timeout = limits.timeout.min(sandbox_limits.timeout);
    Ok((functions.into_iter().fold(snippet, declare), for_values))
}

/// A model's reply can hold a lone surrogate. As an escape it means the same in a string, and
/// anywhere else it is the snippet's own syntax error.
pub fn source(code: &Bound<'_, PyString>) -> PyResult<String> {
    code.to_str().map(str::to_owned).or_else(|_| {
        let escaped = code.call_method1("encode", ("utf-8", "backslashreplace"))?;
        escaped.call_method0("decode")?.extract()
    })
}
