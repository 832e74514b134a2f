//! The three places where a snippet can run, behind one pair of traits.

pub(crate) mod docker;
pub(crate) mod in_process;
pub(crate) mod process;
mod wire;

use std::time::Instant;

use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::outcome::Stream;
use crate::request::{Ending, HostCall, HostReply, Lifetime, Request};

/// Where a snippet runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// The embedded interpreter, on a thread of this process.
    #[default]
    InProcess,
    /// The embedded interpreter, in a confined process that is used once.
    Process,
    /// CPython, in a container.
    Docker,
}

/// A piece of output. It need not be UTF-8, and may end inside a character.
pub(crate) type Chunk = (Stream, Vec<u8>);

/// Something that a running snippet did.
#[derive(Debug)]
pub(crate) enum Event {
    Output(Chunk),
    /// The snippet waits for [`Worker::reply`].
    Call(HostCall),
    /// The run's last event. After `Limit` or `Crashed` the worker is only dropped.
    Ended(Ending),
}

/// An isolation level, set up for one allowlist.
pub(crate) trait Backend: Send + Sync {
    /// A worker with fresh globals, or `None` if `cancel` fired first. The wait for it is outside
    /// the snippet's time.
    fn worker(
        &self,
        lifetime: Lifetime,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error>;
}

/// One interpreter: a thread, a fork or a container. Dropping it frees what it holds.
///
/// The caller keeps the clock, counts the output and runs host functions, so that every level
/// does those alike.
pub(crate) trait Worker: Send {
    /// Begins a run. A worker that has died says so in its next event.
    fn start(&mut self, request: Request);

    /// The next event, or `None` if there is none by `until`, which is never far off.
    fn next_event(&mut self, until: Instant) -> Option<Event>;

    /// Answers the last [`Event::Call`].
    fn reply(&mut self, reply: HostReply);

    /// Ends the run by force and returns the output not yet reported. The worker is then dropped.
    fn stop(&mut self) -> Vec<Chunk>;
}
