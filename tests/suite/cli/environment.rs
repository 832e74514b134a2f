//! What `snipbox run` hands a snippet: stdin, folders, a seed, a clock and the limits on them.

use std::fs;
use std::io::{Read, Seek, Write};
use std::process::Stdio;

use serde_json::json;

use crate::allowlist::folder;
use crate::support::{Ran, assert_contains, command, snipbox, snipbox_with_stdin};

/// `run -a script` at each level that this machine has.
fn levels() -> Vec<Vec<String>> {
    let docker =
        crate::docker::options().map(|_| format!("docker --image={}", crate::docker::image()));
    let process = cfg!(target_os = "linux").then(|| "process".to_owned());
    let levels = ["in-process".to_owned()]
        .into_iter()
        .chain(process)
        .chain(docker);
    let words = |level| format!("run -a script --timeout=1m --isolation {level}");
    levels
        .map(|level| words(level).split(' ').map(str::to_owned).collect())
        .collect()
}

fn script(flags: &[&str], code: &str) -> Ran {
    snipbox([&["run", "-a=script", "--timeout=1m", "-c", code], flags].concat())
}

#[test]
fn a_prompt_shows_before_the_read_at_every_level() {
    let code =
        "import sys\nprint(int(input('n? ')) + 1, sys.stdin.buffer.isatty(), sys.stdin.read())";
    for level in levels() {
        let mut run = command(&level);
        let mut child = run
            .args(["-c", code])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut prompt = [0; 3];
        child
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut prompt)
            .unwrap();
        assert_eq!(&prompt, b"n? ");
        child
            .stdin
            .take()
            .unwrap()
            .write_all("41\né".as_bytes())
            .unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(
            (&*ran.stdout, &*ran.stderr),
            ("42 False é\n", ""),
            "{level:?}"
        );
    }
}

#[test]
fn stdin_is_left_alone_until_the_snippet_asks() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"for the next command\n").unwrap();
    file.rewind().unwrap();
    for level in levels() {
        let mut run = command(&level);
        let run = run
            .args(["-c", "import sys"])
            .stdin(file.try_clone().unwrap());
        assert!(run.output().unwrap().status.success());
        assert_eq!(file.stream_position().unwrap(), 0, "{level:?}");
    }
}

#[test]
fn the_timeout_holds_while_a_snippet_waits_for_stdin() {
    let mut run = command([
        "run",
        "-a=script",
        "--timeout=300ms",
        "--json",
        "-c=input()",
    ]);
    let mut child = run.stdin(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.json()["limit"], "timeout");
}

#[test]
fn stdin_is_empty_once_the_code_or_an_input_came_from_it() {
    let code = "import sys; print([sys.stdin.read()])";
    for args in [&["-"][..], &["--input-text=x=-", "-c", code]] {
        let ran = snipbox_with_stdin([&["run", "-a=script"], args].concat(), code.as_bytes());
        assert_eq!(ran.stdout, "['']\n", "{ran:?}");
    }
}

#[test]
fn a_workspace_keeps_files_and_a_mount_is_read_only_at_every_level() {
    let code = "
open('out.txt', 'w').write(open('/data/a.txt').read() + open('/more/b.txt').read())
open('/data/a.txt', 'w')";
    for level in levels() {
        let here = folder(&[
            ("work/old.txt", ""),
            ("in,1/a.txt", "ab"),
            ("in2/b.txt", "c"),
        ]);
        let mut run = command(&level);
        run.args([
            "--workspace=work",
            "--mount=in,1:/data",
            "--mount=in2:/more:ro",
        ]);
        let ran = Ran::from(
            run.args(["--json", "-c", code])
                .current_dir(&here)
                .output()
                .unwrap(),
        );
        assert_contains(&ran.json()["summary"].to_string(), "Read-only file system");
        assert_eq!(ran.json()["files"], json!([{"path": "out.txt", "size": 3}]));
        assert_eq!(ran.stderr, "");
        let read = |path| fs::read_to_string(here.path().join(path)).unwrap();
        assert_eq!([read("work/out.txt"), read("in,1/a.txt")], ["abc", "ab"]);
    }
}

