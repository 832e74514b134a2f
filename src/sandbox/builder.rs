//! Collects a sandbox's settings and checks them together.

use std::sync::Arc;
use std::time::Duration;

use super::host::{Function, HostFunction, SharedFunction};
use super::{Sandbox, Shared};
use crate::allocator;
use crate::allowlist::{Allowlist, Limits};
use crate::error::Error;
use crate::isolation::docker::{DockerBackend, DockerOptions};
use crate::isolation::in_process::InProcessBackend;
use crate::isolation::process::{ProcessBackend, ProcessOptions};
use crate::isolation::{Backend, Isolation};
use crate::outcome::Limit;

/// The settings of a [`Sandbox`]. A limit set here overrides the allowlist's.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SandboxBuilder {
    allowlist: Option<Allowlist>,
    isolation: Option<Isolation>,
    timeout: Option<Duration>,
    max_memory: Option<u64>,
    max_output: Option<u64>,
    max_source: Option<u64>,
    max_recursion: Option<u32>,
    functions: Vec<SharedFunction>,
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

    /// Lets every snippet call `function` as `name`. See [`HostFunction`].
    pub fn function<Shape, const N: usize>(
        mut self,
        name: impl Into<String>,
        parameters: [&str; N],
        function: impl HostFunction<Shape, N> + Send + Sync + 'static,
    ) -> Self {
        let function = Function::shared(name.into(), parameters, function);
        self.functions.retain(|other| other.name != function.name);
        self.functions.push(function);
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
    /// available, or if a host function has a name that Python cannot call.
    pub fn build(mut self) -> Result<Sandbox, Error> {
        let allowlist = self.allowlist.take().unwrap_or_default();
        let isolation = self.isolation.unwrap_or_default();
        let limits = self.limits_over(allowlist.limits());
        limits.validate()?;
        self.functions.iter().try_for_each(Function::check_names)?;
        if isolation != Isolation::Docker {
            allowlist.require_embedded()?;
        }
        let counts_memory = isolation != Isolation::InProcess || allocator::is_installed();
        if !counts_memory && (self.max_memory.is_some() || allowlist.sets_max_memory()) {
            return Err(Error::MemoryNotCounted);
        }

        let grants = &allowlist.grants();
        let mut docker = None;
        let backend: Arc<dyn Backend> = match isolation {
            Isolation::InProcess => Arc::new(InProcessBackend::new(grants, limits)?),
            Isolation::Process => Arc::new(ProcessBackend::new(grants, limits, &self.process)?),
            Isolation::Docker => {
                let backend = Arc::new(DockerBackend::new(grants, limits, &self.docker)?);
                docker = Some(Arc::clone(&backend));
                backend
            }
        };
        Ok(Sandbox(Arc::new(Shared {
            allowlist,
            limits,
            isolation,
            backend,
            docker,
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
        }
    }
}
