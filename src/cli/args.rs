//! The flags that several commands share.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{ValueEnum, ValueHint};
use snipbox::workbench::{self, LimitEntry};
use snipbox::{
    Allowlist, DockerOptions, Isolation, Limits, ProcessOptions, Sandbox, SandboxBuilder, batch,
};

use super::environment::SurroundingsArgs;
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
    /// Limit a run's own processor time, such as 2s. Waiting does not count
    #[arg(long, value_name = "TIME", value_parser = Limits::parse_duration)]
    cpu_time: Option<Duration>,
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
    /// Limit how often a run may call host functions
    #[arg(long, value_name = "COUNT")]
    max_host_calls: Option<u64>,
    /// Override how much a run may write to its workspace
    #[arg(long, value_name = "SIZE", value_parser = Limits::parse_size)]
    max_written: Option<u64>,
    /// Run all of a snippet on RustPython, which is slower
    #[arg(long)]
    no_executor: bool,
    /// Process isolation: run without the system call filter, on a machine that has none
    #[arg(long)]
    no_seccomp: bool,
    /// Process isolation: reuse a worker for this many runs, if all snippets have one author
    #[arg(long, value_name = "COUNT")]
    runs_per_worker: Option<NonZeroU32>,
    #[command(flatten)]
    pub environment: SurroundingsArgs,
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
        } else if let Some(warning) = allowlist.extends_warning() {
            terminal::warning(warning);
        }
        let builder = Sandbox::builder()
            .allowlist(allowlist)
            .isolation(isolation)
            .executor(!self.no_executor)
            .process(self.process_options())
            .docker(self.docker.options());
        let builder = self.environment.apply(builder);
        let builder = set(builder, self.timeout, SandboxBuilder::timeout);
        let builder = set(builder, self.cpu_time, SandboxBuilder::cpu_time);
        let builder = set(builder, self.max_host_calls, SandboxBuilder::max_host_calls);
        let builder = set(builder, self.max_written, SandboxBuilder::max_written);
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

    /// For a batch. Under `cpu_time`, a timeout that nobody chose must not decide its verdicts.
    pub fn builder_for_jobs(
        &self,
        allowlist: Allowlist,
        jobs: NonZeroUsize,
    ) -> Result<SandboxBuilder, Failure> {
        let is_timeout = |limit: &LimitEntry| limit.name == "timeout" && limit.from.is_some();
        let has_timeout =
            self.timeout.is_some() || workbench::show(&allowlist).limits.iter().any(is_timeout);
        let limits = allowlist.limits();
        let cpu_time = self.cpu_time.or(limits.cpu_time).filter(|_| !has_timeout);
        let timeout = cpu_time.map(|time| {
            let sharing = jobs.get().div_ceil(batch::default_jobs().get()) as u32;
            let roomy = time.saturating_mul(10 * sharing);
            roomy.min(Duration::from_hours(7 * 24)).max(limits.timeout)
        });
        let builder = set(self.builder(allowlist)?, timeout, SandboxBuilder::timeout);
        Ok(builder.process(self.process_options().max_workers(jobs)))
    }

    pub fn max_source(&self, allowlist: &Allowlist) -> u64 {
        self.max_source.unwrap_or(allowlist.limits().max_source)
    }

    pub fn max_memory(&self, allowlist: &Allowlist) -> u64 {
        self.max_memory.unwrap_or(allowlist.limits().max_memory)
    }

    fn process_options(&self) -> ProcessOptions {
        let options = match self.no_seccomp {
            true => ProcessOptions::new().without_seccomp(),
            false => ProcessOptions::new(),
        };
        set(
            options,
            self.runs_per_worker,
            ProcessOptions::runs_per_worker,
        )
    }

    /// A flag of another level would do nothing, and its user expects that level's protection.
    fn refuse_idle_flags(&self) -> Result<(), Failure> {
        let process_only = (self.no_seccomp.then_some("--no-seccomp"))
            .or(self.runs_per_worker.map(|_| "--runs-per-worker"));
        let embedded_only =
            (self.environment.first_embedded_only()).or(self.max_written.map(|_| "--max-written"));
        let level = self.isolation;
        for (flag, suits, levels) in [
            (self.docker.first_given(), level == Level::Docker, "docker"),
            (process_only, level == Level::Process, "process"),
            (
                embedded_only,
                level != Level::Docker,
                "in-process or process",
            ),
        ] {
            if let (Some(flag), false) = (flag, suits) {
                return Err(Failure::usage(format_args!(
                    "{flag} needs --isolation {levels}"
                )));
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Docker")]
pub struct DockerArgs {
    /// The image, which must hold Python [default: python:3.9-slim]
    #[arg(long)]
    image: Option<String>,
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
