//! What the caller and its child processes agree on, besides the messages in `wire`.

use std::fmt::Display;
use std::{env, io};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::allowlist::Grants;
use crate::config::Limits;

/// The last argument of a template.
pub(super) const TEMPLATE_ARGUMENT: &str = "--snipbox-worker";

/// Set in a template's environment, where it survives a wrapper that changes the arguments.
pub(super) const TEMPLATE_VARIABLE: &str = "SNIPBOX_WORKER";

/// A template's hello is its version, this separator and the number of its protocol.
pub(super) const HELLO_SEPARATOR: &str = " protocol ";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Starts the error text of a process that cannot install its seccomp filter.
pub(super) const NO_SECCOMP: &str = "seccomp: ";

/// Asks a fork to stop its run.
pub(super) const STOP_SIGNAL: Signal = Signal::USR1;

/// The kernel's limits leave a fork this much, however low `max_memory` is. The warm-up fits in it.
pub(super) const MIN_MEMORY: u64 = 2 << 20;

/// The only message that a template receives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Setup {
    pub caller_pid: u32,
    pub grants: Grants,
    pub limits: Limits,
    pub seccomp: bool,
    pub warm: bool,
}

pub(super) fn started_as_template() -> bool {
    env::var_os(TEMPLATE_VARIABLE).is_some()
}

/// The reason in a `ProcessError::Start`: which step failed, and what may help.
pub(super) fn failed_step(step: impl Display, error: io::Error) -> String {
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
