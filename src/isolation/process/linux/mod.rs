//! Process isolation on Linux. `caller` runs in the user's process, `child` in those that it starts.
//!
//! 1. The caller starts a *template* by exec, with a control socket as its stdin, and sends it a
//!    [`Setup`]. The template answers with its version and protocol, and boots the interpreter.
//! 2. To order a *fork*, the caller sends the template a socket and a pipe. The fork reads the
//!    caller's messages from the socket, which is also its stderr, and writes its own to the pipe.
//!    Nothing of a run passes through the template, so no later fork can find it in memory.
//! 3. The fork confines itself and says hello with its process id, or else why it could not.
//! 4. A fork that is to serve another run is told to reset, and says hello again when it has.
//!
//! Forks are children of the caller, not of the template. So the caller kills and reaps them
//! itself, and a run outlives the death of its template.

mod caller;
mod child;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

pub(crate) use caller::ProcessBackend;

use crate::allowlist::{Grants, Limits};

/// The only argument of a template.
const TEMPLATE_ARGUMENT: &str = "--snipbox-worker";

/// Set in a template's environment, where a wrapper that changes the arguments keeps it.
const TEMPLATE_VARIABLE: &str = "SNIPBOX_WORKER";

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// In a template's hello, between its version and the number of its protocol. The first protocol's
/// hello is the version alone.
const SPEAKS: &str = " protocol ";

/// Begins the reason that a fork gives when it cannot install its filter.
const NO_SECCOMP: &str = "seccomp: ";

/// Asks a fork to stop its run.
const STOP_SIGNAL: Signal = Signal::USR1;

/// The room that the kernel leaves a fork, however low `max_memory` is. Any rehearsal fits in it.
const LEAST_MEMORY: u64 = 2 << 20;

/// Whether this program has shown that it can be its own worker.
static SERVES: AtomicBool = AtomicBool::new(false);

/// The program and first arguments of a worker, where this program cannot be one.
static DEFAULT_WORKER: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

/// All that a template is told.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Setup {
    caller_pid: u32,
    grants: Grants,
    limits: Limits,
    seccomp: bool,
    warm: bool,
}

pub(super) fn set_default_worker(program: PathBuf, arguments: Vec<OsString>) {
    DEFAULT_WORKER.get_or_init(|| (program, arguments));
}

pub(super) fn serve_if_worker() {
    if started_as_template() && env::args_os().any(|argument| argument == TEMPLATE_ARGUMENT) {
        child::run_template();
    }
    SERVES.store(true, Ordering::Relaxed);
}

/// The reason for a [`Start`](super::ProcessError::Start): which step failed, and what may help.
fn failed_step(step: impl Display, error: io::Error) -> String {
    let advice = match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => {
            "; let this program make that call, or use another isolation level"
        }
        Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM) => {
            "; free some memory, processes or descriptors, or raise their limits"
        }
        _ => "",
    };
    format!("cannot {step}: {error}{advice}")
}

fn started_as_template() -> bool {
    env::var_os(TEMPLATE_VARIABLE).is_some()
}
