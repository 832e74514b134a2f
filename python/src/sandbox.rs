//! Sandboxes and sessions.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator};
use snipbox::{Isolation, Limits, batch, workbench};

use crate::allowlist::Allowlist;
use crate::batch::{Batch, Task};
use crate::closable::Closable;
use crate::errors::{Error, exception};
use crate::exit::ExitGuard;
use crate::run::{Paused, Run};
use crate::settings;
use crate::snippet::{self, Functions};

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Sandbox {
    sandbox: Closable<snipbox::Sandbox>,
    limits: Limits,
    isolation: Isolation,
}

impl Sandbox {
    pub fn handle(&self) -> PyResult<snipbox::Sandbox> {
        self.sandbox.with(|sandbox| sandbox.clone())
    }
}

#[pymethods]
impl Sandbox {
    #[new]
    fn new(
        allowlist: &Bound<'_, Allowlist>,
        options: &Bound<'_, PyDict>,
        functions: Functions,
    ) -> PyResult<Self> {
        let _guard = ExitGuard::new();
        let mut builder = settings::builder(&allowlist.get().0, options)?;
        for (name, is_awaitable) in functions {
            builder = match is_awaitable {
                true => builder.declare_awaitable_function(name),
                false => builder.declare_function(name),
            };
        }
        let sandbox = options.py().detach(|| builder.build()).map_err(exception)?;
        Ok(Self {
            limits: sandbox.limits(),
            isolation: sandbox.isolation(),
            sandbox: Closable::new(sandbox, "the sandbox is closed; make another"),
        })
    }

    fn start(
        &self,
        code: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        functions: Functions,
    ) -> PyResult<Run> {
        let (snippet, limits) =
            snippet::read(code, options, functions, self.limits, self.isolation)?;
        let run = self.handle()?.start(snippet).map_err(exception)?;
        Ok(Run::new(run, limits))
    }

    fn start_pausing(
        &self,
        code: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        names: Vec<String>,
    ) -> PyResult<Run> {
        let (snippet, limits) =
            snippet::read(code, options, Vec::new(), self.limits, self.isolation)?;
        let snippet = names
            .into_iter()
            .fold(snippet, |it, name| it.pause_at(name));
        let run = self.handle()?.start(snippet).map_err(exception)?;
        Ok(Run::new(run, limits))
    }

    fn load(&self, py: Python<'_>, saved: &[u8]) -> PyResult<Paused> {
        let sandbox = self.handle()?;
        let paused = py.detach(|| sandbox.load(saved)).map_err(exception)?;
        Ok(Paused::new(paused, self.limits))
    }

    fn session(&self) -> PyResult<Session> {
        Ok(Session {
            session: Closable::new(
                self.handle()?.session(),
                "the session is closed; make another",
            ),
            limits: self.limits,
            isolation: self.isolation,
        })
    }

    /// `begin` is called for each call of one of `functions`.
    fn task(
        &self,
        task: &Bound<'_, PyAny>,
        fail_fast: bool,
        functions: Functions,
        begin: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        Task::read(task, fail_fast, functions, begin, self.limits)
    }

    fn run_many(&self, tasks: Py<PyIterator>, jobs: Option<NonZeroUsize>) -> PyResult<Batch> {
        let jobs = jobs.unwrap_or_else(batch::default_jobs);
        Ok(Batch::new(
            &self.handle()?,
            tasks,
            jobs,
            self.limits.timeout,
        ))
    }

    fn describe(&self, py: Python<'_>, inputs: Vec<String>) -> PyResult<String> {
        let sandbox = self.handle()?;
        let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
        Ok(py.detach(|| workbench::describe(&sandbox, &[], &inputs)))
    }

    fn workspace(&self) -> PyResult<Option<PathBuf>> {
        let sandbox = self.handle()?;
        Ok(sandbox.workspace().map(|it| it.path().to_owned()))
    }

    /// A file of the workspace. No link is followed.
    fn read<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyBytes>> {
        let sandbox = self.handle()?;
        let Some(workspace) = sandbox.workspace() else {
            return Err(Error::new_err("the sandbox has no workspace"));
        };
        let contents = py.detach(|| workspace.read(path)).map_err(exception)?;
        Ok(PyBytes::new(py, &contents))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let Ok(sandbox) = self.sandbox.take() else {
            return Ok(());
        };
        py.detach(move || sandbox.cleanup()).map_err(exception)
    }
}

#[pyclass(frozen, module = "snipbox._snipbox")]
pub struct Session {
    session: Closable<snipbox::Session>,
    limits: Limits,
    isolation: Isolation,
}

#[pymethods]
impl Session {
    fn start(
        &self,
        code: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        functions: Functions,
    ) -> PyResult<Run> {
        let (snippet, limits) =
            snippet::read(code, options, functions, self.limits, self.isolation)?;
        let run = self.session.with(|session| session.start(snippet))?;
        Ok(Run::new(run.map_err(exception)?, limits))
    }

    /// Writes `contents`, or reads if there are none.
    fn transfer<'py>(
        &self,
        py: Python<'py>,
        path: &str,
        contents: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let contents = contents.map(<[u8]>::to_vec);
        let transfer = self.session.with(|it| it.transfer(path, contents))?;
        let read = py.detach(|| transfer?.finish()).map_err(exception)?;
        Ok(PyBytes::new(py, &read))
    }

    fn close(&self, py: Python<'_>) {
        self.session.close(py);
    }
}
