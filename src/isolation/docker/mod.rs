//! Docker isolation: CPython in a locked container, one for each run or session.
//!
//! `docker run` starts a supervisor (`runner/supervisor.py`), which waits. The snippet is sent only
//! after the engine's record and the supervisor's report show every limit in place.

mod client;
mod confinement;
mod container;
mod engine;
mod error;
mod old_python;
mod options;
mod runner;
mod stack;
mod stdin_writer;
mod worker;

use std::path::Path;
use std::sync::{Arc, Mutex, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::config::{Limits, Options, Scope, Setting};
use crate::error::Error;
use crate::forks::PerProcess;
use crate::isolation::{Backend, Worker, WorkerRequest};
use crate::workspace::Workspace;
use client::Exit;
use confinement::{Confinement, ContainerFacts};
use container::{Container, Report};
use engine::Engine;
use options::PullProgress;
use worker::{DockerWorker, NO_CPU_TIME};

pub use error::DockerError;
pub use options::DockerOptions;

/// How often a wait looks at its `CancelHandle`.
const POLL: Duration = Duration::from_millis(10);

/// How long a container may take to start.
const START_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct DockerBackend {
    grants: Grants,
    options: Options,
    on_pull: PullProgress,
    engine: Arc<Engine>,
    workspace: Arc<Workspace>,
    /// Whether the image is known to be there. Locked during a pull, so that there is only one.
    has_image: PerProcess<Mutex<bool>>,
}

impl DockerBackend {
    pub fn new(grants: &Grants, options: &Options, on_pull: PullProgress) -> Result<Self, Error> {
        let workspace = match &options.workspace {
            Some(folder) => Workspace::supplied(folder)?,
            None => Workspace::temporary()?,
        };
        mount_path(Setting::Workspace, workspace.path())?;
        for (folder, at) in &options.mounts {
            mount_path(Setting::Mounts, folder)?;
            mount_path(Setting::Mounts, at.as_ref())?;
        }
        let engine = Engine::connect(options.docker_program.clone())?;
        engine.remove_unstarted();
        Workspace::sweep(|abandoned| engine.remove_users_of(abandoned));
        Ok(Self {
            grants: grants.clone(),
            options: options.clone(),
            on_pull,
            engine: Arc::new(engine),
            workspace: Arc::new(workspace),
            has_image: PerProcess::new(),
        })
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    /// Returns `false` if `cancel` fired first.
    fn await_image(&self, cancel: &CancelHandle) -> Result<bool, DockerError> {
        while !cancel.is_cancelled() {
            let mut has_image = match self.has_image.get().try_lock() {
                Ok(guard) => guard,
                Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {
                    thread::sleep(POLL);
                    continue;
                }
            };
            *has_image = *has_image
                || self
                    .engine
                    .provide_image(&self.options, &self.on_pull, cancel)?;
            return Ok(*has_image);
        }
        Ok(false)
    }

    /// Starts a container and checks it.
    fn launch(&self, wanted: &WorkerRequest, cancel: &CancelHandle) -> Result<DockerWorker, Error> {
        let limits = &wanted.limits;
        let workspace = match wanted.has_own_workspace && self.options.workspace.is_none() {
            true => Arc::new(Workspace::temporary()?),
            false => self.workspace.clone(),
        };
        let before = workspace.prepare()?;
        let confinement = Confinement {
            options: &self.options,
            memory: limits.max_memory.min(i64::MAX as u64),
            max_recursion: limits.max_recursion,
            user: if self.engine.rootless {
                (0, 0)
            } else {
                (before.uid, before.gid)
            },
        };
        let name = engine::container_name();
        let mut args = vec!["run".to_owned()];
        args.extend(confinement.flags(&name, mount_path(Setting::Workspace, workspace.path())?));
        args.push(self.options.image.clone());
        args.extend(runner::ARGUMENTS.map(String::from));
        let bundle = runner::bundle(&self.grants, wanted, &self.options.mounts);
        let mut container = Container::spawn(self.engine.clone(), name, &args, bundle)?;

        let found = self.await_ready(&mut container, limits, cancel)?;
        let record = self.engine.inspect(&container.name, cancel)?;
        // An engine that dropped one flag cannot be counted on to remove the container.
        confinement
            .verify(&record, &found)
            .inspect_err(|_| self.engine.remove(&container.name))?;
        if !found.saw_workspace(before, workspace.prepare()?) {
            let detail = "it mounted another folder of the same path";
            return Err(invisible(workspace.path(), detail.into()).into());
        }
        if !found.workspace_usable {
            let detail = "the container may not use the folder; if the daemon has userns-remap \
                          or SELinux, give it access";
            return Err(invisible(workspace.path(), detail.into()).into());
        }
        let mut mounts = self.options.mounts.iter().zip(&found.mounts_readable);
        if let Some(((folder, _), _)) = mounts.find(|(_, is_readable)| !**is_readable) {
            let (path, user) = (folder.clone(), confinement.user.0);
            return Err(DockerError::MountUnreadable { path, user }.into());
        }
        if limits.cpu_time.is_some() && !found.counts_cpu_time {
            return Err(DockerError::LimitDropped { limit: NO_CPU_TIME }.into());
        }
        Ok(DockerWorker::new(container, workspace, wanted, &found))
    }

    fn await_ready(
        &self,
        container: &mut Container,
        limits: &Limits,
        cancel: &CancelHandle,
    ) -> Result<ContainerFacts, DockerError> {
        let started = Instant::now();
        while started.elapsed() < START_TIMEOUT && !cancel.is_cancelled() {
            let facts = match container.receive(Instant::now() + POLL) {
                None => continue,
                Some(Report::Gone) => return Err(self.why_not_started(container, limits)),
                Some(Report::Ready(json)) => serde_json::from_slice(&json).ok(),
                Some(_) => None,
            };
            return facts.ok_or_else(|| self.no_python("it printed something else".into()));
        }
        Err(DockerError::Start {
            detail: format!("it was not ready after {} s", START_TIMEOUT.as_secs()),
        })
    }

    fn why_not_started(&self, container: &mut Container, limits: &Limits) -> DockerError {
        let (exit, detail) = container.exit_and_stderr();
        let code = exit.and_then(Exit::code);
        let said = detail.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if engine::is_unreachable(&detail) {
            engine::unreachable(detail)
        } else if says(&[
            "bind source path",
            "mounts denied",
            "statfs ",
            "mount source path",
        ]) {
            let mut mounts = self
                .options
                .mounts
                .iter()
                .map(|(folder, _)| folder.as_path());
            let named = mounts.find(|folder| detail.contains(&*folder.to_string_lossy()));
            invisible(named.unwrap_or(self.workspace.path()), detail)
        } else if says(&["no such image", "image not known"]) {
            if let Ok(mut has_image) = self.has_image.get().try_lock() {
                *has_image = false;
            }
            let image = self.options.image.clone();
            DockerError::ImageMissing { image, detail }
        } else if says(&[
            "executable file",
            "exec: ",
            "exec format error",
            "unknown option: -",
        ]) || matches!(code, Some(0 | 127 | runner::UNUSABLE_PYTHON))
        {
            self.no_python(detail)
        } else if container.ran_out_of_memory(exit) == Some(true) {
            too_little_memory(limits)
        } else {
            DockerError::Start { detail }
        }
    }

    fn no_python(&self, detail: String) -> DockerError {
        DockerError::NoPython {
            image: self.options.image.clone(),
            python: self.options.python.clone(),
            detail,
        }
    }
}

impl Backend for DockerBackend {
    fn worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        if !self.await_image(cancel)? {
            return Ok(None);
        }
        let worker = self.launch(wanted, cancel);
        if cancel.is_cancelled() {
            return Ok(None);
        }
        Ok(Some(Box::new(worker?)))
    }
}

/// A path as the engine's API takes it.
fn mount_path(setting: Setting, path: &Path) -> Result<&str, DockerError> {
    // The client trims the value, and would mount another folder.
    let intact = |text: &&str| text.trim_end() == *text && !text.contains('\r');
    path.to_str()
        .filter(intact)
        .ok_or_else(|| DockerError::InvalidSetting {
            setting: setting.spell(Scope::Sandbox),
            value: format!("{path:?}"),
            expected: "a UTF-8 path with no carriage return, and no space at its end",
        })
}

fn invisible(path: &Path, detail: String) -> DockerError {
    let path = path.to_owned();
    DockerError::WorkspaceInvisible { path, detail }
}

fn too_little_memory(limits: &Limits) -> DockerError {
    DockerError::InvalidSetting {
        setting: Setting::MaxMemory.spell(Scope::Sandbox),
        value: Limits::format_size(limits.max_memory),
        expected: "enough for the image's Python to start",
    }
}
