//! What passes between a caller and an interpreter, at every isolation level.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::allowlist::Denial;
use crate::config::{Limit, Limits};
use crate::file_ops::{FileOp, FileResult};
use crate::outcome::{Exception, Stream};
use crate::value::Value;

/// One snippet to run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub code: String,
    /// What tracebacks call the snippet.
    pub filename: String,
    /// Variables to set first. The names are identifiers.
    pub inputs: Vec<(String, Value)>,
    /// The host functions that this run may call. The names are identifiers.
    pub functions: Vec<String>,
    /// Those of `functions` that the run brought. Each hides a variable of its name for this run
    /// alone, where a sandbox's function gives way to one.
    pub own_functions: Vec<String>,
    /// The sandbox's limits, or tighter ones.
    pub limits: Limits,
    pub environment: Box<Environment>,
    /// RustPython runs all of the snippet.
    pub is_executor_off: bool,
    pub harness: Option<Box<HarnessRequest>>,
    /// What to do in place of running `code`.
    pub transfer: Option<Transfer>,
}

/// How a grader has the snippet run. [`crate::harness`] makes it, and reads the run's value.
#[derive(Clone, Debug)]
pub(crate) struct HarnessRequest {
    pub kind: HarnessKind,
    /// The test code as it was written, for tracebacks.
    pub tests: String,
    /// The test code to run.
    pub marked_tests: String,
    pub settings: Value,
}

/// Docker's runner lists them in this order too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum HarnessKind {
    Stdin,
    Alone,
    Call,
    Test,
}

impl HarnessKind {
    pub fn name(self) -> &'static str {
        ["stdin", "alone", "call", "test"][self as usize]
    }
}

/// Moves one file, by its absolute path, into or out of an embedded session's memory. The run ends
/// with `None`, or with the index in `Errno::ALL` of why nothing was done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Transfer {
    /// Its bytes are the run's stdin.
    Write { path: String, size: u64 },
    /// Its bytes come as [`Notice::File`].
    Read { path: String },
}

/// What an embedded run takes for its machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Environment {
    /// To put into its memory first, by absolute path.
    pub files: Vec<(String, serde_bytes::ByteBuf)>,
    /// The absolute paths at which the caller serves a folder of the host.
    pub folders: Vec<String>,
    /// Those of the request's functions whose calls are awaited.
    pub awaitable: Vec<String>,
    /// A [chosen](is_chosen_seed) one starts all randomness anew. Without one, a session goes on
    /// from its last. A recorded run has one from the system in its place.
    pub seed: Option<[u8; 32]>,
    /// Starts a clock that repeats, in nanoseconds since 1970. Without one, a session keeps its last.
    pub now: Option<i64>,
    /// The caller is asked for the time and for each sleep, so that it can replay them.
    pub is_recorded: bool,
    /// Another run may follow in the same globals.
    pub is_in_session: bool,
    /// The same code may follow, after a reset.
    pub is_repeated: bool,
    pub output: OutputRule,
    /// Ends the snippet here, as [`HostReply::Finish`] does.
    pub stop_at: Option<StopPoint>,
    /// An iterator or a path reaches a host function as its `repr`, as it did in the runs that were
    /// saved before version 3.
    pub has_opaque_arguments: bool,
}

/// The seed that stands for a caller's number.
pub(crate) fn chosen_seed(number: u64) -> [u8; 32] {
    let mut seed = [0; 32];
    seed[..8].copy_from_slice(&number.to_le_bytes());
    seed
}

/// Whether it came from [`chosen_seed`]. One from the system does not end in 24 zeros.
pub(crate) fn is_chosen_seed(seed: &[u8; 32]) -> bool {
    seed[8..] == [0; 24]
}

/// A place in a recorded session's run, between its questions, that a replay can find again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StopPoint {
    /// Before the top-level statement on this line.
    Line(u32),
    /// In the write that takes its output past this many bytes.
    Output(u64),
}

/// Which streams stop a run at `max_output`. Each of the others is cut there, and the run goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OutputRule {
    /// Both, counted together.
    #[default]
    Limited,
    CutStderr,
    CutBoth,
}

impl OutputRule {
    pub fn cuts(self, stream: Stream) -> bool {
        self == Self::CutBoth || self == Self::CutStderr && stream == Stream::Stderr
    }

