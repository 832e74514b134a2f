//! Running the `snipbox` binary, and other programs that a machine may lack.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_snipbox");

/// Longer than anything should take, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The binary, with no colour setting of the caller's and nothing on stdin.
pub fn command<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>) -> Command {
    let mut command = Command::new(BINARY);
    for variable in ["CLICOLOR", "CLICOLOR_FORCE", "NO_COLOR", "SNIPBOX_DEBUG"] {
        command.env_remove(variable);
    }
    command.args(args).stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    /// Stdout, which must be one JSON document.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub fn snipbox<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>) -> Ran {
    command(args).output().unwrap().into()
}

pub fn snipbox_with_stdin<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>, stdin: &[u8]) -> Ran {
    let mut child = command(args).stdin(Stdio::piped()).spawn().unwrap();
    // It may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    child.wait_with_output().unwrap().into()
}

/// An outcome's JSON, with null for the measurements, which differ from run to run.
pub fn steady_json(outcome: &snipbox::Outcome) -> serde_json::Value {
    let mut json = serde_json::to_value(outcome).unwrap();
    for field in ["duration_ms", "cpu_ms", "peak_memory"] {
        assert!(json[field].take().is_number(), "{field}");
    }
    json
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Whether `condition` came true within [`PATIENCE`].
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// Whether `probe` succeeds. If not, says that the test skips, or fails it in CI.
pub fn is_available(what: &str, probe: &mut Command) -> bool {
    if probe.output().is_ok_and(|output| output.status.success()) {
        return true;
    }
    assert!(std::env::var_os("CI").is_none(), "CI needs {what}");
    // Written directly, since the harness hides what a passing test prints.
    let _ = writeln!(std::io::stderr(), "skipped a test that needs {what}");
    false
}

/// The path of OpenAI's HumanEval. Without it, says that the test skips, or fails it in CI.
pub fn humaneval() -> Option<std::ffi::OsString> {
    let path = std::env::var_os("SNIPBOX_HUMANEVAL");
    if path.is_none() {
        assert!(
            std::env::var_os("CI").is_none(),
            "CI needs SNIPBOX_HUMANEVAL"
        );
        let _ = writeln!(
            std::io::stderr(),
            "skipped a test that needs SNIPBOX_HUMANEVAL"
        );
    }
    path
}
