//! `snipbox doctor`: tries each isolation level, and says what it enforces here.

use std::path::PathBuf;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use clap::ValueHint;
use serde::Serialize;
use snipbox::{
    CancelHandle, DockerError, DockerOptions, Error, Isolation, Limit, Sandbox, SandboxBuilder,
    Snippet, Status,
};

use super::args::{self, DockerArgs, JsonArg};
use super::failure::{Exit, Failure};
use super::interrupt::{self, OpenSandbox};
use super::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox doctor
  snipbox doctor --require process
  snipbox doctor --json --image python:3.13-slim";

/// Each level's name, and what it enforces in any sandbox that starts: none starts with less.
const LEVELS: [(Isolation, &str, &[&str]); 3] = [
    (
        Isolation::InProcess,
        "in-process",
        &[
            "the allowlist",
            "no host files, network or processes: the interpreter is built without them",
            "every limit, as far as a thread can be stopped",
        ],
    ),
    (
        Isolation::Process,
        "process",
        &[
            "the allowlist",
            "no host files, network or processes: a seccomp filter, resource limits, no new privileges",
            "every limit, by killing the worker",
            "a crash of the interpreter stays in the worker",
        ],
    ),
    (
        Isolation::Docker,
        "docker",
        &[
            "the allowlist, as a guide: the container is the boundary",
            "no network, a read-only root, and no file of the host's but the workspace and the mounts",
            "no capabilities, no new privileges, none of the host's environment",
            "every limit, by killing the container; also CPU share, swap, processes and file size",
        ],
    ),
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Exit with 5 unless these isolation levels work
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',')]
    require: Vec<args::Level>,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    docker: DockerArgs,
    /// A folder of yours to try as /sandbox. It is never deleted
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workspace: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    levels: Vec<Level>,
}

#[derive(Serialize)]
struct Level {
    isolation: &'static str,
    available: bool,
    /// Why it is not available, and the fix.
    problem: Option<String>,
    enforces: &'static [&'static str],
    unenforced_limits: Vec<Limit>,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let cancel = interrupt::on_ctrl_c();
        let (mut levels, mut missing) = (Vec::new(), Vec::new());
        for (isolation, name, enforces) in LEVELS {
            let docker =
                (self.workspace.iter()).fold(self.docker.options(), DockerOptions::workspace);
            let builder = Sandbox::builder()
                .isolation(isolation)
                .timeout(Duration::from_secs(30))
                .docker(docker.pull(false));
            let trial = try_out(builder, &cancel);
            if cancel.is_cancelled() {
                return Ok(Exit::Cancelled);
            }
            let (problem, unenforced_limits) = match trial {
                Ok(trial) => trial,
                Err(error @ Error::Docker(DockerError::InvalidSetting { .. })) => {
                    return Err(error.into());
                }
                Err(error) => (Some(error.to_string()), Vec::new()),
            };
            let level = Level {
                isolation: name,
                available: problem.is_none(),
                enforces: if problem.is_none() { enforces } else { &[] },
                problem,
                unenforced_limits,
            };
            if !self.output.json {
                draw(&level);
            }
            if !level.available && self.require.iter().any(|&level| isolation == level.into()) {
                missing.push(name);
            }
            levels.push(level);
        }
        if self.output.json {
            terminal::print_json(&Report { levels });
        }
        for name in &missing {
            terminal::error(&format!(
                "{name} isolation is required, and is not available"
            ));
        }
        Ok(if missing.is_empty() {
            Exit::Ok
        } else {
            Exit::Crashed
        })
    }
}

/// Runs a snippet. Returns what went wrong with it, and the limits that were not enforced.
fn try_out(
    builder: SandboxBuilder,
    cancel: &CancelHandle,
) -> Result<(Option<String>, Vec<Limit>), Error> {
    let sandbox = OpenSandbox::build(builder)?;
    let outcome = sandbox.run(Snippet::new("print(6 * 7)").cancel_handle(cancel.clone()))?;
    let works = outcome.status() == Status::Ok && outcome.stdout() == "42\n";
    let problem = (!works).then(|| format!("a trial run went wrong: {}", outcome.summary()));
    Ok((problem, sandbox.unenforced_limits().to_vec()))
}

fn draw(level: &Level) {
    let (verdict, colour) = match level.available {
        true => ("works", AnsiColor::Green),
        false => ("not available", AnsiColor::BrightRed),
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    terminal::print(format_args!(
        "{}: {style}{verdict}{style:#}\n",
        level.isolation
    ));
    if let Some(problem) = &level.problem {
        terminal::print(format_args!("  {}\n", terminal::harmless(problem)));
    }
    for enforced in level.enforces {
        terminal::print(format_args!("  + {enforced}\n"));
    }
    for limit in &level.unenforced_limits {
        terminal::print(format_args!("  - not enforced: {limit}\n"));
    }
}
