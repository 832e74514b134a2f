//! SIGTERM and SIGHUP end every command as Ctrl-C does.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{BINARY, command, eventually};

fn start(command: &mut Command, stdin: &str) -> Child {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let child = child.process_group(0).spawn().unwrap();
    child
        .stdin
        .as_ref()
        .unwrap()
        .write_all(stdin.as_bytes())
        .unwrap();
    child
}

fn await_line(child: &mut Child) {
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_ne!(line, "");
}

/// Sends `signal` twice, as `timeout` does, and leaves stdin open.
fn exit_code_after(signal: Signal, child: &mut Child) -> Option<i32> {
    for _ in 0..2 {
        kill_process_group(Pid::from_child(child), signal).unwrap();
    }
    assert!(eventually(|| child.try_wait().unwrap().is_some()));
    child.wait().unwrap().code()
}

#[test]
fn the_temporary_workspace_goes_whatever_the_command_is_doing() {
    if crate::docker::options().is_none() {
        return;
    }
    let cases = tempfile::NamedTempFile::new().unwrap();
    fs::write(&cases, "[[case]]\ncode = 'while True: pass'").unwrap();
    let busy = "print(1) or [0 for _ in range(10**12) if 0]\n";
    let ping = "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"ping\"}\n";
    for (args, stdin, signal) in [
        (&["run", "-c", busy][..], "", Signal::TERM),
        // Its reader stalls.
        (&["run", "--json", "-c", "'x' * 10**6"], "", Signal::TERM),
        (&["repl"], busy, Signal::HUP),
        (&["repl"], "1\n", Signal::TERM),
        (&["mcp"], ping, Signal::HUP),
        (&["test", cases.path().to_str().unwrap()], "", Signal::TERM),
    ] {
        let temporary = tempfile::tempdir().unwrap();
        let mut snipbox = command(args);
        snipbox.args([
            "--isolation=docker",
            "--timeout=5m",
            "--image",
            &crate::docker::image(),
        ]);
        let mut child = start(snipbox.env("TMPDIR", temporary.path()), stdin);
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let left = || fs::read_dir(&temporary).unwrap().count();
        assert_eq!(left(), 1, "{args:?}");
        assert_eq!(exit_code_after(signal, &mut child), Some(130), "{args:?}");
        assert_eq!(left(), 0, "{args:?}");
    }
}

#[test]
fn a_terminated_run_says_that_it_was_cancelled() {
    let code = "print(1)\nwhile True: pass";
    for level in ["in-process", "process"] {
        let mut child = start(
            &mut command(["run", "--timeout=5m", "--isolation", level, "-c", code]),
            "",
        );
        await_line(&mut child);
        assert_eq!(exit_code_after(Signal::TERM, &mut child), Some(130));
        assert_eq!(
            child.wait_with_output().unwrap().stderr,
            b"error: the run was cancelled\n"
        );
    }
}

#[test]
fn a_hang_up_does_nothing_under_nohup() {
    let code = "import time\nprint(1)\ntime.sleep(0.5)";
    let mut nohup = Command::new("nohup");
    let mut child = start(
        nohup.args([BINARY, "run", "-a", "stdlib", "--timeout=1m", "-c", code]),
        "",
    );
    await_line(&mut child);
    assert_eq!(exit_code_after(Signal::HUP, &mut child), Some(0));
}
