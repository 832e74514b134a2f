//! What a run gives back: plain data.

mod denial;
mod file;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

pub use denial::Denial;
pub use file::OutputFile;

use crate::config::Limit;
use crate::value::Value;

/// What a snippet did. It serializes as the JSON of `snipbox run --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) summary: Cow<'static, str>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) value: Value,
    pub(crate) error: Option<Box<Exception>>,
    pub(crate) limit: Option<Limit>,
    #[serde(rename = "duration_ms", serialize_with = "as_milliseconds")]
    pub(crate) duration: Duration,
    #[serde(rename = "cpu_ms", serialize_with = "as_milliseconds")]
    pub(crate) cpu_time: Duration,
    pub(crate) peak_memory: u64,
    pub(crate) exit_code: Option<i32>,
    pub(crate) finished_by: Option<String>,
    pub(crate) state_lost: bool,
    /// The session's files went with its variables.
    #[serde(skip)]
    pub(crate) files_lost: bool,
    pub(crate) line: Option<u32>,
    pub(crate) denials: Vec<Denial>,
    pub(crate) files: Vec<OutputFile>,
    /// Those of the given files that the run is known to have left in place, unless they were in a
    /// folder that the caller serves.
    #[serde(skip)]
    pub(crate) kept_files: Vec<String>,
}

pub(crate) fn as_milliseconds<S: Serializer>(
    duration: &Duration,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1000.0)
}

impl Outcome {
    /// How the run ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// `Code executed successfully`, or `Error: ` and the cause.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// What the snippet printed to `sys.stdout`, however the run ended.
    pub fn stdout(&self) -> &str {
        &self.stdout
    }

    /// What the snippet printed to `sys.stderr`. The traceback is in [`error`](Self::error).
    pub fn stderr(&self) -> &str {
        &self.stderr
    }

    /// The last expression's value, or the one that a host function ended the run with.
    /// [`Value::None`] if there is neither.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The [`value`](Self::value), without a copy.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// The exception, if the status is [`Status::Error`] or [`Status::Denied`].
    pub fn error(&self) -> Option<&Exception> {
        self.error.as_deref()
    }

    /// The limit, if the status is [`Status::Limit`].
    pub fn limit(&self) -> Option<Limit> {
        self.limit
    }

    /// The snippet's wall-clock time, without the wait for an interpreter.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The processor time of this run alone, as the limit `cpu_time` counts it.
    pub fn cpu_time(&self) -> Duration {
        self.cpu_time
    }

    /// The most bytes that the run held at once, with what its session held already.
    ///
    /// In Docker it is the resident size of the run's largest process, CPython itself included.
    /// In-process without [`Allocator`](crate::Allocator), it is an estimate.
    pub fn peak_memory(&self) -> u64 {
        self.peak_memory
    }

    /// The code with which the snippet exited, if it did: 0 for `sys.exit()`, and 1 for
    /// `sys.exit("why")`. `None` if it reached its end, raised anything else or was stopped.
    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    /// The host function that ended the run with [`Finish`](crate::Finish).
    pub fn finished_by(&self) -> Option<&str> {
        self.finished_by.as_deref()
    }

    /// Whether a [`Session`](crate::Session) lost its variables since its last outcome.
    pub fn state_lost(&self) -> bool {
        self.state_lost
    }

    /// The line, from 1, on which a limit or a cancel stopped the snippet, where that is known.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// What the allowlist refused during the run, caught or not: each name once, and 100 at most.
    pub fn denials(&self) -> &[Denial] {
        &self.denials
    }

    /// The files that the run made or changed under `/sandbox`, sorted by path. Those in an
    /// embedded run's memory are lost if its worker crashes or has to be killed.
    pub fn files(&self) -> &[OutputFile] {
        &self.files
    }

    /// The [contents](OutputFile::contents) of the one of [`files`](Self::files) at `path`.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.iter().find(|file| file.path == path)?.contents()
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The snippet finished.
    Ok,
    /// It raised an exception of its own.
    Error,
    /// It ended on an exception that the allowlist caused.
    Denied,
    /// A limit stopped it.
    Limit,
    /// The caller stopped it.
    Cancelled,
    /// The interpreter, worker or container died.
    Crashed,
}

impl Status {
    /// The status as JSON and allowlist files spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Denied => "denied",
            Self::Limit => "limit",
            Self::Cancelled => "cancelled",
            Self::Crashed => "crashed",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Where a snippet printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// `sys.stdout`.
    Stdout,
    /// `sys.stderr`.
    Stderr,
}

/// The exception that ended a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    pub(crate) message: String,
    /// In the snippet of this run, from 1.
    pub(crate) line: Option<u32>,
    /// Characters into `line`, from 1.
    pub(crate) column: Option<u32>,
    /// The column just past the part at fault, on the same line.
    pub(crate) end_column: Option<u32>,
    pub(crate) traceback: String,
    pub(crate) hint: Option<String>,
}

impl Exception {
    /// The name of its class, such as `NameError`.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Its `str`.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line at fault in this run's snippet, from 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// Where in that line the fault starts, in characters from 1.
    pub fn column(&self) -> Option<u32> {
        self.column
    }

    /// The column just past the fault, on the same line.
    pub fn end_column(&self) -> Option<u32> {
        self.end_column
    }

    /// The traceback of the snippet's own frames, as Python prints it.
    pub fn traceback(&self) -> &str {
        &self.traceback
    }

    /// For a denial: what was denied, and what would grant it. In Docker, also for what the
    /// image's Python is too old to have. For a `RecursionError`, also if the run asked for a
    /// higher `max_recursion` than its sandbox has.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

/// The last line of a traceback: `ValueError: message`.
impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.as_str() {
            "" => f.write_str(&self.type_name),
            message => write!(f, "{}: {message}", self.type_name),
        }
    }
}