#[test]
fn files_that_are_dropped_are_named_at_every_level() {
    let code = "for name in ['a\\n\\x1b', 'b', 'c', 'd', '/tmp/e']: open(name, 'w').close()";
    for level in levels() {
        let ran = Ran::from(command(&level).args(["-c", code]).output().unwrap());
        let notice = "warning: the snippet wrote 'a\\n\\x1b', 'b', 'c' and 1 more, which will not be \
                      kept; to keep files, pass --workspace DIR\n";
        assert_eq!((ran.code, &*ran.stderr), (Some(0), notice), "{level:?}");
    }
    let typed = "open('a', 'w').close()\nopen('b', 'w').close()";
    let ran = snipbox_with_stdin(["repl", "-a=script", "--timeout=1m"], typed.as_bytes());
    assert_eq!(ran.stderr.matches("--workspace").count(), 1, "{ran:?}");
}

#[test]
fn a_denial_that_was_caught_is_shown_and_one_that_was_not_is_shown_once() {
    let code = "try: eval('1')\nexcept Exception: pass\nimport os";
    let ran = snipbox(["run", "-a=stdlib", "-c", code]);
    assert_contains(
        &ran.stderr,
        "warning: the snippet caught a denial: eval is not in",
    );
    assert_eq!(ran.stderr.matches("os is not in").count(), 1, "{ran:?}");
    let ran = snipbox(["run", "-a=stdlib", "--json", "-c", code]);
    assert_eq!(ran.json()["denials"].as_array().unwrap().len(), 2);
    assert_eq!(ran.stderr, "");
}

#[test]
fn a_seed_and_a_time_make_a_run_repeat() {
    let random = |seed| {
        script(
            &[seed],
            "import random, uuid\nprint(random.random(), uuid.uuid4())",
        )
    };
    assert_eq!(random("--seed=1").stdout, random("--seed=1").stdout);
    assert_ne!(random("--seed=1").stdout, random("--seed=2").stdout);
    for time in [
        "2030-01-02T03:04:05Z",
        "2030-01-02t03:04:05.25z",
        "2030-01-02 05:34:05+02:30",
        "2030-01-01T22:04:05-05:00",
    ] {
        let code = "import datetime\nprint(f'{datetime.datetime.now():%F %H:%M}')";
        assert_eq!(
            script(&["--now", time], code).stdout,
            "2030-01-02 03:04\n",
            "{time}"
        );
    }
    let early = script(
        &["--now=1969-12-31T23:00:00Z"],
        "import time\nprint(time.time() // 60)",
    );
    assert_eq!(early.stdout, "-60.0\n");
}

#[test]
fn each_new_limit_has_its_flag() {
    let ran = script(&["--cpu-time=50ms"], "while True: pass");
    assert_eq!(ran.code, Some(4));
    assert_contains(&ran.stderr, "1 | while True: pass\n");
    assert_contains(&ran.stderr, "--cpu-time");

    let here = folder(&[(
        "calls.toml",
        "[[case]]\ncode = 'f(), f(), f()'\nfunctions = { f = 1 }\nexpect = 'limit'\nlimit = 'max_host_calls'",
    )]);
    let workspace = format!("--workspace={}", here.path().display());
    let ran = script(
        &[&workspace, "--max-written=1kB"],
        "open('a', 'wb', 0).write(bytes(1001))",
    );
    assert_contains(&ran.stderr, "max_written");
    for (flag, code) in [("--max-host-calls=2", 0), ("--max-host-calls=3", 1)] {
        let mut test = command(["test", "calls.toml", flag]);
        assert_eq!(
            test.current_dir(&here).output().unwrap().status.code(),
            Some(code)
        );
    }
}

#[test]
fn a_mistake_in_a_flag_is_named() {
    for (flags, cause) in [
        ("--mount=data", "as in data:/data"),
        ("--mount=.:/data:rw", "read-only"),
        ("--mount=absent:/data", "absent"),
        ("--mount=.:/data --mount=.:/data", "/data"),
        ("--workspace=absent/deeper", "absent"),
        ("--now=tomorrow", "such as 2030-01-02T03:04:05Z"),
        ("--now=2030-01-02T03:04:05", "such as"),
        ("--now=2030-02-30T03:04:05Z", "such as"),
        ("--now=2030-01-02T03:04:05+24:00", "such as"),
        ("--seed=x", "--seed"),
        ("--cpu-time=0s", "zero"),
        (
            "--seed=1 --isolation=docker",
            "needs --isolation in-process or process",
        ),
        (
            "--max-written=1MB --isolation=docker",
            "--max-written needs",
        ),
    ] {
        let ran = script(&Vec::from_iter(flags.split(' ')), "print(1)");
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""), "{flags}");
        assert_contains(&ran.stderr, cause);
    }
}
