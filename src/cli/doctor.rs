//! `snipbox doctor`: tries each isolation level, and says what it enforces here.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use snipbox::config::{Config, Setting};
use snipbox::{
    CancelHandle, DockerError, Error, Isolation, Limit, Sandbox, SandboxBuilder, Snippet, Status,
};

use super::args::JsonArg;
use super::failure::{Exit, Failure};
use super::interrupt::{self, OpenSandbox};
use super::{flags, terminal};

const EXAMPLES: &str = "\
Examples:
  snipbox doctor
  snipbox doctor --require process
  snipbox doctor --json --image python:3.13-slim";

/// What a level enforces in any sandbox that starts: none starts with less.
fn protections(isolation: Isolation) -> &'static [&'static str] {
    match isolation {
        Isolation::InProcess => &[
            "the allowlist",
            "no host files, network or processes: the interpreter is built without them",
            "the limits, as far as a thread can be stopped",
        ],
        Isolation::Process => &[
            "the allowlist",
            "no host files, network or processes: a seccomp filter, resource limits, no new privileges",
            "the limits, by killing the worker",
            "a crash of the interpreter stays in the worker",
        ],
        Isolation::Docker => &[
            "the allowlist, as a guide: the container is the boundary",
            "no network, a read-only root, and no file of the host's but the workspace and the mounts",
            "no capabilities, no new privileges, none of the host's environment",
            "the limits, by killing the container; also CPU share, swap, processes and file size",
        ],
    }
}

/// The settings that decide whether Docker isolation works.
struct TrialArgs(Config);

impl From<Config> for TrialArgs {
    fn from(config: Config) -> Self {
        Self(config)
    }
}

flags::for_settings!(TrialArgs, |setting| match setting {
    Setting::Workspace => true,
    Setting::Pull => false,
    _ => setting.levels() == [Isolation::Docker],
});

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Exit with 5 unless these isolation levels work
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',')]
    require: Vec<Isolation>,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    trial: TrialArgs,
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
    /// The names of the limits and options that it takes.
    settings: Vec<&'static str>,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let cancel = interrupt::on_ctrl_c();
        let (mut levels, mut missing) = (Vec::new(), Vec::new());
        for &isolation in Isolation::ALL {
            let (name, enforces) = (isolation.as_str(), protections(isolation));
            let mut config = self.trial.0.clone();
            config.retain(|_| isolation == Isolation::Docker);
            config.set(Setting::Isolation, isolation);
            config.set(Setting::Timeout, Duration::from_secs(30));
            config.set_default(Setting::Pull, false);
            let trial = try_out(Sandbox::builder().config(config), &cancel);
            if cancel.is_cancelled() {
                return Ok(Exit::Cancelled);
            }
            let (problem, unenforced_limits) = match trial {
                Ok(trial) => trial,
                Err(
                    error @ (Error::Setting(_) | Error::Docker(DockerError::InvalidSetting { .. })),
                ) => {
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
                settings: (Setting::ALL.iter())
                    .filter(|setting| setting.levels().contains(&isolation))
                    .map(|setting| setting.name())
                    .collect(),
            };
            if !self.output.json {
                draw(&level);
            }
            if !level.available && self.require.contains(&isolation) {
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
