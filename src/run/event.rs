//! What a run tells its caller.

use super::call::Call;
use super::paused::Paused;
use crate::outcome::{Outcome, Stream};
use crate::request::CallId;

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

impl Event {
    pub(super) fn output((stream, text): (Stream, String)) -> Self {
        Self::Output(stream, text)
    }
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
