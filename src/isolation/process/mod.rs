//! Process isolation.

use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Worker};
use crate::request::Lifetime;

pub(crate) struct ProcessBackend {}

impl ProcessBackend {
    pub fn new(_grants: &Grants, _limits: Limits, _options: &ProcessOptions) -> Result<Self, Error> {
        todo!()
    }
}

impl Backend for ProcessBackend {
    fn worker(&self, _: Lifetime, _: &CancelHandle) -> Result<Option<Box<dyn Worker>>, Error> {
        todo!()
    }
}

/// Settings of Process isolation.
#[derive(Clone, Debug, Default)]
pub struct ProcessOptions {}

/// Why Process isolation is not available.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {}

/// Lets this program act as its own worker. Call it first in `main`.
pub fn serve_if_worker() {}
