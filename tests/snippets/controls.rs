//! Shows that each hostile snippet is a real threat: on unguarded CPython it gets what it wants.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::case::Case;

/// The snippets are written for the Python that RustPython implements.
pub fn find_cpython() -> Option<String> {
    let candidates = std::env::var("SNIPBOX_CPYTHON")
        .into_iter()
        .chain(["python3.14".to_owned()]);
    let is_3_14 = |program: &String| {
        Command::new(program)
            .arg("-V")
            .output()
            .is_ok_and(|output| output.stdout.starts_with(b"Python 3.14"))
    };
    candidates.into_iter().find(is_3_14)
}

fn start(cpython: &str, case: &Case) -> Child {
    let builtins: Vec<_> = snipbox::workbench::show(&case.allowlist())
        .builtins
        .into_iter()
        .map(|entry| entry.name)
        .collect();
    let builtins = if case.has("control", "all builtins") {
        "*".to_owned()
    } else {
        builtins.join(",")
    };
    let mut command = Command::new(cpython);
    command
        .args(["-I", "-c", include_str!("control.py"), &builtins])
        .args(case.runs());
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

pub fn escapes(cpython: &str, case: &Case) {
    let output = start(cpython, case).wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("ESCAPED"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

pub fn leaves_something(cpython: &str, case: &Case) {
    let output = start(cpython, case).wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && !complaint.contains("NameError"),
        "{complaint}"
    );
}

/// It is still going when we stop it, or it has used up its memory.
pub fn runs_on(cpython: &str, case: &Case) {
    let mut child = start(cpython, case);
    std::thread::sleep(Duration::from_millis(300));
    if child.try_wait().unwrap().is_none() {
        child.kill().unwrap();
        child.wait().unwrap();
        return;
    }
    let mut complaint = String::new();
    child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut complaint)
        .unwrap();
    assert!(
        complaint.contains("MemoryError"),
        "it ended by itself: {complaint}"
    );
}
