//! A sandbox whose processes a test can find, among those of the tests that run beside it.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, thread};

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use snipbox::{Allowlist, Isolation, ProcessOptions, Sandbox, SandboxBuilder};
use tempfile::TempDir;

use crate::support::{self, BINARY, PATIENCE};

/// A shell script as the worker program, which notes the id of each template.
pub struct Rig(TempDir);

impl Rig {
    pub fn new() -> Self {
        Self::running(r#"exec "$snipbox" "$@""#)
    }

    /// The script ends with `body`, in which `$snipbox` is the binary.
    pub fn running(body: &str) -> Self {
        let rig = Self(TempDir::new().unwrap());
        let script = format!("#!/bin/sh\nsnipbox='{BINARY}'\necho $$ >> \"$0.pids\"\n{body}\n");
        // Written by another process: a file that one of our forks holds open cannot be run.
        let written = Command::new("sh")
            .args(["-c", r#"printf %s "$1" > "$0" && chmod +x "$0""#])
            .arg(rig.program())
            .arg(script)
            .status();
        assert!(written.unwrap().success());
        rig
    }

    pub fn program(&self) -> PathBuf {
        self.0.path().join("worker")
    }

    pub fn options(&self) -> ProcessOptions {
        ProcessOptions::new().worker(self.program())
    }

    pub fn builder(&self) -> SandboxBuilder {
        Sandbox::builder()
            .allowlist(Allowlist::preset("standard").unwrap())
            .isolation(Isolation::Process)
            .process(self.options())
            .timeout(PATIENCE)
    }

    /// Every template so far, oldest first.
    pub fn templates(&self) -> Vec<i32> {
        let pids = fs::read_to_string(self.0.path().join("worker.pids")).unwrap_or_default();
        pids.lines().filter_map(|pid| pid.parse().ok()).collect()
    }

    /// The templates and their forks, zombies included.
    pub fn processes(&self) -> Vec<Process> {
        let templates = self.templates();
        let ours = std::process::id().cast_signed();
        Process::all()
            .filter(|process| process.parent == ours && templates.contains(&process.group))
            .collect()
    }

    pub fn forks(&self) -> Vec<Process> {
        let mut processes = self.processes();
        processes.retain(|process| !process.is_template());
        processes
    }

    pub fn kill_template(&self) {
        let template = Process::with_id(*self.templates().last().unwrap()).unwrap();
        template.kill();
        eventually("the template dies", || template.is_dead());
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub id: i32,
    pub parent: i32,
    group: i32,
    state: char,
    started: u64,
}

impl Process {
    pub fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").unwrap();
        entries.filter_map(|entry| Self::with_id(entry.ok()?.file_name().to_str()?.parse().ok()?))
    }

    fn with_id(id: i32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some(Self {
            id,
            state: fields[0].parse().ok()?,
            parent: fields[1].parse().ok()?,
            group: fields[2].parse().ok()?,
            started: fields[19].parse().ok()?,
        })
    }

    fn now(&self) -> Option<Self> {
        Self::with_id(self.id).filter(|now| now.started == self.started)
    }

    pub fn is_template(&self) -> bool {
        self.id == self.group
    }

    /// A zombie counts, unless a thread of it is still on its way out.
    pub fn is_dead(&self) -> bool {
        let threads = || fs::read_dir(format!("/proc/{}/task", self.id)).map_or(0, Iterator::count);
        self.now()
            .is_none_or(|now| now.state == 'Z' && threads() <= 1)
    }

    pub fn read(&self, file: &str) -> std::io::Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.id))
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Never reaches another process that has since been given this id.
    pub fn signal(&self, signal: Signal) {
        let handle = pidfd_open(Pid::from_raw(self.id).unwrap(), PidfdFlags::empty());
        if let (Ok(handle), Some(_)) = (handle, self.now()) {
            let _ = pidfd_send_signal(handle, signal);
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(support::eventually(holds), "never happened: {what}");
}

/// Does `work` where the system call `call` fails with `EPERM`, as it does in all that `work`
/// starts. With `argument`, it fails only if the one at that position has that value.
pub fn refusing<T: Send>(
    call: libc::c_long,
    argument: Option<(u8, u64)>,
    work: impl FnOnce() -> T + Send,
) -> T {
    let rule = |(position, value)| {
        let is = SeccompCondition::new(position, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value);
        SeccompRule::new(vec![is.unwrap()]).unwrap()
    };
    let rules = [(call, Vec::from_iter(argument.map(rule)))].into();
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse,
        ARCH.try_into().unwrap(),
    );
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    // A filter holds for its thread alone, and never goes.
    let filtered = || {
        seccompiler::apply_filter(&filter).unwrap();
        work()
    };
    thread::scope(|scope| scope.spawn(filtered).join().unwrap())
}
