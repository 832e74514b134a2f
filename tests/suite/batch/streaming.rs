//! `snipbox batch` between two pipes, while it runs.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::process::rig::Process;
use crate::support::{command, eventually};

struct Running {
    child: Child,
    results: BufReader<ChildStdout>,
}

impl Running {
    fn start(flags: &[&str]) -> Self {
        let mut batch = command(["batch", "-", "--timeout=1m"]);
        let mut child = batch.args(flags).stdin(Stdio::piped()).spawn().unwrap();
        let results = BufReader::new(child.stdout.take().unwrap());
        Self { child, results }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    fn send(&mut self, code: &str) {
        self.write(format!("{}\n", json!({"code": code})).as_bytes());
    }

    fn result(&mut self) -> Value {
        let mut line = String::new();
        self.results.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn peak_mebibytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        rest.split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
            >> 10
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_result_comes_before_the_next_task_and_a_long_line_is_not_held() {
    let mut batch = Running::start(&[]);
    batch.send("6 * 7");
    assert_eq!(batch.result()["value"], 42);
    let before = batch.peak_mebibytes();
    let mebibyte = vec![b'x'; 1 << 20];
    (0..300).for_each(|_| batch.write(&mebibyte));
    batch.write(b"\n");
    assert_eq!(batch.result()["failure"]["kind"], "limit");
    assert!(batch.peak_mebibytes() < before + 100);
    batch.send("1");
    assert_eq!(batch.result()["passed"], true);
}

#[test]
fn a_worker_that_is_killed_costs_one_result() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().to_str().unwrap();
    let flags = ["--workspace", workspace];
    let mut batch = Running::start(&flags);
    batch.send("open('started', 'w').close()\nwhile True: pass");
    assert!(eventually(|| folder.path().join("started").exists()));
    // The template and the spare worker too.
    let ours = Process::all().filter(|process| process.parent == batch.child.id().cast_signed());
    let ours = Vec::from_iter(ours);
    ours.iter().for_each(Process::kill);
    // Otherwise the next task could go to a spare that has yet to die.
    assert!(eventually(|| ours.iter().all(Process::is_dead)));
    assert_eq!(batch.result()["status"], "crashed");
    batch.send("1");
    assert_eq!(batch.result()["passed"], true);
}

#[test]
fn a_reader_that_leaves_ends_the_batch() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut batch = command(["batch", "-"]);
    let mut child = batch.stdin(Stdio::piped()).stdout(writer).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    assert!(eventually(|| writeln!(stdin, r#"{{"code": "1"}}"#).is_err()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_result_is_written_as_a_stream_and_skipped_as_one() {
    let folder = tempfile::tempdir().unwrap();
    let results = folder.path().join("results");
    let output = format!("--output={}", results.display());
    let flags = ["--resume", &output];
    // The peak once `tasks` have their results, of which the last is small.
    let peak = |tasks: &[&str]| {
        let mut batch = Running::start(&flags);
        tasks.iter().for_each(|code| batch.send(code));
        let lines = || fs::read(&results).map_or(0, |it| it.split(|byte| *byte == b'\n').count());
        assert!(eventually(|| lines() == tasks.len() + 1));
        batch.peak_mebibytes()
    };
    let large = r"'\0' * 15_000_000";
    let idle = peak(&["1"]);
    let (writing, resuming) = (peak(&["1", large, "1"]), peak(&["1", large, "1", "1"]));
    assert!(fs::metadata(&results).unwrap().len() > 90_000_000);
    assert!(
        writing < idle + 70 && resuming < idle + 30,
        "{idle}, {writing}, {resuming}"
    );
}
