//! Collects a sandbox's settings and checks them together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::allowlist::Allowlist;
use crate::allowlist::libraries::Libraries;
use crate::config::{
    Config, Isolation, Limit, LimitKey, Limits, Scope, Setting, limit_methods, sandbox_methods,
};
use crate::error::Error;
use crate::isolation::Backend;
use crate::isolation::docker::{DockerBackend, DockerOptions};
use crate::isolation::in_process::InProcessBackend;
use crate::isolation::process::{ProcessBackend, ProcessOptions};
use crate::run::SeedAndClock;
use crate::run::functions::{DynamicFunction, Function, Handler, HostFunction, function_methods};
use crate::run::pool::{Queue, WorkerPool};
use crate::run::sandbox_state::SandboxState;
use crate::workspace::{Folders, Workspace, check_mounts};

/// The settings of a [`Sandbox`]. A limit set here overrides the allowlist's. A setting that the
/// isolation level cannot enforce is an error on building.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SandboxBuilder {
    allowlist: Option<Allowlist>,
    /// In place of the allowlist's.
    limits: Option<Limits>,
    config: Config,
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

    /// Every limit at once, in place of the allowlist's and of any that were set before.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.retain(|setting| !setting.is_limit());
        self.limits = Some(limits);
        self
    }

    limit_methods!();
    sandbox_methods!();

    /// A folder of yours that snippets can read, at an absolute path such as `/data`.
    pub fn mount(mut self, folder: impl Into<PathBuf>, at: impl Into<String>) -> Self {
        self.config
            .set(Setting::Mounts, vec![(folder.into(), at.into())]);
        self
    }

    /// A folder of your Python modules and packages, which snippets may import. They run under the
    /// snippet's allowlist, and need no grant of `open`. The files are read once, on building.
    pub fn library(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.set(Setting::Libraries, vec![folder.into()]);
        self
    }

    /// Settings that were read from flags or keywords.
    #[doc(hidden)]
    pub fn config(mut self, config: Config) -> Self {
        self.config.extend(config);
        self
    }

    /// Lets every snippet call `function` as `name`. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + Sync + 'static,
    ) -> Self {
        self.with(Function::new(name, Handler::typed(parameters, function)))
    }

    /// Like [`function`](Self::function), for a [`DynamicFunction`].
    pub fn dynamic_function<Shape>(
        self,
        name: impl Into<String>,
        parameters: impl IntoIterator<Item: Into<String>>,
        function: impl DynamicFunction<Shape> + Send + Sync + 'static,
    ) -> Self {
        self.with(Function::new(name, Handler::dynamic(parameters, function)))
    }

    function_methods!();

    fn with(mut self, function: Function<'static>) -> Self {
        function.add_to(&mut self.functions);
        self
    }

    /// The settings of Docker isolation. Chooses that level, unless another is chosen.
    pub fn docker(mut self, options: DockerOptions) -> Self {
        self.config
            .set_default(Setting::Isolation, Isolation::Docker);
        self.docker = options;
        self
    }

    /// The settings of process isolation. Chooses that level, unless another is chosen.
    pub fn process(mut self, options: ProcessOptions) -> Self {
        self.config
            .set_default(Setting::Isolation, Isolation::Process);
        self.process = options;
        self
    }

    /// Checks the settings and makes the sandbox.
    ///
    /// # Errors
    ///
    /// If the allowlist or a setting does not suit the isolation level, if that level is not
    /// available, if a folder cannot be used, or if a host function has a name that Python cannot call.
    pub fn build(self) -> Result<Sandbox, Error> {
        let mut config = self.config;
        config.extend(self.process.config);
        config.extend(self.docker.config);
        config.check()?;
        let mut options = config.options();
        let mut libraries = Libraries::default();
        (options.libraries.iter()).try_for_each(|folder| libraries.read(folder))?;
        let allowlist = self.allowlist.unwrap_or_default().with_libraries(libraries);
        allowlist.require_whole_libraries()?;
        let isolation = options.isolation;
        let limits = config.limits_over(self.limits.unwrap_or(allowlist.limits()));
        limits.check(isolation, Scope::Sandbox)?;
        limits.check_changes(&allowlist.limits(), isolation, Scope::Sandbox)?;
        if allowlist
            .limit_places
            .contains_key(&LimitKey(Setting::MaxMemory))
        {
            Setting::MaxMemory.check_level(isolation, Scope::File)?;
        }
        self.functions.iter().try_for_each(Function::check_names)?;
        if isolation != Isolation::Docker {
            allowlist.require_embedded()?;
        }

        options.mounts = check_mounts(options.mounts)?;
        let (mut folders, mut workspace) = (Folders::default(), None);
        if isolation != Isolation::Docker {
            let supplied = options.workspace.as_deref().map(Workspace::supplied);
            workspace = supplied.transpose()?.map(Arc::new);
            folders = Folders::open(workspace.clone(), &options.mounts)?;
        }

        let grants = &allowlist.grants();
        let backend: Arc<dyn Backend> = match isolation {
            Isolation::InProcess => Arc::new(InProcessBackend::new(grants)),
            Isolation::Process => Arc::new(ProcessBackend::new(grants, limits, &options)?),
            Isolation::Docker => {
                let backend = DockerBackend::new(grants, &options, self.docker.on_pull)?;
                workspace = Some(backend.workspace().clone());
                Arc::new(backend)
            }
        };
        let queue = (isolation == Isolation::Process).then(|| Queue::new(&options, &limits));
        Ok(Sandbox(Arc::new(SandboxState {
            allowlist,
            limits,
            isolation,
            is_executor_off: !options.executor,
            pool: Arc::new(WorkerPool::new(backend, queue)),
            workspace,
            folders,
            mount_points: options.mounts.into_iter().map(|(_, at)| at).collect(),
            seed_and_clock: SeedAndClock {
                seed: options.seed,
                now: options.now,
            },
            functions: self.functions,
            unenforced: Limit::unenforced_at(isolation),
        })))
    }
}
