//! Docker isolation.

use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Worker};
use crate::request::Lifetime;

pub(crate) struct DockerBackend {}

impl DockerBackend {
    pub fn new(_grants: &Grants, _limits: Limits, _options: &DockerOptions) -> Result<Self, Error> {
        todo!()
    }
}

impl Backend for DockerBackend {
    fn worker(&self, _: Lifetime, _: &CancelHandle) -> Result<Option<Box<dyn Worker>>, Error> {
        todo!()
    }
}

/// Settings of Docker isolation.
#[derive(Clone, Debug, Default)]
pub struct DockerOptions {}

/// Why Docker isolation is not available.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DockerError {}

/// The folder that a container sees at `/sandbox`.
#[derive(Debug)]
pub struct Workspace {}

impl DockerBackend {
    pub fn workspace(&self) -> &Workspace {
        todo!()
    }
}
