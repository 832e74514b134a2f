//! One call of the `docker` program, which is the engine's client.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::DockerError;
use super::error::detail;

/// How long a dropped client may go on before it is killed.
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
    /// The host program ignores `SIGCHLD`, or reaps children that are not its own.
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

    /// How the client ended, or `None` if it is still running after `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> Option<Exit> {
        wait(self.child.as_mut()?, timeout)
    }

    pub fn kill(&mut self) {
        if let Some(child) = &mut self.child {
            kill_after(child, Duration::ZERO);
        }
    }

    /// The end of what the client printed on stderr, as one line.
    pub fn stderr_text(&mut self) -> String {
        detail(&read_back(&mut self.stderr))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take()
            && let Ok(None) = child.try_wait()
        {
            let _ = thread::Builder::new().spawn(move || kill_after(&mut child, TIME_TO_FINISH));
        }
    }
}

fn kill_after(child: &mut Child, timeout: Duration) {
    // Once it has ended, its id may be another process's.
    if wait(child, timeout).is_none() {
        let _ = child.kill();
        let _ = child.wait();
    }
}

fn wait(child: &mut Child, timeout: Duration) -> Option<Exit> {
    let started = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if started.elapsed() < timeout => thread::sleep(Duration::from_millis(2)),
            Ok(None) => return None,
            Ok(Some(status)) if status.success() => return Some(Exit::Success),
            Ok(Some(status)) => return Some(Exit::Failure(status.code())),
            Err(_) => return Some(Exit::Unknown),
        }
    }
}

/// A file with no name, for a client to print to.
pub(super) fn scratch_file() -> Result<File, DockerError> {
    tempfile::tempfile().map_err(|cause| DockerError::Start {
        detail: format!("cannot make a file in {:?}: {cause}", std::env::temp_dir()),
    })
}

pub(super) fn read_back(file: &mut File) -> Vec<u8> {
    const MAX_BYTES: u64 = 4 << 20;
    let mut bytes = Vec::new();
    let _ = file.rewind();
    let _ = file.take(MAX_BYTES).read_to_end(&mut bytes);
    bytes
}
