//! `run_many` and `snipbox batch`.

mod command;
mod library;
mod problems;
mod resume;
#[cfg(target_os = "linux")]
mod streaming;

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::{Ran, snipbox_with_stdin};

fn json_lines(tasks: impl IntoIterator<Item = Value>) -> String {
    tasks.into_iter().map(|task| format!("{task}\n")).collect()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn parse(results: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
    results.lines().map(parse).collect()
}

/// "pass", "fail" or "refuse" for a line of results, whose `value` may be too large for a float.
#[track_caller]
fn verdict(result: &str) -> &'static str {
    #[derive(serde::Deserialize)]
    struct Verdict {
        passed: bool,
        failure: Option<Value>,
    }
    match serde_json::from_str(result).unwrap() {
        Verdict { passed: true, .. } => "pass",
        Verdict { failure: None, .. } => "fail",
        _ => "refuse",
    }
}

/// One field of each result.
fn column(results: &[Value], pointer: &str) -> Value {
    let field = |result: &Value| result.pointer(pointer).cloned().unwrap_or_default();
    results.iter().map(field).collect()
}

fn batch(flags: &[&str], tasks: impl AsRef<[u8]>) -> (Vec<Value>, Ran) {
    let ran = snipbox_with_stdin([&["batch", "-"], flags].concat(), tasks.as_ref());
    (parse(&ran.stdout), ran)
}
