//! The `snipbox` command under Docker isolation: signals, failures and `doctor`.

#![allow(unsafe_code)]

use std::fs::DirBuilder;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::harness::{containers, docker, eventually, options_or_skip};
use super::mock::Mock;
use crate::support::{Ran, assert_contains, command};

const SLEEP: &str = "import time; print('running'); time.sleep(1000)";

/// A `snipbox` in its own process group, with its own folder for temporary files.
struct Running {
    child: Child,
    temporary: TempDir,
}

impl Running {
    fn start(command: &str, args: &[&str]) -> Self {
        let temporary = TempDir::new().unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_snipbox"))
            .args([
                command,
                "--isolation=docker",
                "-a",
                "unrestricted",
                "--timeout=10m",
            ])
            .args(["--image", &super::image()])
            .args(args)
            .env("TMPDIR", temporary.path())
            .env("HOME", temporary.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        Self { child, temporary }
    }

    /// Waits until the snippet has printed its line.
    fn await_line(&mut self) {
        let mut line = String::new();
        let stdout = self.child.stdout.as_mut().unwrap();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        assert!(line.contains("running"), "{line:?}");
        assert_eq!(self.containers().len(), 1);
    }

    fn signal(&mut self, signal: Signal) -> Option<i32> {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().code()
    }

    fn containers(&self) -> Vec<String> {
        containers(&format!("label=snipbox.pid={}", self.child.id()))
    }

    fn assert_no_container_stays(&self) {
        eventually("the container was removed", || self.containers().is_empty());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn snipbox_json(args: &[&str], mock: Option<&Mock>) -> (Option<i32>, Json) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_snipbox"));
    command.args(args).arg("--json");
    if let Some(mock) = mock {
        command.arg("--docker-program").arg(mock.program());
    }
    let output = command.output().unwrap();
    (
        output.status.code(),
        serde_json::from_slice(&output.stdout).unwrap(),
    )
}

#[test]
fn ctrl_c_kills_the_container_and_deletes_the_workspace() {
    let _ = options_or_skip!();
    let mut snipbox = Running::start("run", &["-c", SLEEP]);
    snipbox.await_line();
    assert_eq!(snipbox.signal(Signal::INT), Some(130));
    snipbox.assert_no_container_stays();
    assert_eq!(snipbox.temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn sigkill_leaves_no_running_container_even_if_the_client_dies_too() {
    let _ = options_or_skip!();
    let mock = Mock::before_engine(r#"[ "$1" = run ] && echo $$ >"$here/client""#);
    let program = format!("--docker-program={}", mock.program().display());
    for client_too in [false, true] {
        let mut snipbox = Running::start("run", &[&program, "-c", SLEEP]);
        snipbox.await_line();
        if client_too {
            kill_process_group(Pid::from_child(&snipbox.child), Signal::STOP).unwrap();
            let client = std::fs::read_to_string(mock.file("client")).unwrap();
            let client = Pid::from_raw(client.trim().parse().unwrap()).unwrap();
            kill_process(client, Signal::KILL).unwrap();
        }
        snipbox.signal(Signal::KILL);
        snipbox.assert_no_container_stays();
    }
}

#[test]
fn the_next_sandbox_sweeps_up_after_a_killed_one_and_no_other() {
    let _ = options_or_skip!();
    let mut snipbox = Running::start("run", &["-c", SLEEP]);
    snipbox.await_line();
    let temporary = snipbox.temporary.path().to_owned();
    let wrapper = temporary
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    // As a container stays whose runtime has let the snippet stop its supervisor.
    let mount = format!("--volume={}/workspace:/sandbox", wrapper.display());
    let stray = docker(&[
        "create",
        "--pull=never",
        "--label=snipbox",
        &mount,
        &super::image(),
        "sh",
    ]);
    let strays = || containers(&format!("id={stray}")).len();
    // A workspace of a version that took no lock, and a link that anyone could have made.
    let (unmarked, elsewhere) = (temporary.join("snipbox-old"), TempDir::new().unwrap());
    DirBuilder::new().mode(0o700).create(&unmarked).unwrap();
    std::fs::write(elsewhere.path().join("in-use-while-locked"), "").unwrap();
    symlink(elsewhere.path(), temporary.join("snipbox-link")).unwrap();
    let run_another = || {
        let mut another = command([
            "run",
            "--isolation=docker",
            "--image",
            &super::image(),
            "-c",
            "1",
        ]);
        assert!(
            another
                .env("TMPDIR", &temporary)
                .status()
                .unwrap()
                .success()
        );
    };

    run_another();
    assert_eq!((wrapper.exists(), strays()), (true, 1));
    snipbox.signal(Signal::KILL);
    run_another();
    assert_eq!((wrapper.exists(), strays()), (false, 0));
    assert_eq!(temporary.read_dir().unwrap().count(), 2);
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 1);
}

#[test]
fn every_level_works_in_a_program_that_ignores_sigchld() {
    let _ = options_or_skip!();
    let run = |flags: &[&str]| {
        let mut snipbox = command(["run", "-c", "print(6 * 7)"]);
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe {
            snipbox.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_IGN);
                Ok(())
            })
        };
        Ran::from(snipbox.args(flags).output().unwrap())
    };
    for flags in [
        &["--isolation=process"][..],
        &["--isolation=docker", "--image", &super::image()],
    ] {
        let ran = run(flags);
        assert_eq!(
            (ran.code, ran.stdout.as_str()),
            (Some(0), "42\n"),
            "{ran:?}"
        );
    }
    let mock =
        Mock::alone(r#"case "$1" in image | pull) echo 'no such image' >&2; exit 1 ;; esac"#);
    let program = format!("--docker-program={}", mock.program().display());
    assert_contains(&run(&["--isolation=docker", &program]).stderr, "is missing");
}

#[test]
fn sigkill_leaves_no_idle_session() {
    let _ = options_or_skip!();
    let mut snipbox = Running::start("repl", &[]);
    // A value is shown only once its run has ended.
    writeln!(snipbox.child.stdin.as_mut().unwrap(), "'running'").unwrap();
    snipbox.await_line();
    snipbox.signal(Signal::KILL);
    snipbox.assert_no_container_stays();
}

#[test]
fn sigkill_before_the_container_starts_leaves_none() {
    let _ = options_or_skip!();
    // The real client creates and starts the container only after snipbox is dead. A warning
    // on the way would be its end, if its stderr were a pipe to snipbox.
    let mock = Mock::before_engine(
        r#"if [ "$1" = run ]; then
            until [ -e "$here/go" ]; do sleep 0.1; done
            echo WARNING >&2
            shift
            docker run --cidfile="$here/id" "$@"
            [ -s "$here/id" ] && touch "$here/done"; exit
        fi"#,
    );
    let program = format!("--docker-program={}", mock.program().display());
    let mut snipbox = Running::start("run", &[&program, "-c", SLEEP]);
    eventually("the client began", || mock.calls("run") == 1);
    snipbox.signal(Signal::KILL);
    std::fs::write(mock.file("go"), "").unwrap();
    eventually("the client made a container", || mock.file("done").exists());
    snipbox.assert_no_container_stays();
}

#[test]
fn a_denial_points_to_the_unrestricted_preset() {
    let _ = options_or_skip!();
    let image = super::image();
    let args = [
        "run",
        "--isolation=docker",
        "--image",
        &image,
        "-c",
        "import sqlite3",
    ];
    let (code, outcome) = snipbox_json(&args, None);
    assert_eq!((code, &outcome["status"]), (Some(3), &json!("denied")));
    assert!(
        outcome["error"]["hint"]
            .to_string()
            .contains("unrestricted"),
        "{outcome}"
    );
}

#[test]
fn without_an_engine_nothing_runs_at_a_weaker_level() {
    let mock = Mock::alone("echo 'Cannot connect to the Docker daemon' >&2; exit 1");
    let (code, report) = snipbox_json(
        &["run", "--isolation=docker", "-c", "print(1)"],
        Some(&mock),
    );
    assert_eq!(
        (code, &report["failure"]["kind"]),
        (Some(5), &json!("docker"))
    );
}

#[test]
fn doctor_tries_every_level() {
    let _ = options_or_skip!();
    let (code, report) = snipbox_json(&["doctor", "--image", &super::image()], None);
    assert_eq!(code, Some(0));
    for (index, name) in ["in-process", "process", "docker"].into_iter().enumerate() {
        let level = &report["levels"][index];
        assert_eq!(level["isolation"], name);
        assert_eq!(
            level["available"],
            name != "process" || cfg!(target_os = "linux"),
            "{level}"
        );
    }
    assert!(
        report["levels"][2]["enforces"]
            .to_string()
            .contains("no network")
    );
}

#[test]
fn doctor_names_the_fix_and_pulls_nothing() {
    let mock = Mock::alone(r#"[ "$1" = image ] && exit 1"#);
    let mut doctor = Command::new(env!("CARGO_BIN_EXE_snipbox"));
    let output = doctor
        .args(["doctor", "--docker-program"])
        .arg(mock.program())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.starts_with("in-process: works\n  + the allowlist\n"),
        "{text}"
    );
    let (_, docker) = text.split_once("docker: not available\n").unwrap();
    assert!(
        docker.contains("`docker pull python:3.14-slim`") && !docker.contains('+'),
        "{text}"
    );
    assert_eq!((output.status.code(), mock.calls("pull")), (Some(0), 0));
}
