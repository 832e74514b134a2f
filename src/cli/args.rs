//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ValueEnum, ValueHint};
use snipbox::{
    Allowlist, DockerOptions, Isolation, Limits, ProcessOptions, Sandbox, SandboxBuilder,
};

use super::failure::Failure;
use super::terminal;

#[derive(clap::Args)]
pub struct JsonArg {
    /// Print one JSON object on stdout, and nothing else
    #[arg(long, help_heading = None)]
    pub json: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Allowlist")]
pub struct AllowlistArgs {
    /// A preset (minimal, standard, stdlib, script, unrestricted) or a TOML file
    #[arg(short, long, value_name = "NAME_OR_PATH", default_value = "minimal", value_hint = ValueHint::FilePath)]
    allowlist: String,
    /// Grant these builtins too
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    allow: Vec<String>,
    /// Grant these modules, or members of modules, too
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    allow_module: Vec<String>,
}

impl AllowlistArgs {
    pub fn load(&self) -> Result<Allowlist, Failure> {
        let mut allowlist = Allowlist::load(&self.allowlist)?;
        if !self.allow.is_empty() {
            allowlist = allowlist.allow(names(&self.allow))?;
        }
        if !self.allow_module.is_empty() {
            allowlist = allowlist.allow_modules(names(&self.allow_module))?;
        }
        Ok(allowlist)
    }
}

/// Forgives `a, b` and `a,b,`.
fn names(given: &[String]) -> impl Iterator<Item = &str> {
    given
        .iter()
        .map(|name| name.trim())
        .filter(|name| !name.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Level {
    InProcess,
    Process,
    Docker,
}

impl From<Level> for Isolation {
    fn from(level: Level) -> Self {
        match level {
            Level::InProcess => Self::InProcess,
            Level::Process => Self::Process,
            Level::Docker => Self::Docker,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// Where snippets run: on a thread, in a confined process or in a container
    #[arg(long, value_name = "LEVEL", default_value = "in-process")]
    isolation: Level,
    /// Override the allowlist's time for a run, such as 2s
    #[arg(long, value_name = "TIME", value_parser = Limits::parse_duration)]
    timeout: Option<Duration>,
    /// Override the allowlist's memory, such as 64MiB
    #[arg(long, value_name = "SIZE", value_parser = Limits::parse_size)]
    max_memory: Option<u64>,
    /// Override how much a run may print
    #[arg(long, value_name = "SIZE", value_parser = Limits::parse_size)]
    max_output: Option<u64>,
    /// Override how long a snippet may be
    #[arg(long, value_name = "SIZE", value_parser = Limits::parse_size)]
    max_source: Option<u64>,
    /// Override how deep Python calls may go
    #[arg(long, value_name = "DEPTH")]
    max_recursion: Option<u32>,
    /// Run all of a snippet on RustPython, which is slower
    #[arg(long)]
    no_executor: bool,
    /// Process isolation: run without the system call filter, on a machine that has none
    #[arg(long)]
    no_seccomp: bool,
    #[command(flatten)]
    docker: DockerArgs,
}

impl SandboxArgs {
    pub fn builder(&self, allowlist: Allowlist) -> Result<SandboxBuilder, Failure> {
        self.refuse_idle_flags()?;
        let isolation = Isolation::from(self.isolation);
        if isolation == Isolation::Docker {
            allowlist
                .warnings()
                .iter()
                .for_each(|warning| terminal::warning(warning));
        }
        let builder = Sandbox::builder()
            .allowlist(allowlist)
            .isolation(isolation)
            .executor(!self.no_executor)
            .process(self.process_options())
            .docker(self.docker.options());
        let builder = set(builder, self.timeout, SandboxBuilder::timeout);
        let builder = set(builder, self.max_memory, SandboxBuilder::max_memory);
        let builder = set(builder, self.max_output, SandboxBuilder::max_output);
        let builder = set(builder, self.max_source, SandboxBuilder::max_source);
        Ok(set(
            builder,
            self.max_recursion,
            SandboxBuilder::max_recursion,
        ))
    }

    /// For one run or one session, where warming workers up would only delay the start.
    pub fn builder_for_one_worker(&self, allowlist: Allowlist) -> Result<SandboxBuilder, Failure> {
        Ok(self
            .builder(allowlist)?
            .process(self.process_options().warm(false)))
    }

    /// For up to `count` sessions, none of which must wait for another to end.
    pub fn builder_for_sessions(
        &self,
        allowlist: Allowlist,
        count: NonZeroUsize,
    ) -> Result<SandboxBuilder, Failure> {
        let process = self.process_options().warm(false).max_workers(count);
        Ok(self.builder(allowlist)?.process(process))
    }

    pub fn max_source(&self, allowlist: &Allowlist) -> u64 {
        self.max_source.unwrap_or(allowlist.limits().max_source)
    }

    pub fn max_memory(&self, allowlist: &Allowlist) -> u64 {
        self.max_memory.unwrap_or(allowlist.limits().max_memory)
    }

    fn process_options(&self) -> ProcessOptions {
        match self.no_seccomp {
            true => ProcessOptions::new().without_seccomp(),
            false => ProcessOptions::new(),
        }
    }

    /// A flag of another level would do nothing, and its user expects that level's protection.
    fn refuse_idle_flags(&self) -> Result<(), Failure> {
        let refuse = |flag, level| {
            Err(Failure::usage(format_args!(
                "{flag} needs --isolation {level}"
            )))
        };
        match self.docker.first_given() {
            Some(flag) if self.isolation != Level::Docker => refuse(flag, "docker"),
            _ if self.no_seccomp && self.isolation != Level::Process => {
                refuse("--no-seccomp", "process")
            }
            _ => Ok(()),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Docker")]
pub struct DockerArgs {
    /// The image, which must hold Python [default: python:3.9-slim]
    #[arg(long)]
    image: Option<String>,
    /// A folder of yours to mount at /sandbox. It is never deleted
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workspace: Option<PathBuf>,
    /// The share of one processor [default: 0.5]
    #[arg(long, value_name = "SHARE")]
    cpus: Option<f64>,
    /// The container runtime, such as runsc for gVisor
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// The program to drive, such as podman [default: docker]
    #[arg(long, value_name = "PROGRAM", value_hint = ValueHint::CommandName)]
    docker_program: Option<PathBuf>,
}

impl DockerArgs {
    pub fn options(&self) -> DockerOptions {
        let options =
            DockerOptions::new().on_pull(|line| terminal::eprint(terminal::one_line(line) + "\n"));
        let options = set(options, self.image.as_ref(), DockerOptions::image);
        let options = set(options, self.workspace.as_ref(), DockerOptions::workspace);
        let options = set(options, self.cpus, DockerOptions::cpus);
        let options = set(options, self.runtime.as_ref(), DockerOptions::runtime);
        set(
            options,
            self.docker_program.as_ref(),
            DockerOptions::program,
        )
    }

    fn first_given(&self) -> Option<&'static str> {
        let flags = [
            ("--image", self.image.is_some()),
            ("--workspace", self.workspace.is_some()),
            ("--cpus", self.cpus.is_some()),
            ("--runtime", self.runtime.is_some()),
            ("--docker-program", self.docker_program.is_some()),
        ];
        flags
            .into_iter()
            .find_map(|(flag, given)| given.then_some(flag))
    }
}

/// Applies a builder's setter if its flag was given.
fn set<B, T>(builder: B, flag: Option<T>, setter: impl FnOnce(B, T) -> B) -> B {
    match flag {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
