//! Collects a sandbox's settings and checks them together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::allocator;
use crate::allowlist::{Allowlist, Limits};
use crate::error::Error;
use crate::isolation::docker::{DockerBackend, DockerOptions};
use crate::isolation::in_process::InProcessBackend;
use crate::isolation::process::{ProcessBackend, ProcessOptions};
use crate::isolation::{Backend, Isolation};
use crate::outcome::Limit;
use crate::run::Start;
use crate::run::functions::{Answerer, DynamicFunction, Function, HostFunction};
use crate::run::pool::{Queue, WorkerPool};
use crate::run::shared::Shared;
use crate::workspace::Workspace;
use crate::workspace::{Folders, check_mounts};

/// The settings of a [`Sandbox`]. A limit set here overrides the allowlist's.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SandboxBuilder {
    allowlist: Option<Allowlist>,
    isolation: Option<Isolation>,
    limits: Option<Limits>,
    timeout: Option<Duration>,
    max_memory: Option<u64>,
    max_output: Option<u64>,
    max_source: Option<u64>,
    max_recursion: Option<u32>,
    cpu_time: Option<Duration>,
    max_host_calls: Option<u64>,
    max_written: Option<u64>,
    workspace: Option<PathBuf>,
    mounts: Vec<(PathBuf, String)>,
    start: Start,
    is_executor_off: bool,
    functions: Vec<Function<'static>>,
    docker: DockerOptions,
    process: ProcessOptions,
}

impl SandboxBuilder {
    /// What snippets may use. The default is the `minimal` preset.
    pub fn allowlist(mut self, allowlist: Allowlist) -> Self {
        self.allowlist = Some(allowlist);
        self
    }

