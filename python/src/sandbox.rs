//! Sandboxes and sessions.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator};
use snipbox::{Isolation, Limits, Snippet, batch, workbench};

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

    /// With `pause_at`, even an empty one, the run can pause.
    #[pyo3(signature = (code, options, functions, pause_at = None))]
    fn start(
        &self,
        code: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        functions: Functions,
        pause_at: Option<Vec<String>>,
    ) -> PyResult<Run> {
        let (snippet, limits) =
            snippet::read(code, options, functions, self.limits, self.isolation)?;
        let run = self.handle()?.start(pausing(snippet, pause_at));
        Ok(Run::new(run.map_err(exception)?, limits))
    }

    fn load(&self, py: Python<'_>, saved: &[u8]) -> PyResult<(Paused, Option<Session>)> {
        let sandbox = self.handle()?;
        let paused = py.detach(|| sandbox.load(saved)).map_err(exception)?;
        let session = paused.session().map(Session::new);
        Ok((Paused::new(paused, self.limits), session))
    }

    fn load_session(&self, py: Python<'_>, saved: &[u8]) -> PyResult<Session> {
        let sandbox = self.handle()?;
        let session = py.detach(|| sandbox.load_session(saved));
        Ok(Session::new(session.map_err(exception)?))
    }

    fn session(&self, durable: bool) -> PyResult<Session> {
        let sandbox = self.handle()?;
        Ok(Session::new(match durable {
            true => sandbox.durable_session().map_err(exception)?,
            false => sandbox.session(),
        }))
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

fn pausing(snippet: Snippet<'static>, pause_at: Option<Vec<String>>) -> Snippet<'static> {
    match pause_at {
        Some(names) => names
            .into_iter()
            .fold(snippet.pausable(), Snippet::pause_at),
        None => snippet,
    }
}

impl Session {
    fn new(session: snipbox::Session) -> Self {
        Self {
            limits: session.sandbox().limits(),
            isolation: session.sandbox().isolation(),
            session: Closable::new(session, "the session is closed; make another"),
        }
    }
}

#[pymethods]
impl Session {
    fn is_durable(&self) -> PyResult<bool> {
        self.session.with(|session| session.is_durable())
    }

    fn dump<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let saved = self.session.with(|session| session.dump())?;
        Ok(PyBytes::new(py, &saved.map_err(exception)?))
    }

    #[pyo3(signature = (code, options, functions, pause_at = None))]
    fn start(
        &self,
        code: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        functions: Functions,
        pause_at: Option<Vec<String>>,
    ) -> PyResult<Run> {
        let (snippet, limits) =
            snippet::read(code, options, functions, self.limits, self.isolation)?;
        let snippet = pausing(snippet, pause_at);
        let run = self.session.with(|session| session.start(snippet))?;
        Ok(Run::new(run.map_err(exception)?, limits))
    }

    fn is_stopping(&self) -> bool {
        self.session.with(|it| it.is_stopping()).unwrap_or(false)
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
