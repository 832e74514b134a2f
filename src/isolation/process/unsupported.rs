//! Process isolation where there is none.

use std::ffi::OsString;
use std::path::PathBuf;

use super::ProcessError;
use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::config::{Limits, Options};
use crate::error::Error;
use crate::isolation::{Backend, Worker, WorkerRequest};

pub(crate) enum ProcessBackend {}

impl ProcessBackend {
    pub fn new(_: &Grants, _: Limits, _: &Options) -> Result<Self, Error> {
        Err(ProcessError::Unsupported.into())
    }
}

impl Backend for ProcessBackend {
    fn worker(
        &self,
        _: &WorkerRequest,
        _: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        match *self {}
    }
}

pub(super) fn set_default_worker(_: PathBuf, _: Vec<OsString>) {}

pub(super) fn serve_if_worker() {}
