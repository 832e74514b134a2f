//! The settings of Docker isolation.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::DockerError;

/// Microseconds in which a container's share of CPU time is counted.
pub(super) const CPU_PERIOD: u64 = 100_000;

/// Settings of Docker isolation. Memory and time are the allowlist's limits.
///
/// ```
/// let options = snipbox::DockerOptions::new().image("python:3.13-slim").cpus(2.0);
/// ```
#[derive(Clone, Debug)]
pub struct DockerOptions {
    pub(super) program: PathBuf,
    pub(super) image: String,
    pub(super) python: String,
    pub(super) runtime: Option<String>,
    pub(super) workspace: Option<PathBuf>,
    pub(super) mounts: Vec<(PathBuf, String)>,
    pub(super) cpus: f64,
    pub(super) max_processes: u32,
    pub(super) max_file_size: u64,
    pub(super) pull: bool,
    pub(super) on_pull: PullProgress,
}

impl Default for DockerOptions {
    fn default() -> Self {
        Self {
            program: "docker".into(),
            image: Self::DEFAULT_IMAGE.into(),
            python: "python3".into(),
            runtime: None,
            workspace: None,
            mounts: Vec::new(),
            cpus: 0.5,
            max_processes: 128,
            max_file_size: 256 << 20,
            pull: true,
            on_pull: PullProgress(Arc::new(|_| {})),
        }
    }
}

impl DockerOptions {
    /// The image that is used unless [`image`](Self::image) names another.
    pub const DEFAULT_IMAGE: &'static str = "python:3.9-slim";

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The image. It needs CPython 3.9 or later.
    #[must_use]
    pub fn image(mut self, image: impl Into<String>) -> Self {
        self.image = image.into();
        self
    }

    /// The command that starts Python in the image. Default: `python3`.
    #[must_use]
    pub fn python(mut self, command: impl Into<String>) -> Self {
        self.python = command.into();
        self
    }

    /// The program that drives the engine, such as `podman`. Default: `docker`.
    #[must_use]
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = program.into();
        self
    }

    /// The container runtime, such as gVisor's `runsc`. Default: the engine's.
    #[must_use]
    pub fn runtime(mut self, runtime: impl Into<String>) -> Self {
        self.runtime = Some(runtime.into());
        self
    }

    /// A folder of yours to mount at `/sandbox` in place of a temporary one. It is never deleted.
    #[must_use]
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Each container's share of CPU time, in cores. Default: 0.5.
    #[must_use]
    pub fn cpus(mut self, cores: f64) -> Self {
        self.cpus = cores;
        self
    }

    /// The most processes and threads in a container. Default: 128.
    #[must_use]
    pub fn max_processes(mut self, count: u32) -> Self {
        self.max_processes = count;
        self
    }

    /// The largest file that a snippet may write, in bytes. Default: 256 MiB.
    #[must_use]
    pub fn max_file_size(mut self, bytes: u64) -> Self {
        self.max_file_size = bytes;
        self
    }

    /// Whether the first run pulls an image that is missing. Default: it does.
    #[must_use]
    pub fn pull(mut self, pull: bool) -> Self {
        self.pull = pull;
        self
    }

    /// Receives progress while the image is pulled, a line at a time. The first names the image.
    #[must_use]
    pub fn on_pull(mut self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_pull = PullProgress(Arc::new(progress));
        self
    }

    /// Folders to bind read-only: each a canonical path, and a checked one in the container.
    pub(crate) fn mounts(mut self, mounts: Vec<(PathBuf, String)>) -> Self {
        self.mounts = mounts;
        self
    }

    /// Microseconds of CPU time in each [`CPU_PERIOD`].
    pub(super) fn cpu_quota(&self) -> u64 {
        (self.cpus * CPU_PERIOD as f64).round() as u64
    }

    /// Refuses what the engine would read as a flag, or as "no limit".
    pub(super) fn validate(&self) -> Result<(), DockerError> {
        let invalid = |setting, value: &dyn fmt::Debug, expected| {
            Err(DockerError::InvalidSetting {
                setting,
                value: format!("{value:?}"),
                expected,
            })
        };
        let is_name = |text: &str| {
            !text.is_empty() && !text.starts_with('-') && text.chars().all(|c| c.is_ascii_graphic())
        };
        if !is_name(&self.image) {
            return invalid("image", &self.image, "a name such as python:3.13-slim");
        }
        if !is_name(&self.python) {
            return invalid("python", &self.python, "one command, such as python3");
        }
        if let Some(runtime) = self.runtime.as_ref().filter(|name| !is_name(name)) {
            return invalid("runtime", runtime, "a name such as runsc");
        }
        if !(0.01..=4096.0).contains(&self.cpus) {
            return invalid("cpus", &self.cpus, "a number from 0.01 to 4096");
        }
        if self.max_processes < 16 {
            return invalid("max_processes", &self.max_processes, "at least 16");
        }
        if !(1..=i64::MAX as u64).contains(&self.max_file_size) {
            return invalid("max_file_size", &self.max_file_size, "1 byte to 8 EiB");
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct PullProgress(pub Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for PullProgress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("..")
    }
}
