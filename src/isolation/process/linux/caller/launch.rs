//! Starting a template, and checking that it is one.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process};

use rustix::io::retry_on_intr;
use rustix::net::{SendFlags, send};

use super::children;
use super::template::Template;
use crate::allowlist::Grants;
use crate::config::{Limits, Options};
use crate::isolation::process::ProcessError;
use crate::isolation::process::linux::protocol::{
    HELLO_SEPARATOR, Setup, TEMPLATE_ARGUMENT, TEMPLATE_VARIABLE, VERSION, failed_step,
    started_as_template,
};
use crate::isolation::wire::{Caps, Decoder, FromWorker, PROTOCOL, ToWorker};

/// How long a program may take to say that it is a worker.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

const NOT_A_HELLO: &str = "its answer was not a worker's";

/// How many forks wait for a run.
const SPARES: usize = 2;

/// The address space limit is what caps a fork's memory, and it cannot see what an allocator has
/// reserved already. These keep allocators from reserving far ahead.
const ALLOCATOR_SETTINGS: [(&str, &str); 3] = [
    ("MALLOC_ARENA_MAX", "1"),
    ("MIMALLOC_ARENA_RESERVE", "32MiB"),
    ("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "32MiB"),
];

/// Whether this program has called `serve_if_worker`, and so can be its own worker.
static IS_OWN_WORKER: AtomicBool = AtomicBool::new(false);

/// The program and first arguments of a worker, where this program cannot be one.
static DEFAULT_WORKER: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

pub fn use_this_program_as_worker() {
    IS_OWN_WORKER.store(true, Ordering::Relaxed);
}

pub fn set_default_worker(program: PathBuf, arguments: Vec<OsString>) {
    DEFAULT_WORKER.get_or_init(|| (program, arguments));
}

pub(super) struct Launcher {
    program: PathBuf,
    /// Empty, unless the program is an interpreter such as Python.
    arguments: &'static [OsString],
    setup: Setup,
}

enum NoHello {
    Closed,
    Invalid(&'static str),
}

impl Launcher {
    pub fn new(grants: &Grants, limits: Limits, options: &Options) -> Result<Self, ProcessError> {
        // This process was started as a worker, but never called `serve_if_worker`. Each worker
        // that it started would do the same, without end.
        if started_as_template() {
            return Err(ProcessError::NoWorker);
        }
        let (program, arguments): (_, &[_]) = match (&options.worker, DEFAULT_WORKER.get()) {
            (Some(program), _) => (locate(program), &[]),
            (None, Some((program, arguments))) => (program.clone(), arguments),
            // Unlike the program's path, this still names the running version after an upgrade.
            _ if IS_OWN_WORKER.load(Ordering::Relaxed) => (PathBuf::from("/proc/self/exe"), &[]),
            _ => return Err(ProcessError::NoWorker),
        };
        let setup = Setup {
            caller_pid: process::id(),
            grants: grants.clone(),
            limits,
            seccomp: options.seccomp,
            warm: options.warm,
        };
        Ok(Self {
            program,
            arguments,
            setup,
        })
    }

    /// A template of our version, which may still be booting. `None` if it was killed first.
    pub fn launch(&self) -> Result<Option<Template>, ProcessError> {
        // This may be a fork of the process that built the sandbox.
        let setup = Setup {
            caller_pid: process::id(),
            ..self.setup.clone()
        };
        let setup = serde_json::to_string(&setup).map_err(|error| ProcessError::Start {
            reason: format!("cannot encode its setup: {error}"),
        })?;
        let template = self.spawn()?;
        let reason = match self.handshake(template.control(), &ToWorker::Setup(setup).encode()) {
            Ok(hello) => match hello.split_once(HELLO_SEPARATOR) {
                Some((version, protocol)) => {
                    return self
                        .check_version(version, protocol)
                        .map(|()| Some(template));
                }
                None => NOT_A_HELLO.to_owned(),
            },
            Err(NoHello::Invalid(reason)) => reason.to_owned(),
            Err(NoHello::Closed) => {
                let status = children::kill_and_inspect(template.pid());
                if status.and_then(|status| status.terminating_signal()) == Some(libc::SIGKILL) {
                    return Ok(None);
                }
                format!("it {}", children::describe(status))
            }
        };
        Err(ProcessError::NotAWorker {
            program: self.program.clone(),
            reason,
        })
    }

    fn check_version(&self, version: &str, protocol: &str) -> Result<(), ProcessError> {
        let program = self.program.clone();
        match protocol.parse() {
            Ok(PROTOCOL) if version == VERSION => Ok(()),
            Ok(found) if version == VERSION => Err(ProcessError::ProtocolMismatch {
                program,
                found,
                expected: PROTOCOL,
            }),
            _ => Err(ProcessError::VersionMismatch {
                program,
                found: version.to_owned(),
                expected: VERSION.to_owned(),
            }),
        }
    }

    fn spawn(&self) -> Result<Template, ProcessError> {
        let (control, theirs) = control_sockets().map_err(|error| ProcessError::Start {
            reason: failed_step("make the control socket (socketpair, setsockopt)", error),
        })?;
        let mut command = Command::new(&self.program);
        // Python keeps its own `argv[0]`, by which it finds its standard library.
        if self.arguments.is_empty() {
            command.arg0("snipbox");
        }
        command
            .args(self.arguments)
            .arg(TEMPLATE_ARGUMENT)
            .env_clear()
            .env(TEMPLATE_VARIABLE, "1")
            .envs(ALLOCATOR_SETTINGS)
            // The program may not load without it. The template erases it once loaded.
            .envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C is for the caller to act on, and one signal can end the whole group.
            .process_group(0);
        let caps = Caps::for_worker(&self.setup.limits);
        let spares = if self.setup.warm { SPARES } else { 0 };
        Template::spawn(command, control, caps, spares)
    }

    /// Sends the setup, and returns the text of the answer.
    fn handshake(&self, mut control: &UnixStream, setup: &[u8]) -> Result<String, NoHello> {
        let mut unsent = setup;
        // If this fails, the read below tells why.
        while !unsent.is_empty()
            && let Ok(sent) = retry_on_intr(|| send(control, unsent, SendFlags::NOSIGNAL))
        {
            unsent = &unsent[sent..];
        }
        let mut buffer = [0; 256];
        let mut decoder = Decoder::new(Caps {
            frame: buffer.len() as u64,
            ..Caps::for_worker(&self.setup.limits)
        });
        loop {
            match control.read(&mut buffer).map_err(|error| error.kind()) {
                Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock) => return Err(NoHello::Invalid("it did not answer")),
                Ok(0) | Err(_) => return Err(NoHello::Closed),
                Ok(count) => decoder.push(&buffer[..count]),
            }
            match decoder.next_from_worker() {
                Ok(None) => {}
                Ok(Some(FromWorker::Hello(hello))) => return Ok(hello),
                _ => return Err(NoHello::Invalid(NOT_A_HELLO)),
            }
        }
    }
}

/// Our end, and the template's.
fn control_sockets() -> io::Result<(UnixStream, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(HELLO_TIMEOUT))?;
    ours.set_write_timeout(Some(HELLO_TIMEOUT))?;
    Ok((ours, theirs))
}

/// Makes `program` absolute, since a template is started with no `PATH`, and the working directory
/// may have changed by the time it is replaced.
fn locate(program: &Path) -> PathBuf {
    let is_bare = program.parent() == Some(Path::new(""));
    let on_path = env::var_os("PATH").filter(|_| is_bare).and_then(|path| {
        env::split_paths(&path)
            .map(|folder| folder.join(program))
            .find(|candidate| candidate.is_file())
    });
    match on_path {
        None if is_bare => program.to_owned(),
        found => {
            let found = found.unwrap_or_else(|| program.to_owned());
            std::path::absolute(&found).unwrap_or(found)
        }
    }
}
