//! One call of the `docker` program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::DockerError;
use super::error::detail;

/// How long a client that nobody waits for has to finish its work.
const TIME_TO_FINISH: Duration = Duration::from_secs(60);

/// A running `docker` program. Dropping it lets it finish in the background: killed between
/// creating a container and starting it, a client would leave that container behind.
pub(super) struct Client {
    child: Option<Child>,
    /// A file, because a warning written to a pipe would kill the client once we are gone.
    stderr: File,
}

/// How a client ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success,
    /// With its exit code, unless a signal ended it.
    Failure(Option<i32>),
    /// The program around us ignores `SIGCHLD`, or reaps children that are not its own.
    Unknown,
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Success => Some(0),
            Self::Failure(code) => code,
            Self::Unknown => None,
        }
    }
}

impl Client {
    pub fn spawn(
        program: &Path,
        args: &[impl AsRef<OsStr>],
        stdin: Stdio,
        stdout: Stdio,
    ) -> Result<Self, DockerError> {
        let stderr = scratch_file()?;
        let mut command = Command::new(program);
        command.args(args).stdin(stdin).stdout(stdout);
        // Ctrl-C is for us to handle, and the client must outlast a signal to our whole group.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let spawned = stderr
            .try_clone()
            .and_then(|file| command.stderr(file).spawn());
        let child = spawned.map_err(|error| {
            let detail = format!("cannot run {program:?}: {error}");
            match error.kind() {
                io::ErrorKind::NotFound => DockerError::NotInstalled {
                    program: program.to_owned(),
                },
                io::ErrorKind::PermissionDenied => DockerError::NoPermission { detail },
                _ => DockerError::Start { detail },
            }
        })?;
        Ok(Self {
            child: Some(child),
            stderr,
        })
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.as_mut()?.stdout.take()
    }

    /// How the client ended, or `None` if it is still running after `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<Exit> {
        wait(self.child.as_mut()?, patience)
    }

    pub fn kill(&mut self) {
        // Once it has ended, its id may be another process's.
        if let Some(child) = &mut self.child
            && wait(child, Duration::ZERO).is_none()
        {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// What the client printed on stderr.
    pub fn complaint(&mut self) -> String {
        detail(&read_back(&mut self.stderr))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else {
            return;
        };
        if let Ok(None) = child.try_wait() {
            let _ = thread::Builder::new().spawn(move || {
                if wait(&mut child, TIME_TO_FINISH).is_none() {
                    let _ = child.kill();
                    let _ = child.wait();
                }
            });
        }
    }
}

fn wait(child: &mut Child, patience: Duration) -> Option<Exit> {
    let started = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if started.elapsed() < patience => thread::sleep(Duration::from_millis(2)),
            Ok(None) => return None,
            Ok(Some(status)) if status.success() => return Some(Exit::Success),
            Ok(Some(status)) => return Some(Exit::Failure(status.code())),
            Err(_) => return Some(Exit::Unknown),
        }
    }
}

/// A file with no name, for a client to print to.
pub(super) fn scratch_file() -> Result<File, DockerError> {
    tempfile::tempfile().map_err(|cause| DockerError::Workspace {
        action: "make a temporary file in",
        path: std::env::temp_dir(),
        cause,
    })
}

pub(super) fn read_back(file: &mut File) -> Vec<u8> {
    const MOST_BYTES: u64 = 4 << 20;
    let mut bytes = Vec::new();
    let _ = file.rewind();
    let _ = file.take(MOST_BYTES).read_to_end(&mut bytes);
    bytes
}
