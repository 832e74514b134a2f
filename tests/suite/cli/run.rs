//! `snipbox run`.

use std::fs;
use std::io::{BufRead, BufReader, Read};

use serde_json::json;

use crate::support::{Ran, assert_contains, command, snipbox, snipbox_with_stdin};

#[test]
fn code_comes_from_a_flag_a_file_or_stdin() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("hello.py");
    fs::write(&file, "\u{feff}x = 'é'\r\nprint(x)\r\nx").unwrap();
    for ran in [
        snipbox(["run", "-c", "-1; print('é')"]),
        snipbox(["run", file.to_str().unwrap()]),
        snipbox_with_stdin(["run", "-"], &fs::read(&file).unwrap()),
    ] {
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "é\n", ""));
    }
}

#[test]
fn each_status_has_its_exit_code() {
    for (code, status, exit) in [
        ("", "ok", 0),
        ("1 / 0", "error", 1),
        ("import os", "denied", 3),
        ("print(1)", "limit", 4),
    ] {
        let args = [
            "run",
            "--max-output",
            "3",
            "-c",
            &format!("print(1)\n{code}"),
        ];
        assert_eq!(snipbox(args).code, Some(exit));
        let ran = snipbox(args.into_iter().chain(["--json"]));
        assert_eq!((ran.code, &*ran.stderr), (Some(exit), ""));
        assert_eq!(ran.json()["status"], status);
        assert!(ran.json()["stdout"].as_str().unwrap().starts_with("1\n"));
    }
}

#[test]
fn an_error_is_drawn_with_its_line_and_a_caret() {
    let ran = snipbox(["run", "-c", "x = 1\nprint('é', open)"]);
    let expected = "\
error: NameError: name 'open' is not defined
 --> <string>:2:12
  |
2 | print('é', open)
  |            ^^^^
  |
  = help: open is not in the allowlist 'minimal'.";
    assert!(ran.stderr.starts_with(expected), "{}", ran.stderr);
}

#[test]
fn the_caret_finds_its_line_whatever_ends_the_lines() {
    for code in ["\u{feff}1 / 0", "x = 1\r1 / 0", "x = 1\r\n\r\n1 / 0\r\n"] {
        assert_contains(
            &snipbox(["run", "-c", code]).stderr,
            " | 1 / 0\n  | ^^^^^\n",
        );
    }
}

#[test]
fn an_error_inside_a_function_shows_its_callers() {
    let ran = snipbox(["run", "-c", "def f():\n    return 1 / 0\nf()"]);
    assert_contains(&ran.stderr, "line 3, in <module>");
    assert_contains(&ran.stderr, "^^^^^\n");
    assert_eq!(ran.stderr.matches("ZeroDivisionError").count(), 1);
}

#[test]
fn a_limit_names_its_flag() {
    let ran = snipbox(["run", "--timeout", "50ms", "-c", "while True: pass"]);
    assert_contains(&ran.stderr, "timeout of 50ms");
    assert_contains(&ran.stderr, "--timeout");
}

#[test]
fn flags_widen_the_allowlist() {
    let code = "from math import isqrt\nprint(isqrt(sum([8, abs(-9)])))";
    let ran = snipbox([
        "run",
        "--allow",
        "sum, abs,",
        "--allow-module",
        "math.isqrt",
        "-c",
        code,
    ]);
    assert_eq!(ran.stdout, "4\n", "{ran:?}");
}

#[test]
fn inputs_come_from_flags_and_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("a=b.json"),
        "\u{feff}{\"z\": 1,\r\n\"a\": null}",
    )
    .unwrap();
    fs::write(folder.path().join("rows.csv"), "a,b\n").unwrap();
    let mut run = command(["run", "--json", "-c", "[n + 1, data, text]"]);
    run.args([
        "--input",
        "n=99999999999999999999999",
        "--input-file",
        "data=a=b.json",
    ]);
    run.args(["--input-text", "text=rows.csv"])
        .current_dir(&folder);
    let ran = Ran::from(run.output().unwrap());
    assert_contains(
        &ran.stdout,
        r#""value":[100000000000000000000000,{"z":1,"a":null},"a,b\n"]"#,
    );
}

#[test]
fn a_pipe_gets_the_output_unchanged_and_json_gets_it_escaped() {
    let code = r"print('\x1b[1m\r\x9b\u202e')";
    let text = "\x1b[1m\r\u{9b}\u{202e}\n";
    assert_eq!(snipbox(["run", "-c", code]).stdout, text);
    let ran = snipbox(["run", "--json", "-c", code]);
    assert!(ran.stdout.is_ascii());
    assert_eq!(ran.json()["stdout"], json!(text));
}

#[test]
fn long_output_arrives_whole_and_in_order() {
    let ran = snipbox([
        "run",
        "--timeout",
        "1m",
        "-c",
        "for i in range(30_000): print(i)",
    ]);
    let expected: String = (0..30_000).map(|i| format!("{i}\n")).collect();
    assert!(ran.stdout == expected, "{}", ran.stderr);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let code = "for i in range(30_000): print(i)";
    for args in [
        &["run", "--timeout", "1m", "-c", code][..],
        &["run", "--json", "-c", "1"],
        &["--help"],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(command(args).stdout(writer).output().unwrap());
        assert_eq!((ran.code, &*ran.stderr), (Some(0), ""), "{args:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let ran = Ran::from(
        command(["run", "-c", "print(1)"])
            .stdout(full)
            .output()
            .unwrap(),
    );
    assert_eq!(
        (ran.code, &*ran.stderr),
        (Some(2), "error: stdout: No space left on device\n")
    );
}

#[test]
#[cfg(unix)]
fn an_endless_file_is_a_limit() {
    assert_eq!(
        snipbox(["run", "--json", "/dev/zero"]).json()["limit"],
        "max_source"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn output_streams_and_ctrl_c_stops_the_run() {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group};

    let image = crate::docker::options().map(|_| crate::docker::image());
    let docker = image
        .as_deref()
        .map(|image| vec!["docker", "--image", image]);
    for level in [vec!["in-process"], vec!["process"]]
        .into_iter()
        .chain(docker)
    {
        let code = "print('started')\nwhile True: pass";
        let mut run = command(["run", "--timeout", "1m", "-c", code, "--isolation"]);
        let mut child = run.args(&level).process_group(0).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut printed = String::new();
        stdout.read_line(&mut printed).unwrap();

        // As a terminal does, to every process of the job.
        kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
        stdout.read_to_string(&mut printed).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(
            (ran.code, &*printed),
            (Some(130), "started\n"),
            "{level:?}: {ran:?}"
        );
        assert_eq!(ran.stderr, "error: the run was cancelled\n");
    }
}