    /// Where snippets run. The default is [`Isolation::InProcess`].
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.isolation = Some(isolation);
        self
    }

    /// Every limit at once, in place of the allowlist's and of any that were set before.
    pub fn limits(self, limits: Limits) -> Self {
        Self {
            limits: Some(limits),
            timeout: None,
            max_memory: None,
            max_output: None,
            max_source: None,
            max_recursion: None,
            cpu_time: None,
            max_host_calls: None,
            max_written: None,
            ..self
        }
    }

    /// The wall-clock time of a run, host functions included.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// The memory of a run, or of a whole session. In-process, this needs
    /// [`Allocator`](crate::Allocator).
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.max_memory = Some(bytes);
        self
    }

    /// What a run may print, to stdout and stderr together.
    pub fn max_output(mut self, bytes: u64) -> Self {
        self.max_output = Some(bytes);
        self
    }

    /// The length of a snippet, in UTF-8.
    pub fn max_source(mut self, bytes: u64) -> Self {
        self.max_source = Some(bytes);
        self
    }

    /// The depth of Python calls at which `RecursionError` is raised.
    pub fn max_recursion(mut self, depth: u32) -> Self {
        self.max_recursion = Some(depth);
        self
    }

    /// The processor time of a run: the snippet's own, without its waits and its host functions.
    pub fn cpu_time(mut self, time: Duration) -> Self {
        self.cpu_time = Some(time);
        self
    }

    /// How many calls of host functions a run may make.
    pub fn max_host_calls(mut self, count: u64) -> Self {
        self.max_host_calls = Some(count);
        self
    }

    /// What an embedded run may write to its [`workspace`](Self::workspace).
    pub fn max_written(mut self, bytes: u64) -> Self {
        self.max_written = Some(bytes);
        self
    }

    /// A folder of yours that snippets see as `/sandbox`, and may change. It is never deleted.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// A folder of yours that snippets can read, at an absolute path such as `/data`.
    pub fn mount(mut self, folder: impl Into<PathBuf>, at: impl Into<String>) -> Self {
        self.mounts.push((folder.into(), at.into()));
        self
    }

    /// Fixes `random`, `secrets`, `uuid` and `os.urandom`: each run and each session draws the same
    /// numbers. Not in Docker.
    pub fn seed(mut self, seed: u64) -> Self {
        self.start.seed = Some(seed);
        self
    }

    /// Starts the clock of each run and each session at `time`. It then moves when the snippet
    /// waits, and not while it computes, so that its readings repeat. Not in Docker.
    pub fn now(mut self, time: SystemTime) -> Self {
        self.start.now = Some(time);
        self
    }

    /// Whether snipbox's own executor runs a snippet's functions and loops, as it does by default.
    /// Without it they run on RustPython, which gives the same results more slowly. Docker has no
    /// use for it.
    pub fn executor(mut self, is_on: bool) -> Self {
        self.is_executor_off = !is_on;
        self
    }

    /// Lets every snippet call `function` as `name`. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        mut self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + Sync + 'static,
    ) -> Self {
        Function::typed(name.into(), parameters, function).add_to(&mut self.functions);
        self
    }

    /// Like [`function`](Self::function), for a [`DynamicFunction`].
    pub fn dynamic_function<Shape>(
        mut self,
        name: impl Into<String>,
        parameters: impl IntoIterator<Item: Into<String>>,
        function: impl DynamicFunction<Shape> + Send + Sync + 'static,
    ) -> Self {
        let parameters = parameters.into_iter().map(Into::into).collect();
        Function::dynamic(name.into(), parameters, function).add_to(&mut self.functions);
        self
    }

    /// Lets every snippet call `name`, with any arguments. Each call is an event of the
    /// [`Run`](crate::Run), for its caller to answer. Under `run` and `run_async`, where nobody
    /// can, it raises `RuntimeError`.
    pub fn declare_function(mut self, name: impl Into<String>) -> Self {
        Function::plain(name.into(), Answerer::Driver).add_to(&mut self.functions);
        self
    }

    /// Like [`function`](Self::function), for one that snippets `await`, so that its calls overlap.
    ///
    /// A run has up to 64 in flight, and more wait their turn. Cancelling a task drops the future of
    /// an async closure. A blocking one gets a thread for each call, which is left to finish.
    pub fn awaitable_function<Shape, const N: usize>(
        mut self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + Sync + 'static,
    ) -> Self {
        let function = Function::typed(name.into(), parameters, function);
        function.awaitable().add_to(&mut self.functions);
        self
    }

    /// Like [`awaitable_function`](Self::awaitable_function), for a [`DynamicFunction`].
    pub fn awaitable_dynamic_function<Shape>(
        mut self,
        name: impl Into<String>,
        parameters: impl IntoIterator<Item: Into<String>>,
        function: impl DynamicFunction<Shape> + Send + Sync + 'static,
    ) -> Self {
        let parameters = parameters.into_iter().map(Into::into).collect();
        let function = Function::dynamic(name.into(), parameters, function);
        function.awaitable().add_to(&mut self.functions);
        self
    }

    /// Like [`declare_function`](Self::declare_function), for one that snippets `await`. Cancelling
    /// a task [withdraws](crate::Event::Withdrawn) its call.
    pub fn declare_awaitable_function(mut self, name: impl Into<String>) -> Self {
        let function = Function::plain(name.into(), Answerer::Driver);
        function.awaitable().add_to(&mut self.functions);
        self
    }

    /// The settings of Docker isolation. Chooses that level, unless another is chosen.
    pub fn docker(mut self, options: DockerOptions) -> Self {
        self.isolation.get_or_insert(Isolation::Docker);
        self.docker = options;
        self
    }

    /// The settings of process isolation. Chooses that level, unless another is chosen.
    pub fn process(mut self, options: ProcessOptions) -> Self {
        self.isolation.get_or_insert(Isolation::Process);
        self.process = options;
        self
    }

    /// Checks the settings and makes the sandbox.
    ///
    /// # Errors
    ///
    /// If the allowlist or a limit does not suit the isolation level, if that level is not
    /// available, if a folder cannot be used, or if a host function has a name that Python cannot call.
    pub fn build(mut self) -> Result<Sandbox, Error> {
        let allowlist = self.allowlist.take().unwrap_or_default();
        let isolation = self.isolation.unwrap_or_default();
        let limits = self.limits_over(self.limits.unwrap_or(allowlist.limits()));
        limits.validate()?;
        self.functions.iter().try_for_each(Function::check_names)?;
        if isolation != Isolation::Docker {
            allowlist.require_embedded()?;
        }
        let counts_memory = isolation != Isolation::InProcess || allocator::is_installed();
        let sets_max_memory = self.max_memory.is_some()
            || allowlist.sets_max_memory()
            || limits.max_memory != allowlist.limits().max_memory;
        if sets_max_memory && !counts_memory {
            return Err(Error::MemoryNotCounted);
        }

        self.start.check(isolation)?;
        let mounts = check_mounts(self.mounts)?;
        let mount_points = mounts.iter().map(|(_, at)| at.clone()).collect();
        let (mut folders, mut workspace) = (Folders::default(), None);
        if isolation != Isolation::Docker {
            let supplied = self.workspace.as_deref().map(Workspace::supplied);
            workspace = supplied.transpose()?.map(Arc::new);
            folders = Folders::open(workspace.clone(), &mounts)?;
        }

        let grants = &allowlist.grants();
        let backend: Arc<dyn Backend> = match isolation {
            Isolation::InProcess => Arc::new(InProcessBackend::new(grants)),
            Isolation::Process => Arc::new(ProcessBackend::new(grants, limits, &self.process)?),
            Isolation::Docker => {
                let mut options = self.docker.mounts(mounts);
                if let Some(folder) = self.workspace {
                    options = options.workspace(folder);
                }
                let backend = DockerBackend::new(grants, limits, &options)?;
                workspace = Some(backend.workspace().clone());
                Arc::new(backend)
            }
        };
        let queue = (isolation == Isolation::Process).then(|| Queue::new(&self.process, &limits));
        Ok(Sandbox(Arc::new(Shared {
            allowlist,
            limits,
            isolation,
            is_executor_off: self.is_executor_off,
            pool: Arc::new(WorkerPool::new(backend, queue)),
            workspace,
            folders,
            mount_points,
            start: self.start,
            functions: self.functions,
            unenforced: if counts_memory {
                &[]
            } else {
                &[Limit::MaxMemory]
            },
        })))
    }

    fn limits_over(&self, base: Limits) -> Limits {
        Limits {
            timeout: self.timeout.unwrap_or(base.timeout),
            max_memory: self.max_memory.unwrap_or(base.max_memory),
            max_output: self.max_output.unwrap_or(base.max_output),
            max_source: self.max_source.unwrap_or(base.max_source),
            max_recursion: self.max_recursion.unwrap_or(base.max_recursion),
            cpu_time: self.cpu_time.or(base.cpu_time),
            max_host_calls: self.max_host_calls.or(base.max_host_calls),
            max_written: self.max_written.unwrap_or(base.max_written),
        }
    }
}
