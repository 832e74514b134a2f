//! The reply to `POST /run_code`: an outcome, as a CPython process would have ended.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use snipbox::{Denial, Limit, Outcome, Status};

#[derive(Serialize)]
pub struct RunReply {
    status: Verdict,
    /// What went wrong that would not have under CPython.
    message: String,
    compile_result: (),
    run_result: Option<RunResult>,
    executor_pod_name: (),
    /// In Base64.
    files: BTreeMap<String, String>,
}

#[derive(Serialize)]
enum Verdict {
    Success,
    Failed,
    SandboxError,
}

#[derive(Serialize)]
struct RunResult {
    status: RunStatus,
    /// In seconds.
    execution_time: f64,
    return_code: Option<u8>,
    stdout: String,
    stderr: String,
}

#[derive(Serialize)]
enum RunStatus {
    Finished,
    TimeLimitExceeded,
    Error,
}

impl RunReply {
    /// The program could not be run.
    pub fn sandbox_error(message: String) -> Self {
        Self {
            status: Verdict::SandboxError,
            message,
            compile_result: (),
            run_result: None,
            executor_pod_name: (),
            files: BTreeMap::new(),
        }
    }

    pub fn new(outcome: Outcome, files: BTreeMap<String, String>) -> Self {
        let (status, return_code) = match (outcome.status(), outcome.exit_code()) {
            // A process's status keeps the lowest byte.
            (_, Some(code)) => (RunStatus::Finished, Some(code as u8)),
            (Status::Ok, _) => (RunStatus::Finished, Some(0)),
            _ if is_out_of_time(&outcome) => (RunStatus::TimeLimitExceeded, None),
            (Status::Error | Status::Denied | Status::Limit, _) => (RunStatus::Finished, Some(1)),
            _ => (RunStatus::Error, None),
        };
        let verdict = match (&status, return_code) {
            (RunStatus::Error, _) => Verdict::SandboxError,
            (_, Some(0)) => Verdict::Success,
            _ => Verdict::Failed,
        };
        let message = Vec::from_iter(interventions(&outcome)).join("\n");
        let last_words = last_words(&outcome);
        let run_result = RunResult {
            status,
            execution_time: outcome.duration().as_secs_f64(),
            return_code,
            stdout: outcome.stdout,
            stderr: outcome.stderr + &last_words,
        };
        Self {
            status: verdict,
            run_result: Some(run_result),
            files,
            ..Self::sandbox_error(message)
        }
    }

    pub fn measure(self) -> MeasuredReply {
        let mut count = ByteCount(0);
        self.write_json(&mut count);
        MeasuredReply {
            reply: self,
            size: count.0,
        }
    }

    fn write_json(&self, to: impl Write) {
        serde_json::to_writer(to, self).expect("its keys are strings")
    }
}

/// Escapes can make a reply six times as large, so it is written only once there is room for it.
pub struct MeasuredReply {
    reply: RunReply,
    /// Of its JSON.
    pub size: usize,
}

impl MeasuredReply {
    pub fn into_json(self) -> Vec<u8> {
        let mut json = Vec::with_capacity(self.size);
        self.reply.write_json(&mut json);
        json
    }
}

struct ByteCount(usize);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_out_of_time(outcome: &Outcome) -> bool {
    matches!(outcome.limit(), Some(Limit::Timeout | Limit::CpuTime))
}

/// What the sandbox did to the program: a stop, and each denial. One that was caught counts too,
/// since verl's wrapper catches every exception and exits with 0.
pub fn interventions(outcome: &Outcome) -> impl Iterator<Item = &str> {
    let has_ended = matches!(
        outcome.status(),
        Status::Ok | Status::Error | Status::Denied
    );
    let stop = (!has_ended && outcome.exit_code().is_none()).then(|| outcome.summary());
    stop.into_iter()
        .chain(outcome.denials().iter().map(Denial::hint))
}

/// What follows the program's own stderr.
fn last_words(outcome: &Outcome) -> String {
    match (outcome.error(), outcome.exit_code()) {
        // `sys.exit` prints its argument, unless that is a number.
        (Some(error), Some(1)) if !["1", "True"].contains(&error.message()) => {
            format!("{}\n", error.message())
        }
        (_, Some(_)) => String::new(),
        (Some(error), None) => {
            let hint = error.hint().map(|hint| format!("Hint: {hint}\n"));
            format!(
                "{}\n{}",
                error.traceback().trim_end(),
                hint.unwrap_or_default()
            )
        }
        _ if outcome.status() == Status::Ok || is_out_of_time(outcome) => String::new(),
        _ => format!("{}\n", outcome.summary()),
    }
}
