//! What passes between a caller and an interpreter, at every isolation level.

use serde::{Deserialize, Serialize};

use crate::allowlist::{Denial, Limits};
use crate::outcome::{Exception, Limit, Value};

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
}

/// Tells one call of a [`Run`](crate::Run) from its others.
// A worker numbers all its questions, and never uses a number twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(crate) u64);

/// What a snippet asks of the caller's side. Each kind is answered by a [`HostReply`].
#[derive(Clone, Debug)]
pub(crate) enum Question {
    Call(HostCall),
}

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
