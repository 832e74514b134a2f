//! The flags that give snippets folders, a seed and a clock.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::ValueHint;
use snipbox::SandboxBuilder;

#[derive(clap::Args)]
#[command(next_help_heading = "Files, randomness and the clock")]
pub struct SurroundingsArgs {
    /// A folder of yours that snippets have as /sandbox. It is never deleted
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workspace: Option<PathBuf>,
    /// A folder of yours that snippets can read, such as data:/data. Repeatable
    #[arg(long, value_name = "DIR:PATH", value_parser = mount, value_hint = ValueHint::DirPath)]
    mount: Vec<(PathBuf, String)>,
    /// Fix all randomness
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
    /// Start the clock at this time, such as 2030-01-02T03:04:05Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<SystemTime>,
}

impl SurroundingsArgs {
    pub fn apply(&self, mut builder: SandboxBuilder) -> SandboxBuilder {
        for (folder, at) in &self.mount {
            builder = builder.mount(folder, at);
        }
        let builder = self
            .workspace
            .iter()
            .fold(builder, SandboxBuilder::workspace);
        let builder = self.seed.into_iter().fold(builder, SandboxBuilder::seed);
        self.now.into_iter().fold(builder, SandboxBuilder::now)
    }

    pub fn keeps_files(&self) -> bool {
        self.workspace.is_some()
    }

    pub fn has_folders(&self) -> bool {
        self.keeps_files() || !self.mount.is_empty()
    }

    /// The first of these flags that Docker cannot honour.
    pub fn first_embedded_only(&self) -> Option<&'static str> {
        self.seed.map(|_| "--seed").or(self.now.map(|_| "--now"))
    }
}

/// Docker's `:ro` is taken too, since every mount is so.
fn mount(text: &str) -> Result<(PathBuf, String), &'static str> {
    match text.strip_suffix(":ro").unwrap_or(text).rsplit_once(':') {
        Some((_, "rw")) => Err("a mount is read-only; for a folder to write to, use --workspace"),
        Some((folder, at)) if !folder.is_empty() && at.starts_with('/') => {
            Ok((folder.into(), at.to_owned()))
        }
        _ => Err("write a folder, then : and its absolute path in the sandbox, as in data:/data"),
    }
}

fn time(text: &str) -> Result<SystemTime, &'static str> {
    rfc3339(&text.trim().to_ascii_uppercase()).ok_or(
        "write a date, a time and an offset, such as 2030-01-02T03:04:05Z or \
         2030-01-02T05:04:05+02:00",
    )
}

/// humantime reads only UTC, from 1970 on. The calendar repeats every 400 years.
fn rfc3339(text: &str) -> Option<SystemTime> {
    const CYCLE: Duration = Duration::from_hours(146_097 * 24);
    let text = text.replace(' ', "T").replace('Z', "+00:00");
    let (local, offset) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let (year, rest) = local.split_at_checked(4)?;
    let (sign, offset) = offset.split_at_checked(1)?;
    let parse = |text: String| humantime::parse_rfc3339(&text).ok();
    let local = parse(format!("{:04}{rest}Z", year.parse::<u16>().ok()? + 400))? - CYCLE;
    let offset = parse(format!("1970-01-01T{offset}:00Z"))?;
    let offset = offset.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    match sign {
        "+" => local.checked_sub(offset),
        "-" => local.checked_add(offset),
        _ => None,
    }
}
