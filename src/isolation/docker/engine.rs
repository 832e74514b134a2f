//! What we ask of the container engine, other than running a container.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value as Json;

use super::client::{Client, Exit, read_back, scratch_file};
use super::error::detail;
use super::{DockerError, DockerOptions, POLL, START_TIMEOUT, unique_name};
use crate::cancel::CancelHandle;

/// The label on every container of ours.
pub(super) const LABEL: &str = "snipbox";

/// How long the engine has to answer a question.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a caller is kept waiting for what can go on without it.
const BRIEFLY: Duration = Duration::from_secs(5);

/// What a command printed on stdout, or why it failed.
type Answer = Result<Vec<u8>, String>;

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
        let printed = engine.ask(&["info", "--format", "{{json .}}"], ANSWER_TIMEOUT, None)?;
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
        options: &DockerOptions,
        cancel: &CancelHandle,
    ) -> Result<bool, DockerError> {
        let mut answer = self.find_image(options, cancel)?;
        let is_missing = |said: &String| !is_unreachable(said) && !cancel.is_cancelled();
        if options.pull && answer.as_ref().is_err_and(is_missing) {
            answer = self.pull(options, cancel)?;
        }
        match answer {
            _ if cancel.is_cancelled() => Ok(false),
            Ok(()) => Ok(true),
            Err(said) if is_unreachable(&said) => Err(unreachable(said)),
            Err(detail) => Err(DockerError::ImageMissing {
                image: options.image.clone(),
                detail,
            }),
        }
    }

    fn find_image(
        &self,
        options: &DockerOptions,
        cancel: &CancelHandle,
    ) -> Result<Result<(), String>, DockerError> {
        let args = ["image", "inspect", "--format", "{{.Id}}", &options.image];
        Ok(self.ask(&args, ANSWER_TIMEOUT, Some(cancel))?.map(drop))
    }

    fn pull(
        &self,
        options: &DockerOptions,
        cancel: &CancelHandle,
    ) -> Result<Result<(), String>, DockerError> {
        let progress = &options.on_pull.0;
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
        Ok(Err(client.complaint()))
    }

    /// The engine's record of a container.
    pub fn inspect(&self, name: &str, cancel: &CancelHandle) -> Result<Json, DockerError> {
        let args = ["container", "inspect", name];
        let record = self.ask(&args, ANSWER_TIMEOUT, Some(cancel))?;
        let record = record.and_then(|printed| {
            serde_json::from_slice::<[Json; 1]>(&printed).map_err(|error| error.to_string())
        });
        let [record] = record.map_err(|said| DockerError::Start {
            detail: format!("its limits could not be checked: {said}"),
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
        Some(matches!(self.ask(&args, BRIEFLY, None), Ok(Ok(events)) if !events.is_empty()))
    }

    /// Kills and removes a container, if there is one of this name.
    pub fn remove(&self, name: &str) {
        let _ = self.ask(&["rm", "--force", "--volumes", name], BRIEFLY, None);
    }

    /// Removes containers that were created long ago and never started, as happens when their
    /// client is killed between the two.
    pub fn remove_unstarted(&self) {
        let long_ago = since_epoch().saturating_sub(START_TIMEOUT * 2).as_secs();
        for name in self.containers("--filter=status=created") {
            if named_at(&name).is_some_and(|second| second < long_ago) {
                self.remove(&name);
            }
        }
    }

    /// Removes the containers of a workspace whose owner has died. There are none, unless the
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
        let Ok(Ok(names)) = self.ask(&args, BRIEFLY, None) else {
            return Vec::new();
        };
        String::from_utf8_lossy(&names)
            .lines()
            .map(String::from)
            .collect()
    }

    fn ask(
        &self,
        args: &[&str],
        patience: Duration,
        cancel: Option<&CancelHandle>,
    ) -> Result<Answer, DockerError> {
        let mut stdout = scratch_file()?;
        let target = stdout.try_clone().map_err(|error| DockerError::Start {
            detail: error.to_string(),
        })?;
        let mut client = Client::spawn(&self.program, args, Stdio::null(), target.into())?;
        let started = Instant::now();
        while started.elapsed() < patience && !cancel.is_some_and(CancelHandle::is_cancelled) {
            let Some(exit) = client.wait(POLL) else {
                continue;
            };
            let (printed, complaint) = (read_back(&mut stdout), client.complaint());
            let has_answered = match exit {
                Exit::Unknown => complaint.is_empty() || !printed.trim_ascii().is_empty(),
                exit => exit == Exit::Success,
            };
            return Ok(if has_answered {
                Ok(printed)
            } else {
                Err(complaint)
            });
        }
        Ok(Err(format!("{NO_ANSWER} within {} s", patience.as_secs())))
    }
}

const NO_ANSWER: &str = "the engine gave no answer";

/// A new container's name. It holds the time, by which [`Engine::remove_unstarted`] knows its age.
pub(super) fn container_name() -> String {
    format!("{LABEL}-{}-{}", since_epoch().as_secs(), unique_name())
}

fn named_at(name: &str) -> Option<u64> {
    let (second, _) = name
        .strip_prefix(LABEL)?
        .strip_prefix('-')?
        .split_once('-')?;
    second.parse().ok()
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Whether a client's complaint is about reaching the engine at all.
pub(super) fn is_unreachable(said: &str) -> bool {
    let signs = [
        "cannot connect to",
        "failed to connect to the docker",
        "while trying to connect to",
        "error during connect",
        NO_ANSWER,
    ];
    let said = said.to_lowercase();
    signs.iter().any(|sign| said.contains(sign))
}

pub(super) fn unreachable(detail: String) -> DockerError {
    if detail.to_lowercase().contains("permission denied") {
        DockerError::NoPermission { detail }
    } else {
        DockerError::NotRunning { detail }
    }
}
