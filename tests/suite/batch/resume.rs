//! `--output` and `--resume`.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::{column, json_lines, parse};
use crate::allowlist::folder;
use crate::support::{Ran, assert_contains, command};

fn run(folder: &TempDir, flags: &[&str]) -> Ran {
    let mut batch = command(["batch", "tasks", "--output=results"]);
    batch
        .args(flags)
        .current_dir(folder)
        .output()
        .unwrap()
        .into()
}

fn results(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("results")).unwrap_or_default()
}

#[test]
fn an_existing_file_is_not_overwritten() {
    let folder = folder(&[("tasks", r#"{"code": "1"}"#), ("results", "mine\n")]);
    for (flags, cause) in [
        (&[][..], "--resume"),
        (&["--resume"], "no result of a batch"),
    ] {
        let ran = run(&folder, flags);
        assert_eq!((ran.code, &*results(&folder)), (Some(2), "mine\n"));
        assert_contains(&ran.stderr, cause);
    }
}

#[test]
fn wherever_the_file_was_cut_no_result_is_lost_or_doubled() {
    let tasks =
        "{\"id\": \"é\\u007f\", \"code\": \"1 / 0\"}\n\nbad\n{\"id\": \"é\", \"code\": \"n\"}\n";
    let folder = folder(&[("tasks", tasks)]);
    assert_eq!(run(&folder, &["--resume", "--input=n=1"]).code, Some(1));
    let whole = results(&folder);
    let last = whole.trim_end().rfind('\n').unwrap() + 1;
    let inside_a_character = whole.rfind('é').unwrap() + 1;
    for cut in [
        0,
        1,
        last - 1,
        last,
        inside_a_character,
        whole.len() - 1,
        whole.len(),
    ] {
        let kept = &whole.as_bytes()[..cut];
        fs::write(folder.path().join("results"), kept).unwrap();
        let ran = run(&folder, &["--resume", "--json", "--input=n=2"]);
        let results = parse(&results(&folder));
        assert_eq!(
            column(&results, "/id"),
            json!(["é\x7f", null, "é"]),
            "{cut}"
        );
        assert_eq!(results[2]["value"], if cut == whole.len() { 1 } else { 2 });
        let (summary, resumed) = (ran.json(), kept.iter().filter(|it| **it == b'\n').count());
        assert_eq!((ran.code, &summary["resumed"]), (Some(1), &json!(resumed)));
        let counts = ["tasks", "passed", "error", "failure"].map(|key| &summary[key]);
        assert_eq!(counts, [3, 1, 1, 1]);
    }
}

#[test]
fn the_results_of_an_earlier_release_are_kept_and_counted() {
    let stored = include_str!("stored-results.jsonl");
    let tasks = "\u{feff}{\"id\": \"é\", \"code\": \"print(1)\"}\r\n\
        {\"id\": 2, \"code\": \"import os\"}\r\n{}\r\n{\"id\": 4, \"code\": \"4\"}\r\n";
    let folder = folder(&[("tasks", tasks), ("results", stored)]);
    let ran = run(&folder, &["--resume", "--json"]);
    assert_contains(&ran.stderr, "an earlier version wrote 2 of the results");
    let summary = ran.json();
    assert_eq!(summary["lacked"][0]["name"], "os");
    let counts = ["tasks", "resumed", "passed", "denied", "failure"].map(|key| &summary[key]);
    assert_eq!(counts, [4, 3, 2, 1, 1]);
    let added = parse(results(&folder).strip_prefix(stored).unwrap());
    assert_eq!(column(&added, "/id"), json!([4]));
}

#[test]
fn the_results_of_other_tasks_are_left_alone() {
    let tasks = |ids: &[u32]| json_lines(ids.iter().map(|id| json!({"id": id, "code": "1"})));
    let folder = folder(&[("tasks", &tasks(&[1, 2]))]);
    assert_eq!(run(&folder, &[]).code, Some(0));
    let before = results(&folder);
    for (ids, cause) in [
        (&[1, 3, 2][..], "the id 2, and the task at tasks:2 has 3"),
        (&[1], "more results than tasks"),
    ] {
        fs::write(folder.path().join("tasks"), tasks(ids)).unwrap();
        let ran = run(&folder, &["--resume"]);
        assert_eq!((ran.code, &results(&folder)), (Some(2), &before));
        assert_contains(&ran.stderr, cause);
    }
}

#[test]
fn a_pass_does_not_stand_for_a_task_that_has_changed() {
    let task = r#"{"id": 1, "code": "print(1)", "expect_stdout": "1"}"#;
    let folder = folder(&[("tasks", task)]);
    assert_eq!(run(&folder, &["--timeout=1m"]).code, Some(0));
    let before = results(&folder);
    for (task, code) in [
        (&*task.replace("(1)", "(2)"), 2),
        (&task.replace(r#""1""#, r#""2""#), 2),
        (&task.replace("expect_", "expected_"), 2),
        (r#"{"expect_stdout":"1","code":"print(1)","id":1}"#, 0),
    ] {
        fs::write(folder.path().join("tasks"), task).unwrap();
        let ran = run(&folder, &["--resume"]);
        assert_eq!((ran.code, &results(&folder)), (Some(code), &before));
        assert_eq!(ran.stderr.contains("tasks:1 has changed"), code == 2);
    }
}

#[test]
fn the_summary_counts_what_failed_programs_lacked_also_on_resuming() {
    let caught = |module| format!("try: import {module}\nexcept ImportError: pass");
    let tasks = json_lines([
        json!({"code": "import socket"}),
        json!({"code": "import numpy"}),
        json!({"code": caught("numpy"), "expect_stdout": "1"}),
        json!({"code": caught("pandas")}),
        json!({"code": "1 / 0"}),
    ]);
    let folder = folder(&[("tasks", &tasks)]);
    for resumed in [0, 5] {
        let ran = run(&folder, &["--resume", "--json", "--timeout=1m"]);
        let summary = ran.json();
        assert_eq!([&summary["resumed"], &summary["lacking"]], [resumed, 3]);
        let names = column(summary["lacked"].as_array().unwrap(), "/name");
        assert_eq!(names, json!(["numpy", "socket"]));
        assert_contains(&ran.stderr, "3 programs failed");
        assert_contains(&ran.stderr, "numpy (2), socket (1)\n");
        assert_contains(&ran.stderr, "Docker");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn it_goes_on_after_ctrl_c_and_after_sigkill() {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group};

    use crate::support::eventually;

    let task = |id| json!({"id": id, "code": format!("while stop == {id}: pass")});
    let folder = folder(&[("tasks", &json_lines((0..30).map(task)))]);
    let flags = ["--resume", "--timeout=1h", "--jobs=3"];
    for (stop, signal, code) in [(10, Signal::INT, Some(130)), (20, Signal::KILL, None)] {
        let mut batch = command(["batch", "tasks", "--output=results"]);
        batch.args(flags).arg(format!("--input=stop={stop}"));
        let child = batch.current_dir(&folder).process_group(0).spawn().unwrap();
        let has_begun = eventually(|| results(&folder).lines().count() == stop);
        let second = run(&folder, &["--resume"]);
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert!(has_begun, "{ran:?}");
        assert_contains(&second.stderr, "another batch is writing");
        assert_eq!((ran.code, results(&folder).lines().count()), (code, stop));
        assert_eq!(ran.stderr.contains("--resume"), code.is_some());
    }
    let ran = run(&folder, &[&flags[..], &["--input=stop=-1"]].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_eq!(
        column(&parse(&results(&folder)), "/id"),
        json!(Vec::from_iter(0..30))
    );
}

#[test]
#[cfg(unix)]
fn a_task_whose_files_find_no_room_is_tried_again() {
    let task = |id, text: &str| json!({"id": id, "code": "1", "files": {"in/a": text}});
    let tasks = json_lines([task(1, "small"), task(2, &"x".repeat(100_000))]);
    let folder = folder(&[("tasks", &tasks), ("work/kept", "")]);
    let flags = ["--workspace=work", "--resume", "--jobs=1"];
    // A limit on the size of files stands in for a full disk, which only root could make.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$@""#, "sh"]);
    limited.args([crate::support::BINARY, "batch", "tasks", "--output=results"]);
    let ran = Ran::from(limited.args(flags).current_dir(&folder).output().unwrap());
    assert_eq!(
        (ran.code, results(&folder).lines().count()),
        (Some(5), 1),
        "{ran:?}"
    );
    assert_contains(
        &ran.stderr,
        r#"cannot write "/sandbox/in/a": File too large"#,
    );
    let inputs = folder.path().join("work/in");
    assert_eq!(std::fs::read(inputs.join("a")).unwrap(), b"small");
    assert_eq!(inputs.read_dir().unwrap().count(), 1);

    assert_eq!(run(&folder, &flags).code, Some(0));
    assert_eq!(column(&parse(&results(&folder)), "/id"), json!([1, 2]));
}
