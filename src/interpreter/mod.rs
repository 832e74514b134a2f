//! The embedded interpreter: the only code that names RustPython's VM.

use std::rc::Rc;

use crate::allowlist::{Grants, Limits};
use crate::outcome::Stream;
use crate::request::{Ending, HostCall, HostReply, Request};

/// The way out of a running snippet. It is called on the engine's thread.
pub(crate) trait Host {
    fn write(&self, stream: Stream, text: &str);
    fn call(&self, call: HostCall) -> HostReply;
}

/// A warm interpreter under one allowlist. It stays on the thread that booted it, starts no other
/// thread, and enforces every limit but `timeout` and `max_source`.
pub(crate) struct Engine {}

impl Engine {
    /// The stack that the engine's thread must have.
    pub fn stack_size(_limits: &Limits) -> usize {
        256 << 20
    }

    pub fn boot(_grants: &Grants, _limits: Limits) -> Result<Self, String> {
        todo!()
    }

    /// Imports every granted module, so that forks need not.
    pub fn preload(&mut self) {}

    /// Gives a fork its own random state.
    pub fn after_fork(&mut self) {}

    /// Runs a snippet in the globals that the last one left.
    pub fn run(&mut self, _request: Request, _host: Rc<dyn Host>) -> Ending {
        todo!()
    }
}
