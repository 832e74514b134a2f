//! `snipbox._snipbox`, the native part of the Python package. `_snipbox.pyi` has its types.
//!
//! It converts values and waits without the GIL. Tools, and so the loops that call them, are in
//! Python.

mod allowlist;
mod answer;
mod batch;
mod closable;
mod errors;
mod exit;
mod keywords;
mod notifier;
mod outcome;
mod problem;
mod reply;
mod run;
mod sandbox;
mod settings;
mod snippet;
mod task;
mod values;

use std::time::Duration;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

/// How long a wait lasts before Python gets to act on a signal.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(50);

// A worker imports this module alone, so nothing here imports the package until it is called.
#[pymodule(gil_used = true)]
mod _snipbox {
    use std::ffi::OsString;
    use std::io::Write;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    use crate::exit::ExitGuard;

    #[pymodule_export]
    use crate::allowlist::Allowlist;
    #[pymodule_export]
    use crate::batch::{Batch, Reply, Task};
    #[pymodule_export]
    use crate::notifier::Notifier;
    #[pymodule_export]
    use crate::outcome::NativeOutcome;
    #[pymodule_export]
    use crate::problem::{problem_fields, task_for};
    #[pymodule_export]
    use crate::reply::picture_type;
    #[pymodule_export]
    use crate::run::{CallId, Paused, Run};
    #[pymodule_export]
    use crate::sandbox::{Sandbox, Session};
    #[pymodule_export]
    use crate::settings::settings;
    #[pymodule_export]
    use crate::snippet::CancelHandle;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn task_keys() -> Vec<&'static str> {
        snipbox::batch::Task::KEYS.to_vec()
    }

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        snipbox::config::EntryPoint::Python.set_current();
        Ok(())
    }

    #[pyfunction]
    fn set_worker(program: PathBuf, arguments: Vec<OsString>) {
        snipbox::set_default_worker(program, arguments);
    }

    #[pyfunction]
    fn serve_if_worker() {
        snipbox::serve_if_worker();
    }

    #[pyfunction]
    fn command(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| {
            let exit_code = snipbox::cli::main(words);
            // Only a Rust program's own exit does this.
            let _ = std::io::stdout().flush();
            exit_code
        })
    }

    #[pyfunction]
    fn escape_controls(text: &str) -> String {
        snipbox::escape_controls(text).into_owned()
    }

    #[pyfunction]
    fn parse_size(text: &str) -> PyResult<u64> {
        let size = snipbox::Limits::parse_size(text);
        size.map_err(|cause| pyo3::exceptions::PyValueError::new_err(cause.to_string()))
    }

    /// Raises if `object` could not be an input or a tool's result.
    #[pyfunction]
    fn require_plain(object: &Bound<'_, PyAny>) -> PyResult<()> {
        let _guard = ExitGuard::new();
        let mut to_sandbox =
            crate::values::ToSandbox::within(snipbox::Limits::default().max_memory);
        to_sandbox.named("the value", object).map(drop)
    }

    #[pyfunction]
    fn to_json(object: &Bound<'_, PyAny>) -> PyResult<String> {
        let _guard = ExitGuard::new();
        Ok(crate::values::for_json(object)?.to_json())
    }
}
