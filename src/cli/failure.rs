//! How a command ends: its exit code, and its message where there is no outcome.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde_json::json;
use snipbox::batch::TaskError;
use snipbox::{AllowlistError, DockerError, Error, Limit, SourceError, Status};

use super::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ok = 0,
    /// The snippet raised an exception, or a check found something.
    Found = 1,
    Usage = 2,
    Denied = 3,
    Limit = 4,
    /// The sandbox died, or did not start.
    Crashed = 5,
    Cancelled = 130,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok => Self::Ok,
            Status::Error => Self::Found,
            Status::Denied => Self::Denied,
            Status::Limit => Self::Limit,
            Status::Cancelled => Self::Cancelled,
            _ => Self::Crashed,
        }
    }
}

impl From<Exit> for u8 {
    fn from(exit: Exit) -> Self {
        exit as Self
    }
}

/// Why a command could not do its job.
#[derive(Debug)]
pub struct Failure {
    kind: &'static str,
    exit: Exit,
    message: String,
}

impl Failure {
    fn new(kind: &'static str, exit: Exit, message: impl Display) -> Self {
        let message = message.to_string();
        Self {
            kind,
            exit,
            message,
        }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new("usage", Exit::Usage, message)
    }

    /// A file could not be read or written.
    pub fn file(path: impl AsRef<Path>, error: io::Error) -> Self {
        let error = error.to_string();
        let cause = error.split(" (os error").next().unwrap_or_default();
        Self::new(
            "file",
            Exit::Usage,
            format_args!(
                "{}: {cause}",
                terminal::one_line(&path.as_ref().to_string_lossy())
            ),
        )
    }

    /// A line of a batch is no task.
    pub fn task(message: impl Display) -> Self {
        Self::new("task", Exit::Usage, message)
    }

    /// What a snippet was to be given is past a limit.
    pub fn too_large(message: impl Display) -> Self {
        Self::new("limit", Exit::Limit, message)
    }

    /// Something that a command needs did not start.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new("sandbox", Exit::Crashed, message)
    }

    pub fn bug() -> Self {
        let message = "snipbox stopped on a bug of its own; please report it, with what it prints \
                       when SNIPBOX_DEBUG=1 is set";
        Self::new("internal", Exit::Crashed, message)
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// As the result of a batch's line.
    pub fn to_json_at(&self, line: u64) -> serde_json::Value {
        let message = format!("line {line}: {}", self.message);
        json!({"kind": self.kind, "message": message, "line": line})
    }

    pub fn print_json(&self) {
        let mut report = match self.exit {
            // A program sees the outcome that it would if the run had met the limit.
            Exit::Limit => json!({
                "status": Status::Limit, "summary": format!("Error: {}", self.message),
                "stdout": "", "stderr": "", "value": null, "error": null,
                "limit": Limit::MaxMemory, "duration_ms": 0.0, "finished_by": null,
                "state_lost": false, "line": null, "files": [], "denials": [],
                "cpu_ms": 0.0, "peak_memory": 0, "exit_code": null,
            }),
            _ => json!({}),
        };
        report["failure"] = json!({"kind": self.kind, "message": self.message});
        terminal::print_json(&report);
    }

    pub fn report(self, json: bool) -> Exit {
        terminal::error(&self.message);
        if json {
            self.print_json();
        }
        self.exit
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Allowlist(error) => error.into(),
            Error::Source(error) => error.into(),
            Error::Setting(_)
            | Error::Name { .. }
            | Error::Input { .. }
            | Error::Value(_)
            | Error::Unsupported { .. }
            | Error::Folder { .. }
            | Error::Path { .. } => Self::usage(error),
            Error::Stdin(error) => Self::file("stdin", error),
            Error::Docker(DockerError::InvalidSetting { .. }) | Error::Workspace(_) => {
                Self::usage(error)
            }
            Error::Docker(_) => Self::new("docker", Exit::Crashed, error),
            Error::Process(_) => Self::new("process", Exit::Crashed, error),
            _ => Self::unavailable(error),
        }
    }
}

impl From<TaskError> for Failure {
    fn from(error: TaskError) -> Self {
        Self::new(error.kind().as_str(), Exit::Usage, error)
    }
}

impl From<AllowlistError> for Failure {
    fn from(error: AllowlistError) -> Self {
        Self::new("allowlist", Exit::Usage, error)
    }
}

impl From<SourceError> for Failure {
    fn from(error: SourceError) -> Self {
        Self::new("file", Exit::Usage, error)
    }
}
