//! A call of a host function, as the caller sees it.

use super::functions::HostError;
use crate::request::{CallId, HostCall};
use crate::value::Value;

/// A snippet's call of a declared function. The arguments come from the snippet, so check them as
/// you would a request from the network.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// What to give [`Run::answer`](crate::Run::answer).
    pub id: CallId,
    /// The function's name.
    pub name: String,
    /// The arguments that were given by position.
    pub args: Vec<Value>,
    /// Those that were given by name, in order.
    pub kwargs: Vec<(String, Value)>,
}

impl Call {
    pub(super) fn new(id: CallId, HostCall { name, args, kwargs }: HostCall) -> Self {
        Self {
            id,
            name,
            args,
            kwargs,
        }
    }

    pub(super) fn without_id(self) -> HostCall {
        let Self {
            name, args, kwargs, ..
        } = self;
        HostCall { name, args, kwargs }
    }

    /// What a declared function raises in a run that nobody steps.
    pub(super) fn only_declared(&self) -> HostError {
        let reason = "is only declared; the host must `start` the run to answer it";
        format!("{}() {reason}", self.name).into()
    }
}
