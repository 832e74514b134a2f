//! What a run gives back: plain data.

mod value;

use serde::{Deserialize, Serialize};

pub use value::{Integer, Value};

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

/// A limit that ends a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// Wall-clock time.
    Timeout,
    /// Memory.
    MaxMemory,
    /// Bytes of stdout and stderr together.
    MaxOutput,
    /// Bytes of source.
    MaxSource,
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
