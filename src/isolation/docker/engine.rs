//! The commands for the container engine, other than `docker run`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value as Json;

use super::client::{Client, Exit, read_back, scratch_file};
use super::error::detail;
use super::options::PullProgress;
use super::{DockerError, POLL, START_TIMEOUT};
use crate::cancel::CancelHandle;
use crate::config::Options;
use crate::workspace::unique_name;

/// The label on every container of ours.
pub(super) const LABEL: &str = "snipbox";

/// How long a command may take.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// How long to wait for a command whose result is not essential, such as a cleanup.
const SHORT_TIMEOUT: Duration = Duration::from_secs(5);

/// What a command printed on stdout, or its error message.
type Reply<T = Vec<u8>> = Result<T, String>;

#[derive(Debug)]
pub(super) struct Engine {
    pub program: PathBuf,
    /// Whether a container's root is the user who calls.
    pub rootless: bool,
    is_podman: bool,
}

impl Engine {
    /// Makes sure that the engine answers.
    pub fn connect(program: PathBuf) -> Result<Self, DockerError> {
        let mut engine = Self {
            program,
            rootless: false,
            is_podman: false,
        };
        let printed = engine.command(&["info", "--format", "{{json .}}"], COMMAND_TIMEOUT, None)?;
        let printed = printed.map_err(unreachable)?;
        let info: Json = serde_json::from_slice(&printed).unwrap_or_default();
        // Some clients report a dead engine only here.
        if let Some(error) = info["ServerErrors"][0].as_str() {
            return Err(unreachable(detail(error.as_bytes())));
        }
        engine.rootless = info["SecurityOptions"]
            .to_string()
            .contains("name=rootless")
            || info["host"]["security"]["rootless"] == true;
        engine.is_podman = info["host"].is_object();
        Ok(engine)
    }

    /// Pulls the image if it is missing. Returns `false` if `cancel` fired first.
    pub fn provide_image(
        &self,
        options: &Options,
        on_pull: &PullProgress,
        cancel: &CancelHandle,
    ) -> Result<bool, DockerError> {
        let mut answer = self.find_image(options, cancel)?;
        let is_missing = |message: &String| !is_unreachable(message) && !cancel.is_cancelled();
        if options.pull && answer.as_ref().is_err_and(is_missing) {
            answer = self.pull(options, on_pull, cancel)?;
        }
        match answer {
            _ if cancel.is_cancelled() => Ok(false),
            Ok(()) => Ok(true),
            Err(message) if is_unreachable(&message) => Err(unreachable(message)),
            Err(detail) => Err(DockerError::ImageMissing {
                image: options.image.clone(),
                detail,
            }),
        }
    }

    fn find_image(
        &self,
        options: &Options,
        cancel: &CancelHandle,
    ) -> Result<Reply<()>, DockerError> {
        let args = ["image", "inspect", "--format", "{{.Id}}", &options.image];
        Ok(self
            .command(&args, COMMAND_TIMEOUT, Some(cancel))?
            .map(drop))
    }

