//! Turns the way a run ended into an outcome, with its summary and hint.

use std::borrow::Cow;
use std::time::Duration;

use crate::allowlist::{Denial, Limits};
use crate::isolation::Isolation;
use crate::outcome::{Limit, Outcome, Status, Value};
use crate::request::Ending;
use crate::sandbox::shared::Shared;

/// A result's integers may always have this many digits. Past it they need room in `max_output`:
/// printing digits takes more than linear time, and would happen after the deadline.
const FREE_DIGITS: u64 = 2_000_000;

pub enum Verdict {
    Ended(Ending),
    FinishedBy { name: String, value: Value },
    InputsTooLarge,
    Cancelled,
}

impl Verdict {
    pub fn limit(limit: Limit) -> Self {
        Self::Ended(Ending::Limit(limit))
    }

    /// The outcome, but for its output and duration.
    pub fn into_outcome(self, sandbox: &Shared, limits: &Limits) -> Outcome {
        let ok = |value, finished_by| Outcome {
            value,
            finished_by,
            ..blank(Status::Ok, "Code executed successfully".into())
        };
        let failed = |status, cause: &str| blank(status, format!("Error: {cause}").into());
        match self {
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
                let in_docker = sandbox.isolation == Isolation::Docker;
                let status = if denial.is_some() {
                    Status::Denied
                } else {
                    Status::Error
                };
                if let Some(denial) = denial {
                    exception.hint = Some(sandbox.allowlist.hint(&clipped(denial), in_docker));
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
            Self::InputsTooLarge => {
                let setting = Limits::format_size(limits.max_memory);
                let cause =
                    format!("the snippet's inputs are larger than its max_memory of {setting}");
                Outcome {
                    limit: Some(Limit::MaxMemory),
                    ..failed(Status::Limit, &cause)
                }
            }
            Self::Ended(Ending::Crashed(cause)) => failed(Status::Crashed, &cause),
            Self::Cancelled => failed(Status::Cancelled, "the run was cancelled"),
        }
    }
}

/// The snippet chooses the name, and its hint is written after the deadline.
fn clipped(mut denial: Denial) -> Denial {
    const LONGEST_NAME: usize = 500;
    let (Denial::Builtin(name) | Denial::Module(name) | Denial::Attribute(name)) = &mut denial;
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    denial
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
    }
}

fn describe(limit: Limit, limits: &Limits) -> String {
    let size = Limits::format_size;
    let (excess, setting) = match limit {
        Limit::Timeout => (
            "ran longer",
            humantime::format_duration(limits.timeout).to_string(),
        ),
        Limit::MaxMemory => ("needed more memory", size(limits.max_memory)),
        Limit::MaxOutput => ("printed more", size(limits.max_output)),
        Limit::MaxSource => ("is longer", size(limits.max_source)),
    };
    format!("the snippet {excess} than its {limit} of {setting}")
}
