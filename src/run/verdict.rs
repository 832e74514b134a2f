//! Turns the way a run ended into an outcome, with its summary and hint.

use std::borrow::Cow;
use std::time::Duration;

use super::findings::{Findings, clipped, name_of};
use crate::allowlist::{Denial, Limits};
use crate::error::Error;
use crate::isolation::Isolation;
use crate::outcome::{self, Limit, Outcome, Status};
use crate::request::Ending;
use crate::run::shared::Shared;
use crate::value::Value;

/// A result's integers may always have this many digits. Past it they need room in `max_output`:
/// printing digits takes more than linear time, and would happen after the deadline.
const FREE_DIGITS: u64 = 2_000_000;

pub enum Verdict {
    Ended(Ending),
    FinishedBy {
        name: String,
        value: Value,
    },
    /// A limit, for another cause than its usual one.
    Exceeded(Limit, String),
    Cancelled,
    /// The sandbox could not do its job, and there is no outcome.
    Failed(Box<Error>),
}

impl Verdict {
    pub fn limit(limit: Limit) -> Self {
        Self::Ended(Ending::Limit(limit))
    }

    /// `subject` ends on its verb, as in "the inputs are".
    pub fn too_large(subject: &str, limits: &Limits) -> Self {
        let setting = Limits::format_size(limits.max_memory);
        let cause = format!("{subject} larger than its max_memory of {setting}");
        Self::Exceeded(Limit::MaxMemory, cause)
    }

    pub fn too_many_changed_files(limits: &Limits) -> Self {
        Self::too_large("the list of the files that the snippet changed is", limits)
    }

    pub fn failed(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }

    /// The outcome, but for its output and duration.
    pub fn into_outcome(
        self,
        mut findings: Findings,
        sandbox: &Shared,
        limits: &Limits,
    ) -> Result<Outcome, Error> {
        if let Self::Ended(Ending::Raised {
            denial: Some(denial),
            ..
        }) = &self
        {
            findings.add_denial(denial.clone());
        }
        let verdict = match self {
            Self::Ended(Ending::Finished(_) | Ending::Raised { .. }) | Self::FinishedBy { .. }
                if findings.has_too_many_files(limits.max_memory) =>
            {
                Self::too_many_changed_files(limits)
            }
            verdict => verdict,
        };
        let outcome = verdict.into_bare_outcome(sandbox, limits)?;
        let was_stopped = matches!(outcome.status, Status::Limit | Status::Cancelled);
        let denials = findings.denials.iter().map(|denial| outcome::Denial {
            name: name_of(&mut denial.clone()).clone(),
            hint: hint(denial, sandbox),
        });
        Ok(Outcome {
            line: findings.line.filter(|_| was_stopped),
            denials: denials.collect(),
            files: findings.into_files(),
            ..outcome
        })
    }

    fn into_bare_outcome(self, sandbox: &Shared, limits: &Limits) -> Result<Outcome, Error> {
        let ok = |value, finished_by| Outcome {
            value,
            finished_by,
            ..blank(Status::Ok, "Code executed successfully".into())
        };
        let failed = |status, cause: &str| blank(status, format!("Error: {cause}").into());
        Ok(match self {
            Self::Ended(Ending::Finished(value)) | Self::FinishedBy { value, .. }
                if value.large_integer_digits() > limits.max_output.max(FREE_DIGITS) =>
            {
                let cause = "the digits of the result's integers do not fit in max_output";
                Outcome {
                    limit: Some(Limit::MaxOutput),
                    ..failed(Status::Limit, cause)
                }
            }
            Self::Ended(Ending::Finished(value)) => ok(value, None),
            Self::FinishedBy { name, value } => ok(value, Some(name)),
            Self::Ended(Ending::Raised {
                mut exception,
                denial,
            }) => {
                let status = if denial.is_some() {
                    Status::Denied
                } else {
                    Status::Error
                };
                if let Some(denial) = denial {
                    exception.hint = Some(hint(&clipped(denial), sandbox));
                }
                let outcome = match exception.message.as_str() {
                    "" => failed(status, &exception.type_name),
                    message => failed(status, message),
                };
                Outcome {
                    error: Some(exception),
                    ..outcome
                }
            }
            Self::Ended(Ending::Limit(limit)) => Outcome {
                limit: Some(limit),
                ..failed(Status::Limit, &describe(limit, limits))
            },
            Self::Exceeded(limit, cause) => Outcome {
                limit: Some(limit),
                ..failed(Status::Limit, &cause)
            },
            Self::Ended(Ending::Crashed(cause)) => failed(Status::Crashed, &cause),
            Self::Cancelled => failed(Status::Cancelled, "the run was cancelled"),
            Self::Failed(error) => return Err(*error),
        })
    }
}

fn hint(denial: &Denial, sandbox: &Shared) -> String {
    let in_docker = sandbox.isolation == Isolation::Docker;
    sandbox.allowlist.hint(denial, in_docker)
}

fn blank(status: Status, summary: Cow<'static, str>) -> Outcome {
    Outcome {
        status,
        summary,
        stdout: String::new(),
        stderr: String::new(),
        value: Value::None,
        error: None,
        limit: None,
        duration: Duration::ZERO,
        finished_by: None,
        state_lost: false,
        line: None,
        denials: Vec::new(),
        files: Vec::new(),
    }
}

fn describe(limit: Limit, limits: &Limits) -> String {
    let size = Limits::format_size;
    let time = |time| humantime::format_duration(time).to_string();
    let (excess, setting) = match limit {
        Limit::Timeout => ("ran longer", time(limits.timeout)),
        Limit::CpuTime => ("computed longer", time(limits.cpu_time.unwrap_or_default())),
        Limit::MaxHostCalls => (
            "made more host calls",
            limits.max_host_calls.unwrap_or_default().to_string(),
        ),
        Limit::MaxWritten => ("wrote more", size(limits.max_written)),
        Limit::MaxMemory => ("needed more memory", size(limits.max_memory)),
        Limit::MaxOutput => ("printed more", size(limits.max_output)),
        Limit::MaxSource => ("is longer", size(limits.max_source)),
    };
    format!("the snippet {excess} than its {limit} of {setting}")
}
