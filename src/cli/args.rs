//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::ValueHint;
use snipbox::config::{Config, Setting};
use snipbox::workbench::{self, LimitEntry};
use snipbox::{Allowlist, DockerOptions, Isolation, Limits, Sandbox, SandboxBuilder, batch};

use super::failure::Failure;
use super::{flags, terminal};

/// The default timeout of `mcp`: a model's code often analyses data, which takes longer than 5 s.
const MCP_TIMEOUT: Duration = Duration::from_secs(30);

/// The most that a request to `serve` may ask for, by default.
const SERVE_TIMEOUT: Duration = Duration::from_secs(60);
const SERVE_MAX_MEMORY: u64 = 1 << 30;

/// The server never sees the expected answer, so it cannot make room for it as a batch does.
const SERVE_MAX_OUTPUT: u64 = 16 << 20;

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

/// The flags of every setting.
pub struct SandboxArgs {
    config: Config,
    pub environment: FolderArgs,
}

/// Which of the user's folders the snippets have.
pub struct FolderArgs {
    has_workspace: bool,
    has_mounts: bool,
}

impl FolderArgs {
    pub fn keeps_files(&self) -> bool {
        self.has_workspace
    }

    pub fn has_folders(&self) -> bool {
        self.has_workspace || self.has_mounts
    }
}

impl From<Config> for SandboxArgs {
    fn from(config: Config) -> Self {
        let environment = FolderArgs {
            has_workspace: config.has(Setting::Workspace),
            has_mounts: config.has(Setting::Mounts),
        };
        Self {
            config,
            environment,
        }
    }
}

flags::for_settings!(SandboxArgs, |_| true);

impl SandboxArgs {
    pub fn builder(&self, allowlist: Allowlist) -> Result<SandboxBuilder, Failure> {
        builder(self.config.clone(), allowlist)
    }

    /// For one run or one session, where warming workers up would only delay the start.
    pub fn builder_for_one_worker(&self, allowlist: Allowlist) -> Result<SandboxBuilder, Failure> {
        let mut config = self.config.clone();
        config.set_default(Setting::Warm, false);
        builder(config, allowlist)
    }

    /// For the MCP server's sessions, up to `count`, none of which must wait for another to end.
    pub fn builder_for_sessions(
        &self,
        allowlist: Allowlist,
        count: NonZeroUsize,
    ) -> Result<SandboxBuilder, Failure> {
        let mut config = self.config.clone();
        config.set_default(Setting::Warm, false);
        config.set_default(Setting::MaxWorkers, count);
        if !sets(&allowlist, Setting::Timeout) {
            config.set_default(Setting::Timeout, MCP_TIMEOUT);
        }
        builder(config, allowlist)
    }

    /// For a batch. Under `cpu_time`, a timeout that nobody chose must not decide its verdicts.
    pub fn builder_for_jobs(
        &self,
        allowlist: Allowlist,
        jobs: NonZeroUsize,
    ) -> Result<SandboxBuilder, Failure> {
        let mut config = self.config.clone();
        config.set_default(Setting::MaxWorkers, jobs);
        let limits = config.limits_over(allowlist.limits());
        if let Some(cpu_time) = limits
            .cpu_time
            .filter(|_| !sets(&allowlist, Setting::Timeout))
        {
            let sharing = jobs.get().div_ceil(batch::default_jobs().get()) as u32;
            let roomy = cpu_time.saturating_mul(10 * sharing);
            let timeout = roomy.min(Duration::from_hours(7 * 24)).max(limits.timeout);
            config.set_default(Setting::Timeout, timeout);
        }
        builder(config, allowlist)
    }

    /// For a server, whose limits are the most that a request may ask for.
    pub fn builder_for_requests(
        &self,
        allowlist: Allowlist,
        jobs: NonZeroUsize,
    ) -> Result<SandboxBuilder, Failure> {
        let mut config = self.config.clone();
        config.set_default(Setting::MaxWorkers, jobs);
        if !sets(&allowlist, Setting::Timeout) {
            config.set_default(Setting::Timeout, SERVE_TIMEOUT);
        }
        if !sets(&allowlist, Setting::MaxMemory) {
            config.set_default(Setting::MaxMemory, SERVE_MAX_MEMORY);
        }
        if !sets(&allowlist, Setting::MaxOutput) {
            config.set_default(Setting::MaxOutput, SERVE_MAX_OUTPUT);
        }
        builder(config, allowlist)
    }

    pub fn limits(&self, allowlist: &Allowlist) -> Limits {
        self.config.limits_over(allowlist.limits())
    }

    pub fn max_source(&self, allowlist: &Allowlist) -> u64 {
        self.limits(allowlist).max_source
    }

    pub fn max_memory(&self, allowlist: &Allowlist) -> u64 {
        self.limits(allowlist).max_memory
    }
}

fn builder(config: Config, allowlist: Allowlist) -> Result<SandboxBuilder, Failure> {
    // `build` checks this too, but by then a batch has made its output file.
    config.check().map_err(snipbox::Error::from)?;
    let isolation = config.isolation();
    let mut warnings = allowlist.limits().warnings(isolation);
    match isolation {
        Isolation::Docker => warnings.extend(allowlist.warnings()),
        _ => warnings.extend(allowlist.extends_warning().map(str::to_owned)),
    }
    warnings.iter().for_each(|text| terminal::warning(text));
    let show_progress = |line: &str| terminal::eprint(terminal::one_line(line) + "\n");
    let builder = Sandbox::builder().allowlist(allowlist).isolation(isolation);
    Ok(builder
        .config(config)
        .docker(DockerOptions::new().on_pull(show_progress)))
}

fn sets(allowlist: &Allowlist, setting: Setting) -> bool {
    let is_set = |limit: &LimitEntry| limit.name == setting.name() && limit.from.is_some();
    workbench::show(allowlist).limits.iter().any(is_set)
}
