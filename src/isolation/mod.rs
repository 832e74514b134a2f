//! The three places where a snippet can run, behind one pair of traits.

mod cpu_clock;
pub(crate) mod docker;
mod grace;
pub(crate) mod in_process;
mod open_questions;
mod polling;
pub(crate) mod process;
mod series;
mod usage;
mod wire;

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;

use self::grace::Grace;
pub(crate) use self::series::Series;
use crate::allowlist::Denial;
use crate::cancel::CancelHandle;
use crate::config::Limits;
use crate::error::Error;
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Question, Request, Usage};

/// A piece of output. It need not be UTF-8, and may end inside a character.
pub(crate) type Chunk = (Stream, Vec<u8>);

/// Something that a running snippet did.
#[derive(Debug)]
pub(crate) enum WorkerEvent {
    Output(Chunk),
    /// The snippet wants a [`Worker::reply`]. It may go on, and ask more, before that comes.
    Question(CallId, Question),
    /// It no longer wants this reply, and ignores one that is on its way.
    Withdrawn(CallId),
    Notice(Notice),
    /// The run's last event. After `Crashed` the worker is only dropped, and so it is after `Limit`
    /// unless a [`Notice::Unwound`] has said otherwise.
    Ended(Ending),
}

/// One of `max_workers`, until it and its clones are dropped.
pub(crate) type Permit = Arc<OwnedSemaphorePermit>;

/// What a worker is wanted for.
#[derive(Clone)]
pub(crate) struct WorkerRequest {
    pub lifetime: Lifetime,
    /// The widest limits of any of its runs.
    pub limits: Limits,
    /// Where workers are bounded in number: to be kept until this one is gone.
    pub permit: Option<Permit>,
    /// In Docker, unless the user gave a folder: a temporary `/sandbox` that no other run sees.
    pub has_own_workspace: bool,
    pub series: Option<Series>,
}

/// An isolation level, set up for one allowlist.
pub(crate) trait Backend: Send + Sync {
    /// A worker with fresh globals, or `None` if `cancel` fired first. The wait for it is outside
    /// the snippet's time.
    fn worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error>;

    /// A worker with fresh globals, if there is one within [`SHORT_WAIT`].
    fn warm_worker(&self, _wanted: &WorkerRequest) -> Option<Box<dyn Worker>> {
        None
    }
}

/// What a stopped worker had not yet reported.
#[derive(Default)]
pub(crate) struct Unreported {
    pub output: Vec<Chunk>,
    pub notices: Vec<Notice>,
    size: usize,
}

impl Unreported {
    /// More than any pipe between a snippet and us can hold.
    const MAX_BYTES: usize = 16 << 20;

    fn add(&mut self, event: WorkerEvent) {
        self.size += size_of::<WorkerEvent>();
        match event {
            WorkerEvent::Output(chunk) => {
                self.size += chunk.1.len();
                self.output.push(chunk);
            }
            // A file may be cut short.
            WorkerEvent::Notice(Notice::File { .. }) => {}
            WorkerEvent::Notice(notice) => {
                if let Notice::Denied(
                    Denial::Builtin(name) | Denial::Module(name) | Denial::Attribute(name),
                )
                | Notice::FileKept(name) = &notice
                {
                    self.size += name.len();
                }
                self.notices.push(notice);
            }
            WorkerEvent::Question(..) | WorkerEvent::Withdrawn(_) | WorkerEvent::Ended(_) => {}
        }
    }

    fn has_room(&self) -> bool {
        self.size < Self::MAX_BYTES
    }
}

/// A wait that is too short to be worth another thread.
const SHORT_WAIT: Duration = Duration::from_micros(200);

/// One interpreter: a thread, a fork or a container. Dropping it frees what it holds.
///
/// The caller keeps the clock, counts the output and runs host functions, so that every level
/// does those alike.
pub(crate) trait Worker: Send {
    /// Does what must come before a run, and is no part of its time. An error leaves the
    /// worker as it was.
    fn prepare(&mut self, _request: &mut Request) -> Result<(), Error> {
        Ok(())
    }

    /// Begins a run. A worker that has died says so in its next event.
    fn start(&mut self, request: Request);

    /// Whether it is still getting ready for the run that it was given, which is no part of the
    /// run's time. None of the snippet's code has run.
    fn is_warming_up(&self) -> bool {
        false
    }

    /// The next event, or `None` if there is none by `until`, which is never far off.
    fn next_event(&mut self, until: Instant) -> Option<WorkerEvent>;

    /// Wakes `waker` once [`next_event`](Self::next_event) has more to do, which may be now.
    /// Output alone need not wake it.
    fn wake_on_event(&mut self, waker: &Waker);

    /// Answers an [`WorkerEvent::Question`], in any order.
    fn reply(&mut self, id: CallId, reply: HostReply);

    /// Bytes of requests and replies that wait here, because the worker has not taken them.
    fn unsent(&self) -> u64 {
        0
    }

    /// The time that it gets from now on to obey [`interrupt`](Self::interrupt). `None` if only
    /// force can stop it.
    fn grace(&mut self) -> Option<Grace> {
        None
    }

    /// Asks it to end the run, whose events then go on to their last. It may need asking again,
    /// and a reply if it waits for one. The next run is not affected.
    fn interrupt(&mut self) {}

    /// Ends the run by force and gives what it had not yet reported. The worker is then dropped.
    fn stop(&mut self) -> Unreported;

    /// The processor time that this run has used, if it has a limit on that and the worker does
    /// not keep it by itself. It does not block.
    fn cpu_time(&mut self) -> Option<Duration> {
        None
    }

    /// What a run that is over took, given its [`Notice::Used`] if there was one.
    fn usage(&mut self, reported: Option<Usage>) -> Usage {
        reported.unwrap_or_default()
    }

    /// After [`Ending::Crashed`], a more exact ending that takes time to find.
    fn diagnose_crash(&mut self) -> Option<Ending> {
        None
    }
}