    /// Which of two counts the stream's bytes add to.
    pub fn count_of(self, stream: Stream) -> usize {
        usize::from(self != Self::Limited && stream == Stream::Stderr)
    }
}

/// Tells one call of a [`Run`](crate::Run) from its others.
// A worker numbers all its questions, and never uses a number twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(crate) u64);

/// What a snippet asks of the caller's side. Each kind is answered by a [`HostReply`].
#[derive(Clone, Debug)]
pub(crate) enum Question {
    Call(HostCall),
    Environment(EnvironmentQuestion),
}

/// A question that the caller's side answers by itself, with [`HostReply::Environment`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum EnvironmentQuestion {
    /// Up to this many bytes, as soon as there are any. None means the end.
    Stdin(usize),
    File(FileOp),
    /// Waits until one of these open calls has its reply, or for at most this long.
    Wait {
        calls: Vec<u64>,
        at_most: Option<Duration>,
    },
    Clock,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum EnvironmentReply {
    Stdin(#[serde(with = "serde_bytes")] Vec<u8>),
    File(FileResult),
    /// Those of the calls whose replies have been sent.
    Ready(Vec<u64>),
    /// In nanoseconds: since 1970, and on a clock that never goes back.
    Clock {
        wall: i64,
        steady: i64,
    },
}

/// What a snippet tells the caller's side, with no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Notice {
    /// The allowlist refused this, for the first time in this run.
    Denied(Denial),
    /// The next piece of a file in memory that the run made or changed, by its path in the
    /// workspace. They come at the run's end.
    File {
        path: String,
        #[serde(with = "serde_bytes")]
        piece: Vec<u8>,
    },
    /// The snippet was stopped on this line.
    StoppedAt(u32),
    /// The run made or changed this file of the workspace, whose contents stay there.
    FileLeft { path: String, size: u64 },
    /// The run is being stopped, and no more of the snippet's code will run.
    Unwinding,
    /// The run was stopped, and all its files have been sent. Its ending is next.
    Unwound { is_usable: bool },
    /// A recorded session's run has come to [`StopPoint::Line`] of this line.
    Statement(u32),
    /// A recorded run imports a module of the caller's libraries, whose text has this checksum.
    Library(u32),
    /// The snippet ends on a `SystemExit` with this code.
    Exited(i32),
    /// It comes just before the ending.
    Used(Usage),
    /// This file of the workspace, which the run was given, is there at its end. It is as it was
    /// given, unless a notice says that it changed.
    FileKept(String),
}

/// What one run took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub cpu_time: Duration,
    /// In bytes.
    pub peak_memory: u64,
}

/// The most denials that a run reports.
pub(crate) const MAX_DENIALS: usize = 100;

/// A snippet's call to a host function.
#[derive(Clone, Debug)]
pub(crate) struct HostCall {
    pub name: String,
    pub args: Vec<Value>,
    pub kwargs: Vec<(String, Value)>,
}

impl HostCall {
    /// What it takes in the caller's memory.
    pub fn cost(&self) -> u64 {
        let keywords = self.kwargs.iter().map(|(keyword, _)| keyword.len());
        let values = self
            .args
            .iter()
            .chain(self.kwargs.iter().map(|(_, value)| value));
        (self.name.len() + keywords.sum::<usize>()) as u64 + Value::cost_of(values)
    }
}

/// The answer to a [`Question`].
#[derive(Clone, Debug)]
pub(crate) enum HostReply {
    Return(Value),
    /// Raise the builtin exception named `kind`, or `RuntimeError` if there is none.
    Raise {
        kind: String,
        message: String,
    },
    Environment(EnvironmentReply),
    /// Unwind the snippet, keep its variables and end with `Finished(Value::None)`.
    Finish,
}

/// How a run ended, before the caller adds output, hint and duration.
#[derive(Clone, Debug)]
pub(crate) enum Ending {
    /// With the last expression's value.
    Finished(Value),
    /// On an exception. `denial` is set if the allowlist caused it.
    Raised {
        exception: Box<Exception>,
        denial: Option<Denial>,
    },
    Limit(Limit),
    Crashed(String),
}

/// How long a worker keeps its variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lifetime {
    OneRun,
    Session,
}
