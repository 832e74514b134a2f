//! Turns the way a run ended into an outcome, with its summary and hint.

use std::borrow::Cow;
use std::time::Duration;

use super::notices::{Notices, clipped, name_of};
use super::sandbox_state::SandboxState;
use crate::allowlist::Denial;
use crate::config::{Isolation, Limit, Limits, Setting, SettingValue};
use crate::error::Error;
use crate::outcome::{self, Outcome, Status};
use crate::request::Ending;
use crate::value::Value;

/// A result's integers may always have this many digits. Past it they need room in `max_output`:
/// printing digits takes more than linear time, and would happen after the deadline.
const FREE_DIGITS: u64 = 2_000_000;

/// How a run ended, as its worker or its caller decided.
pub enum EndReason {
    Ended(Ending),
    FinishedBy {
        name: String,
        value: Value,
    },
    /// A limit, with its own text for the summary.
    Exceeded(Limit, String),
    Cancelled,
    /// The sandbox could not do its job, and there is no outcome.
    Failed(Box<Error>),
}

impl EndReason {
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

    /// The outcome, but for its output and duration. `limits` are those that the run had, and
    /// `asked` those that it asked for, if any.
    pub fn into_outcome(
        self,
        mut notices: Notices,
        sandbox: &SandboxState,
        limits: &Limits,
        asked: Option<&Limits>,
    ) -> Result<Outcome, Error> {
        if let Self::Ended(Ending::Raised {
            denial: Some(denial),
            ..
        }) = &self
        {
            notices.add_denial(denial.clone());
        }
        let reason = match self {
            Self::Ended(Ending::Finished(_) | Ending::Raised { .. }) | Self::FinishedBy { .. }
                if notices.has_too_many_files(limits.max_memory) =>
            {
                Self::too_many_changed_files(limits)
            }
            reason => reason,
        };
        let mut outcome = reason.into_bare_outcome(sandbox, limits)?;
        if let Some(asked) = asked {
            point_at_sandbox_limit(&mut outcome, asked, limits);
        }
        let was_stopped = matches!(outcome.status, Status::Limit | Status::Cancelled);
        let denials = notices.denials.iter().map(|denial| outcome::Denial {
            name: name_of(&mut denial.clone()).clone(),
            hint: hint(denial, sandbox),
        });
        let usage = notices.usage.unwrap_or_default();
        Ok(Outcome {
            cpu_time: usage.cpu_time,
            peak_memory: usage.peak_memory,
            exit_code: notices.exit_code.filter(|_| !was_stopped),
            line: notices.line.filter(|_| was_stopped),
            denials: denials.collect(),
            kept_files: std::mem::take(&mut notices.kept_files),
            files: notices.into_files(),
            ..outcome
        })
    }

    fn into_bare_outcome(self, sandbox: &SandboxState, limits: &Limits) -> Result<Outcome, Error> {
        let ok = |value, finished_by| Outcome {
            value,
            finished_by,
            ..blank(Status::Ok, "Code executed successfully".into())
        };
        let failed = |status, cause: &str| blank(status, format!("Error: {cause}").into());
        Ok(match self {
            Self::Ended(Ending::Finished(value)) | Self::FinishedBy { value, .. }
                if has_too_many_digits(&value, limits) =>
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

pub fn has_too_many_digits(value: &Value, limits: &Limits) -> bool {
    value.large_integer_digits() > limits.max_output.max(FREE_DIGITS)
}

fn hint(denial: &Denial, sandbox: &SandboxState) -> String {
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
        cpu_time: Duration::ZERO,
        peak_memory: 0,
        exit_code: None,
        finished_by: None,
        state_lost: false,
        files_lost: false,
        line: None,
        denials: Vec::new(),
        files: Vec::new(),
        kept_files: Vec::new(),
    }
}

fn describe(limit: Limit, limits: &Limits) -> String {
    let (phrase, setting) = (limit.summary_phrase(), limit.setting());
    let amount = setting.format(&limits.get(setting));
    format!("the snippet {phrase} than its {limit} of {amount}")
}

/// If the run met a limit after asking for more, says that the one to raise is the sandbox's.
fn point_at_sandbox_limit(outcome: &mut Outcome, asked: &Limits, limits: &Limits) {
    let advice = |setting: Setting| {
        let wanted = asked.get(setting);
        (wanted != limits.get(setting) && wanted != SettingValue::None).then(|| {
            format!(
                "The run asked for a {} of {}, but cannot exceed its sandbox's {}; raise that with {}",
                setting.name(),
                setting.format(&wanted),
                setting.format(&limits.get(setting)),
                setting.spell_change(),
            )
        })
    };
    if let Some(advice) = outcome.limit.and_then(|limit| advice(limit.setting())) {
        outcome.summary = format!("{}. {advice}", outcome.summary).into();
    } else if let Some(error) = &mut outcome.error
        && error.type_name == "RecursionError"
        && let Some(advice) = advice(Setting::MaxRecursion)
    {
        error.hint = Some(advice + ".");
    }
}
