//! InProcess isolation.

use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Worker};
use crate::request::Lifetime;

pub(crate) struct InProcessBackend {}

impl InProcessBackend {
    pub fn new(_grants: &Grants, _limits: Limits) -> Result<Self, Error> {
        todo!()
    }
}

impl Backend for InProcessBackend {
    fn worker(&self, _: Lifetime, _: &CancelHandle) -> Result<Option<Box<dyn Worker>>, Error> {
        todo!()
    }
}
