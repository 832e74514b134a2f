//! What a supervisor reports. A run that pauses reports nothing: it waits.

use crate::outcome::{Outcome, Stream};
use crate::request::{CallId, HostCall};
use crate::value::Value;

/// Each becomes the [`Event`](crate::Event) of its name, unless a closure deals with it.
pub enum Progress {
    Output(Stream, String),
    Call(Call),
    Withdrawn(CallId),
    Ended(Outcome),
}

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
}
