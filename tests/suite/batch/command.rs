//! What `snipbox batch` reads and prints.

use serde_json::json;

use super::{batch, column, gzipped, json_lines, verdict};
use crate::support::{assert_contains, snipbox, snipbox_with_stdin};

#[test]
fn each_task_has_a_result_in_order_and_the_summary_counts_them() {
    let tasks = json_lines([
        json!({"id": "echo", "code": "print(int(input()) + 1)", "stdin": "41\n", "expect_stdout": "42\n"}),
        json!({"id": 2, "code": "print(n + m, open('a/b').read())", "inputs": {"n": 1}, "files": {"a/b": "é"}, "expect_stdout": "11 é"}),
        json!({"id": [3], "code": "print(1)", "expect_stdout": "2"}),
        json!({"code": "input()"}),
        json!({"id": "denied", "code": "import socket"}),
        json!({"id": "long", "code": "while True: print('x' * 999)"}),
        json!({"id": "alone", "code": "import os\nassert not os.listdir()\nopen('c', 'w').write('n')\nn"}),
    ]);
    for level in ["in-process", "process"] {
        let flags = ["--input=n=5", "--input=m=10", "--timeout=1m"];
        let flags = [&flags[..], &["--max-output=99", "--isolation", level]].concat();
        let (results, ran) = batch(&flags, &tasks);
        let ids = json!(["echo", 2, [3], null, "denied", "long", "alone"]);
        assert_eq!(column(&results, "/id"), ids, "{ran:?}");
        let passed = json!([true, true, false, false, false, false, true]);
        assert_eq!(column(&results, "/passed"), passed, "{ran:?}");
        let statuses = json!(["ok", "ok", "ok", "error", "denied", "limit", "ok"]);
        assert_eq!(column(&results, "/status"), statuses);
        assert_eq!(results[6]["value"], 5);
        assert_eq!(results[6]["files"], json!([{"path": "c", "size": 1}]));
        assert_eq!(ran.code, Some(1));
        assert!(ran.stderr.starts_with("3 of 7 tasks passed in "), "{ran:?}");
        assert_contains(
            &ran.stderr,
            "  3 ok\n  1 ok, but failed a test\n  1 error\n  1 denied\n  1 limit\n",
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_defaults_are_script_and_process() {
    // Only the process level takes this flag.
    let flags = ["--runs-per-worker=1", "--timeout=1m"];
    let tasks = json_lines(["import os", "import socket"].map(|code| json!({"code": code})));
    let (results, ran) = batch(&flags, tasks);
    assert_eq!(
        column(&results, "/status"),
        json!(["ok", "denied"]),
        "{ran:?}"
    );
    assert_contains(&results[1]["error"].to_string(), "allowlist 'script'");
}

#[test]
fn blank_lines_crlf_and_a_byte_order_mark_are_fine() {
    let tasks = "\u{feff}{\"id\": 1, \"code\": \"1\"}\r\n\r\n \t\n{\"id\": 2, \"code\": \"2\"}";
    let (results, ran) = batch(&[], tasks);
    assert_eq!(
        (ran.code, column(&results, "/value")),
        (Some(0), json!([1, 2]))
    );
    let utf16 = Vec::from_iter(tasks.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(column(&batch(&[], utf16).0, "/value"), json!([1, 2]));
    let (_, empty) = batch(&[], "");
    assert_eq!(empty.code, Some(0));
    assert_contains(&empty.stderr, "warning: <stdin> holds no task");
}

#[test]
fn each_case_gets_its_verdict() {
    // The cases are edited as text, since serde_json does not read their NaN.
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/grading/verdicts.jsonl");
    let cases = std::fs::read_to_string(cases).unwrap();
    let split = |line: &str| {
        let Ok(snipbox::Value::Dict(pairs)) = snipbox::Value::from_python_json(line) else {
            panic!("{line}");
        };
        let (mut task, mut want) = (line.to_owned(), String::new());
        for (key, value) in pairs {
            if matches!(key.as_str(), Some("want" | "score")) {
                task = task.replacen(&format!(", {}: {}", key.to_json(), value.to_json()), "", 1);
            }
            if key.as_str() == Some("want") {
                value.as_str().unwrap().clone_into(&mut want);
            }
        }
        (task, want)
    };
    let (tasks, wanted): (Vec<_>, Vec<_>) = cases.lines().map(split).unzip();
    let ran = snipbox_with_stdin(["batch", "-", "--timeout=5m"], tasks.join("\n").as_bytes());
    assert_eq!(ran.stdout.lines().count(), wanted.len(), "{}", ran.stderr);
    for (result, want) in ran.stdout.lines().zip(wanted) {
        assert_eq!(verdict(result), want, "{result}");
    }
}

#[test]
fn gzipped_tasks_are_read_and_a_cut_is_no_silent_end() {
    let parts = [1, 2].map(|n| gzipped(&json_lines([json!({"code": n.to_string()})])));
    let whole = parts.concat();
    assert_eq!(column(&batch(&[], &whole).0, "/value"), json!([1, 2]));
    let (_, ran) = batch(&[], &whole[..parts[0].len() + 15]);
    assert_eq!(ran.code, Some(2));
    assert_contains(&ran.stderr, "the gzip data is damaged or cut short");
}

#[test]
fn the_summary_names_what_is_wrong_with_a_file() {
    let tasks = "{\"code\": \"1\"}\n{\"code\": \"2\"}\n";
    let utf16 = Vec::from_iter(tasks.encode_utf16().flat_map(u16::to_le_bytes));
    let utf32 = "\u{feff}".chars().chain(tasks.chars());
    let utf32 = Vec::from_iter(utf32.flat_map(|it| u32::from(it).to_le_bytes()));
    for (bytes, cause) in [
        (tasks.replace('\n', "\r").into_bytes(), "end with CR"),
        (utf16, "UTF-16 without a byte order mark"),
        (utf32, "UTF-32"),
        (b"{\"code\": \"'\xe9'\"}".into(), "another encoding"),
        (br#"{"task_id": 1, "completion": ""}"#.into(), "--problems"),
    ] {
        let (_, ran) = batch(&[], bytes);
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stderr, cause);
    }
}

#[test]
fn fail_fast_runs_no_test_after_a_failed_one() {
    let task = json!({"code": "n = 1", "tests": ["assert n == 2", "assert n == 1"]});
    for (flags, score) in [
        (&["--timeout=1m"][..], 0.5),
        (&["--timeout=1m", "--fail-fast"], 0.0),
    ] {
        assert_eq!(batch(flags, task.to_string()).0[0]["score"], score);
    }
}

#[test]
fn an_id_and_an_input_are_exact() {
    let big = "123456789012345678901234567890";
    let (_, ran) = batch(
        &[],
        format!(r#"{{"id": {big}, "code": "n", "inputs": {{"n": {big}}}}}"#),
    );
    assert!(
        ran.stdout
            .starts_with(&format!(r#"{{"id":{big},"passed":true,"#))
    );
    assert_contains(&ran.stdout, &format!(r#""value":{big},"#));
}

#[test]
fn a_bad_line_costs_one_result_which_has_its_number_and_the_cause() {
    let long = format!(r#"{{"id": 1, "code": "{}"}}"#, "1".repeat(16 << 20));
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let deep = format!(r#"{{"code": "1", "inputs": {{"n": {deep}}}}}"#);
    let table: [(&[u8], &str); 13] = [
        (b"print(1)", "a task is a JSON object"),
        (br#"["id", "1"]"#, "a task is a JSON object"),
        (br#"{"id": 1, "code": "1""#, "invalid JSON"),
        (br#"{"id": "kept"}"#, "needs the key `code`"),
        (br#"{"code": 1}"#, "must be a str"),
        (br#"{"code": "\ud83d"}"#, "invalid JSON"),
        (
            br#"{"code": "1", "expected_stdout": ""}"#,
            "`expect_stdout`",
        ),
        (
            br#"{"code": "1", "inputs": [1]}"#,
            "`inputs` must be a dict",
        ),
        (
            br#"{"code": "1", "inputs": {"a b": 1}}"#,
            "cannot name an input",
        ),
        (br#"{"code": "1", "files": {"../a": ""}}"#, "../a"),
        (b"{\"code\": \"\xe9\"}", "not UTF-8"),
        (deep.as_bytes(), "`inputs`"),
        (long.as_bytes(), "longer than 16MiB"),
    ];
    let lines = table
        .iter()
        .map(|(line, _)| *line)
        .chain([&br#"{"code": "1"}"#[..]]);
    let (results, ran) = batch(&[], Vec::from_iter(lines).join(&b"\n\n"[..]));
    assert_eq!((ran.code, results.len()), (Some(1), table.len() + 1));
    for (index, ((_, cause), result)) in table.iter().zip(&results).enumerate() {
        assert_eq!(result["failure"]["line"], 2 * index + 1, "{result}");
        assert_eq!(result["passed"], false);
        assert_contains(result["failure"]["message"].as_str().unwrap(), cause);
    }
    assert_eq!(results[3]["id"], "kept");
    assert_eq!(results[table.len()]["passed"], true);
    assert_contains(&ran.stderr, "13 failure");
}

#[test]
fn a_mistake_of_the_command_s_runs_no_task() {
    for (flag, cause) in [
        ("--jobs=0", "from 1 to"),
        ("--resume", "--output"),
        ("--input=a b=1", "cannot name an input"),
        ("--input-file=n=-", "only once"),
        ("--image=python", "--isolation docker"),
    ] {
        let (results, ran) = batch(&[flag], r#"{"code": "1"}"#);
        assert_eq!((ran.code, results.len()), (Some(2), 0), "{flag}");
        assert_contains(&ran.stderr, cause);
    }
    assert_contains(&snipbox(["batch", "absent"]).stderr, "absent: No such file");
}

#[test]
fn under_cpu_time_only_a_timeout_that_was_asked_for_stops_a_task_that_waits() {
    let tasks = json_lines([
        json!({"code": "import time; time.sleep(5.2)"}),
        json!({"code": "while True: pass"}),
    ]);
    let flags = ["--cpu-time=2s", "--jobs=2"];
    let (results, ran) = batch(&flags, &tasks);
    assert_eq!(
        column(&results, "/limit"),
        json!([null, "cpu_time"]),
        "{ran:?}"
    );
    let (results, _) = batch(&[&flags[..], &["--timeout=100ms"]].concat(), &tasks);
    assert_eq!(column(&results, "/limit"), json!(["timeout", "timeout"]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_reused_worker_keeps_nothing_of_the_last_task() {
    let code = "import math, os\nprint(hasattr(math, 'x'), os.listdir())\nmath.x = open('a', 'w')";
    let tasks = json_lines(vec![json!({"code": code, "expect_stdout": "False []"}); 5]);
    let flags = ["--timeout=1m", "-j1"];
    let (results, ran) = batch(&[&flags[..], &["--runs-per-worker=3"]].concat(), tasks);
    assert_eq!((ran.code, results.len()), (Some(0), 5), "{ran:?}");
}
