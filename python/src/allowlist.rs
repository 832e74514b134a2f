//! An allowlist, and the workbench's reports on it as JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use snipbox::workbench::{self, CheckOptions, Script, SuggestOptions};

use crate::errors::{exception, json};

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Allowlist(pub snipbox::Allowlist);

#[pymethods]
impl Allowlist {
    #[staticmethod]
    fn named(name: &str) -> PyResult<Self> {
        wrap(snipbox::Allowlist::load(name))
    }

    #[staticmethod]
    fn from_path(path: PathBuf) -> PyResult<Self> {
        wrap(snipbox::Allowlist::from_path(path))
    }

    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        wrap(snipbox::Allowlist::from_toml(text))
    }

    #[staticmethod]
    fn from_snapshot(text: &str) -> PyResult<Self> {
        wrap(snipbox::Allowlist::from_snapshot(text))
    }

    fn snapshot(&self) -> String {
        self.0.to_snapshot()
    }

    fn widened(&self, builtins: Vec<String>, modules: Vec<String>) -> PyResult<Self> {
        let widened = self.0.clone().allow(builtins);
        wrap(widened.and_then(|it| it.allow_modules(modules)))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn extends_warning(&self) -> Option<&str> {
        self.0.extends_warning()
    }

    /// Its timeout, unless that is only the default. A pickled one does not say what set it.
    fn own_timeout(&self) -> Option<String> {
        let is_default = self.0.limits().timeout == snipbox::Limits::default().timeout;
        let mut limits = snipbox::workbench::show(&self.0).limits.into_iter();
        let timeout = limits.find(|it| it.name == "timeout")?;
        (timeout.from.is_some() || !is_default).then_some(timeout.value)
    }

    fn builtins(&self) -> Vec<&str> {
        self.0.builtins().collect()
    }

    fn modules(&self) -> Vec<&str> {
        self.0.modules().collect()
    }

    fn check(
        &self,
        py: Python<'_>,
        scripts: Vec<(String, String)>,
        defined: Vec<String>,
        docker: bool,
        libraries: Vec<PathBuf>,
    ) -> PyResult<String> {
        let options = check_options(defined, docker, libraries)?;
        json(&py.detach(|| workbench::check(&self.0, &named(scripts), &options)))
    }

    /// The suggestion as JSON, and as an allowlist file.
    #[staticmethod]
    fn suggest(
        py: Python<'_>,
        scripts: Vec<(String, String)>,
        defined: Vec<String>,
        docker: bool,
        libraries: Vec<PathBuf>,
        whole_modules: bool,
        extends: Option<&Bound<'_, Self>>,
    ) -> PyResult<(String, String)> {
        let options = check_options(defined, docker, libraries)?;
        let mut options = SuggestOptions::new()
            .check_options(options)
            .whole_modules(whole_modules);
        if let Some(base) = extends {
            options = options.extends(base.get().0.clone());
        }
        let suggestion = py.detach(|| workbench::suggest(&named(scripts), &options));
        Ok((json(&suggestion)?, suggestion.to_toml()))
    }

    fn audit(&self, py: Python<'_>) -> PyResult<String> {
        json(&py.detach(|| workbench::audit(&self.0)).map_err(exception)?)
    }
}

fn wrap(loaded: Result<snipbox::Allowlist, snipbox::AllowlistError>) -> PyResult<Allowlist> {
    loaded.map(Allowlist).map_err(exception)
}

fn check_options(
    defined: Vec<String>,
    docker: bool,
    libraries: Vec<PathBuf>,
) -> PyResult<CheckOptions> {
    let options = CheckOptions::new().define(defined).docker(docker);
    (libraries.iter().try_fold(options, CheckOptions::library)).map_err(exception)
}

fn named(scripts: Vec<(String, String)>) -> Vec<Script> {
    let script = |(name, code): (String, String)| Script::new(name, &code);
    scripts.into_iter().map(script).collect()
}
