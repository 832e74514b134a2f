//! Why Docker isolation is not available.

use std::path::PathBuf;

use crate::config::{DEFAULT_IMAGE, Setting};

/// Why Docker isolation is not available. `detail` is what the engine said.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum DockerError {
    /// The program was not found.
    #[error(
        "Docker is not installed: the program {program:?} was not found. Install Docker or Podman \
         and put it on the PATH, name it with {}, or choose another isolation level",
        Setting::DockerProgram.spell_change()
    )]
    #[non_exhaustive]
    NotInstalled { program: PathBuf },
    /// The engine does not answer.
    #[error(
        "the Docker engine is not running. Start it (`sudo systemctl start docker`, or open Docker \
         Desktop), and check DOCKER_HOST and `docker context ls`. Details: {detail}"
    )]
    #[non_exhaustive]
    NotRunning { detail: String },
    /// This user may not use the engine.
    #[error(
        "this user has no permission to use the Docker engine. Join the `docker` group and log in \
         again, or use rootless Docker. Details: {detail}"
    )]
    #[non_exhaustive]
    NoPermission { detail: String },
    /// The image is not on the engine, and was not pulled.
    #[error(
        "the image {image} is missing. Check its name and fetch it with `docker pull {image}`, or \
         choose another with {}. Details: {detail}",
        Setting::Image.spell_change()
    )]
    #[non_exhaustive]
    ImageMissing { image: String, detail: String },
    /// The image has no Python that can run a snippet.
    #[error(
        "the image {image} has no usable Python. Choose an image where `{python}` starts CPython \
         3.9 or later, such as {DEFAULT_IMAGE}, or name another command with {}. Details: {detail}",
        Setting::Python.spell_change()
    )]
    #[non_exhaustive]
    NoPython {
        image: String,
        python: String,
        detail: String,
    },
    /// The engine cannot mount the workspace, or another folder.
    #[error(
        "the Docker daemon cannot see the workspace {path:?}. Use an engine on this machine, share \
         the folder with it (Docker Desktop: File sharing), or choose a workspace or TMPDIR that \
         it can see. Details: {detail}"
    )]
    #[non_exhaustive]
    WorkspaceInvisible { path: PathBuf, detail: String },
    /// The container's user may not read a mounted folder.
    #[error(
        "the container runs as user {user}, who may not read the mounted folder {path:?}. Let that \
         user in (`chmod -R o+rX`), or choose a workspace that has the folder's owner"
    )]
    #[non_exhaustive]
    MountUnreadable { path: PathBuf, user: u32 },
    /// The engine made a container without a limit that was asked for.
    #[error(
        "the Docker engine dropped {limit}, so the snippet was not run. See the warnings of \
         `docker info`: the engine needs the memory (with swap accounting), cpu and pids cgroup \
         controllers, and must pass on every flag"
    )]
    #[non_exhaustive]
    LimitDropped { limit: &'static str },
    /// The container did not start, for a reason that has no variant of its own.
    #[error(
        "the container did not start. Check the image, the runtime and `docker info`. \
         Details: {detail}"
    )]
    #[non_exhaustive]
    Start { detail: String },
    /// The engine cannot take a folder's path, or Python does not start within `max_memory`.
    #[error("Docker isolation cannot use {value} for {setting}: give {expected}")]
    #[non_exhaustive]
    InvalidSetting {
        setting: String,
        value: String,
        expected: &'static str,
    },
}

/// The end of what a program printed, as one line that is safe for a terminal.
pub(super) fn detail(printed: &[u8]) -> String {
    const MOST_BYTES: usize = 1000;
    let text = String::from_utf8_lossy(&printed[printed.len().saturating_sub(MOST_BYTES)..]);
    let is_usage_tip = |line: &&str| line.contains(" --help'") && line.starts_with(['R', 'S']);
    let lines = text.lines().filter(|line| !is_usage_tip(line));
    let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || c.is_control()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}
