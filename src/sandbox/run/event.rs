//! What a run tells its caller.

use super::paused::Paused;
use crate::outcome::{Outcome, Stream, Value};
use crate::request::{CallId, HostCall};

/// Something that happened in a [`Run`](crate::Run).
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The snippet printed this, in a piece of any size. The outcome holds the whole output too.
    Output(Stream, String),
    /// It called a function that was only declared. Other events may come before the answer.
    Call(Call),
    /// This call needs no answer any more. A run that ends withdraws its open calls first.
    Withdrawn(CallId),
    /// The run's last event.
    Ended(Outcome),
    /// The snippet waits at a call that [pauses](crate::Snippet::pause_at) it. This is the last
    /// event too: resuming gives another `Run`.
    Paused(Paused),
}

/// Where [`Run::until_pause`](crate::Run::until_pause) stopped.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// At the run's end.
    Ended(Outcome),
    /// At a call that pauses it.
    Paused(Paused),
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
