//! The settings of Docker isolation.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{self, Config, docker_methods};

/// Settings of [`Isolation::Docker`](crate::Isolation::Docker). At another level, each is an error
/// on building. Memory and time are the sandbox's limits.
///
/// ```
/// let options = snipbox::DockerOptions::new().image("python:3.13-slim").cpus(2.0);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DockerOptions {
    pub(crate) config: Config,
    pub(crate) on_pull: PullProgress,
}

impl DockerOptions {
    /// The image that is used unless [`image`](Self::image) names another.
    pub const DEFAULT_IMAGE: &'static str = config::DEFAULT_IMAGE;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    docker_methods!();

    /// Receives progress while the image is pulled, a line at a time. The first names the image.
    pub fn on_pull(mut self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_pull = PullProgress(Arc::new(progress));
        self
    }
}

#[derive(Clone)]
pub(crate) struct PullProgress(pub Arc<dyn Fn(&str) + Send + Sync>);

impl Default for PullProgress {
    fn default() -> Self {
        Self(Arc::new(|_| {}))
    }
}

impl fmt::Debug for PullProgress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("..")
    }
}
