//! Killing and reaping child processes.
//!
//! A process id is not reused until its process is reaped. But the embedding program may reap our
//! children, so each signal is sent only after a check that the id still belongs to a child.

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process, kill_process_group, waitid,
};

const PEEK: WaitIdOptions = WaitIdOptions::EXITED.union(WaitIdOptions::NOWAIT);

fn is_child(id: WaitId) -> bool {
    waitid(id, PEEK | WaitIdOptions::NOHANG).is_ok()
}

pub(super) fn signal(pid: Pid, signal: Signal) {
    if is_child(WaitId::Pid(pid)) {
        let _ = kill_process(pid, signal);
    }
}

pub(super) fn kill(pid: Pid) {
    signal(pid, Signal::KILL);
}

/// Kills a child and returns its status without reaping it. One that was already exiting keeps its
/// own status.
pub(super) fn kill_and_inspect(pid: Pid) -> Option<WaitIdStatus> {
    kill(pid);
    retry_on_intr(|| waitid(WaitId::Pid(pid), PEEK)).ok()?
}

pub(super) fn kill_and_reap(pid: Pid) {
    kill(pid);
    let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED));
}

/// Kills and reaps a template and all its forks, including those whose ids we never learned.
pub(super) fn kill_group(leader: Pid) {
    let group = || WaitId::Pgid(Some(leader));
    while is_child(group()) {
        let _ = kill_process_group(leader, Signal::KILL);
        let _ = waitid(group(), WaitIdOptions::EXITED);
    }
}

/// How a process ended, as the rest of a sentence about it.
pub(super) fn describe(status: Option<WaitIdStatus>) -> String {
    let signal = status.and_then(|status| status.terminating_signal());
    match (signal, status.and_then(|status| status.exit_status())) {
        (Some(libc::SIGKILL), _) => "was killed by SIGKILL".to_owned(),
        (Some(libc::SIGTERM), _) => "was killed by SIGTERM".to_owned(),
        (Some(libc::SIGSEGV), _) => "was killed by SIGSEGV".to_owned(),
        (Some(libc::SIGABRT), _) => "was killed by SIGABRT".to_owned(),
        (Some(signal), _) => format!("was killed by signal {signal}"),
        (None, Some(code)) => format!("exited with code {code}"),
        (None, None) => "died".to_owned(),
    }
}
