//! Process isolation.

mod error;
mod options;

pub use error::ProcessError;
pub use options::ProcessOptions;

use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Worker};
use crate::request::Lifetime;

pub(crate) struct ProcessBackend {}

impl ProcessBackend {
    pub fn new(
        _grants: &Grants,
        _limits: Limits,
        _options: &ProcessOptions,
    ) -> Result<Self, Error> {
        todo!()
    }
}

impl Backend for ProcessBackend {
    fn worker(&self, _: Lifetime, _: &CancelHandle) -> Result<Option<Box<dyn Worker>>, Error> {
        todo!()
    }
}

/// Lets this program act as its own worker. Call it first in `main`.
pub fn serve_if_worker() {}
