//! Why a task has no verdict.

use std::fmt::Display;

use super::clip::clip;
use crate::Error;

/// Bounds a message, which may quote a key or an exception of any length.
const MAX_MESSAGE: usize = 1000;

/// A task that cannot be graded. Results call that a `failure`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TaskError {
    kind: TaskErrorKind,
    message: String,
}

/// What is wrong with a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskErrorKind {
    /// A key, a test or the checker is at fault, whatever the program.
    Invalid,
    /// It holds too much data.
    TooLarge,
    /// Its checker gave no verdict, and the program's answer seems to be the cause.
    Checker,
}

impl TaskError {
    pub(super) fn new(kind: TaskErrorKind, message: impl Display) -> Self {
        let message = clip(message, MAX_MESSAGE);
        Self { kind, message }
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::new(TaskErrorKind::Invalid, message)
    }

    /// Names the test at `index` as the one at fault.
    pub(super) fn in_test(self, index: usize) -> Self {
        let message = format!("tests[{index}]: {}", self.message);
        Self { message, ..self }
    }

    /// What is wrong with the task.
    pub fn kind(&self) -> TaskErrorKind {
        self.kind
    }
}

impl TaskErrorKind {
    /// The `kind` of a result's `failure`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "task",
            Self::TooLarge => "limit",
            Self::Checker => "checker",
        }
    }
}

impl Error {
    /// For an error of grading: whether the task caused it. If not, the same task may work later.
    pub fn is_task_fault(&self) -> bool {
        matches!(
            self,
            Self::Task(_)
                | Self::Name { .. }
                | Self::Input { .. }
                | Self::Value(_)
                | Self::Path { .. }
                | Self::Unsupported { .. }
                // These three refuse a task's own limits.
                | Self::Setting(_)
                | Self::Allowlist(_)
                | Self::MemoryNotCounted
        )
    }
}