    fn pull(
        &self,
        options: &Options,
        on_pull: &PullProgress,
        cancel: &CancelHandle,
    ) -> Result<Reply<()>, DockerError> {
        let progress = &on_pull.0;
        progress(&format!("Pulling {}", options.image));
        let args = ["pull", &options.image];
        let mut client = Client::spawn(&self.program, &args, Stdio::null(), Stdio::piped())?;
        let (sender, lines) = mpsc::channel();
        let stdout = client.take_stdout();
        let reader = thread::Builder::new().spawn(move || {
            let mut lines = BufReader::new(stdout?).split(b'\n');
            lines.try_for_each(|line| sender.send(detail(&line.ok()?)).ok())
        });
        if let Err(error) = reader {
            return Ok(Err(error.to_string()));
        }
        while !cancel.is_cancelled() {
            match lines.recv_timeout(POLL) {
                Ok(line) => progress(&line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match client.wait(POLL) {
                    Some(Exit::Success) => return Ok(Ok(())),
                    Some(Exit::Unknown) if self.find_image(options, cancel)?.is_ok() => {
                        return Ok(Ok(()));
                    }
                    Some(_) => break,
                    None => thread::sleep(POLL),
                },
            }
        }
        client.kill();
        Ok(Err(client.stderr_text()))
    }

    /// The engine's record of a container.
    pub fn inspect(&self, name: &str, cancel: &CancelHandle) -> Result<Json, DockerError> {
        let args = ["container", "inspect", name];
        let record = self.command(&args, COMMAND_TIMEOUT, Some(cancel))?;
        let record = record.and_then(|printed| {
            serde_json::from_slice::<[Json; 1]>(&printed).map_err(|error| error.to_string())
        });
        let [record] = record.map_err(|message| DockerError::Start {
            detail: format!("its limits could not be checked: {message}"),
        })?;
        Ok(record)
    }

    /// Whether the kernel killed something in a container for memory. The engine's log of events
    /// outlasts a container that removed itself. `None` for Podman, which has no such event.
    pub fn ran_out_of_memory(&self, name: &str) -> Option<bool> {
        if self.is_podman {
            return None;
        }
        let now = since_epoch();
        let until = format!("--until={}.{:09}", now.as_secs(), now.subsec_nanos());
        let container = format!("--filter=container={name}");
        let args = [
            "events",
            "--since=1",
            &until,
            &container,
            "--filter=event=oom",
        ];
        Some(
            matches!(self.command(&args, SHORT_TIMEOUT, None), Ok(Ok(events)) if !events.is_empty()),
        )
    }

    /// Kills and removes a container, if there is one of this name.
    pub fn remove(&self, name: &str) {
        let _ = self.command(&["rm", "--force", "--volumes", name], SHORT_TIMEOUT, None);
    }

    /// Removes containers that were created long ago and never started, as happens when their
    /// client is killed between the two.
    pub fn remove_unstarted(&self) {
        let long_ago = since_epoch().saturating_sub(START_TIMEOUT * 2).as_secs();
        for name in self.containers("--filter=status=created") {
            if creation_time(&name).is_some_and(|second| second < long_ago) {
                self.remove(&name);
            }
        }
    }

    /// Removes the containers that mount an abandoned workspace. There are none, unless the
    /// runtime let a snippet stop its supervisor.
    pub fn remove_users_of(&self, workspace: &Path) {
        let filter = format!("--filter=volume={}", workspace.display());
        self.containers(&filter)
            .iter()
            .for_each(|name| self.remove(name));
    }

    /// The names of our containers that pass `filter`.
    fn containers(&self, filter: &str) -> Vec<String> {
        let label = format!("--filter=label={LABEL}");
        let args = ["ps", "--all", &label, filter, "--format={{.Names}}"];
        let Ok(Ok(names)) = self.command(&args, SHORT_TIMEOUT, None) else {
            return Vec::new();
        };
        String::from_utf8_lossy(&names)
            .lines()
            .map(String::from)
            .collect()
    }

    fn command(
        &self,
        args: &[&str],
        timeout: Duration,
        cancel: Option<&CancelHandle>,
    ) -> Result<Reply, DockerError> {
        let mut stdout = scratch_file()?;
        let target = stdout.try_clone().map_err(|error| DockerError::Start {
            detail: error.to_string(),
        })?;
        let mut client = Client::spawn(&self.program, args, Stdio::null(), target.into())?;
        let started = Instant::now();
        while started.elapsed() < timeout && !cancel.is_some_and(CancelHandle::is_cancelled) {
            let Some(exit) = client.wait(POLL) else {
                continue;
            };
            let (printed, stderr_text) = (read_back(&mut stdout), client.stderr_text());
            let has_answered = match exit {
                Exit::Unknown => stderr_text.is_empty() || !printed.trim_ascii().is_empty(),
                exit => exit == Exit::Success,
            };
            return Ok(if has_answered {
                Ok(printed)
            } else {
                Err(stderr_text)
            });
        }
        Ok(Err(format!("{NO_ANSWER} within {} s", timeout.as_secs())))
    }
}

const NO_ANSWER: &str = "the engine gave no answer";

/// A new container's name. It holds the time, by which [`Engine::remove_unstarted`] knows its age.
pub(super) fn container_name() -> String {
    format!("{LABEL}-{}-{}", since_epoch().as_secs(), unique_name())
}

/// The time in a container's name, in seconds since 1970.
fn creation_time(name: &str) -> Option<u64> {
    let (second, _) = name
        .strip_prefix(LABEL)?
        .strip_prefix('-')?
        .split_once('-')?;
    second.parse().ok()
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Whether a client's error message says that it could not reach the engine.
pub(super) fn is_unreachable(message: &str) -> bool {
    let phrases = [
        "cannot connect to",
        "failed to connect to the docker",
        "while trying to connect to",
        "error during connect",
        NO_ANSWER,
    ];
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

pub(super) fn unreachable(detail: String) -> DockerError {
    if detail.to_lowercase().contains("permission denied") {
        DockerError::NoPermission { detail }
    } else {
        DockerError::NotRunning { detail }
    }
}
