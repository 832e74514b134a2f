//! Runs that are stopped, or that die.

use std::time::Duration;

use snipbox::{CancelHandle, Limit, Snippet, Status};

use super::harness::{
    assert_gone, builder, containers_of, docker, options_or_skip, printed, unrestricted,
};
use super::mock::Mock;
use crate::support::assert_contains;

#[test]
fn a_timeout_kills_the_container_and_keeps_the_output() {
    let sandbox = builder(options_or_skip!()).timeout(Duration::from_secs(4));
    let sandbox = sandbox.build().unwrap();
    let code = "
import signal, time
for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
    signal.signal(number, signal.SIG_IGN)
print('so far', end='')
time.sleep(1000)";
    let outcome = sandbox.run(code).unwrap();
    assert_eq!(
        (outcome.limit(), outcome.stdout()),
        (Some(Limit::Timeout), "so far")
    );
    assert_gone(&sandbox);
}

#[test]
fn cancelling_kills_the_container_and_keeps_the_output() {
    let sandbox = unrestricted(options_or_skip!());
    let cancel = CancelHandle::new();
    let snippet = Snippet::new("print('so far', end='')\nwhile True: pass");
    let snippet = snippet
        .cancel_handle(cancel.clone())
        .on_output(|_, _| cancel.cancel());
    let outcome = sandbox.run(snippet).unwrap();
    assert_eq!(
        (outcome.status(), outcome.stdout()),
        (Status::Cancelled, "so far")
    );
    assert_gone(&sandbox);
}

#[test]
fn too_much_output_kills_the_container() {
    let sandbox = builder(options_or_skip!())
        .max_output(100_000)
        .build()
        .unwrap();
    assert_eq!(printed(sandbox.run("print('x' * 99_999)")).len(), 100_000);
    for flood in [
        "while True: print('x' * 99)",
        "import os; os.system('cat /dev/zero')",
    ] {
        let outcome = sandbox.run(flood).unwrap();
        assert_eq!(
            (outcome.limit(), outcome.stdout().len()),
            (Some(Limit::MaxOutput), 100_000)
        );
    }
    assert_gone(&sandbox);
}

#[test]
fn running_out_of_memory_is_a_limit_whoever_is_killed() {
    let sandbox = builder(options_or_skip!())
        .max_memory(48 << 20)
        .build()
        .unwrap();
    assert_eq!(
        printed(sandbox.run("print(len(b'x' * (16 << 20)))")),
        "16777216\n"
    );
    let in_a_subprocess = r#"
import subprocess, sys
subprocess.run([sys.executable, '-c', 'b"x" * (64 << 20)'])"#;
    // With nothing large to kill, the kernel picks the supervisor.
    let the_supervisor = "
import os
open('/proc/self/oom_score_adj', 'wb', 0).write(b'0')
os.dup2(os.open('/tmp/fill', os.O_CREAT | os.O_WRONLY), 1)
os.execv('/bin/cat', ['cat', '/dev/zero'])";
    let as_a_copy = "x = [0] * 1000; [[x] * 1000] * 1000";
    for hog in [
        "b'x' * (64 << 20)",
        "bytearray(1 << 50)",
        in_a_subprocess,
        the_supervisor,
        as_a_copy,
    ] {
        let outcome = sandbox.run(format!("print('so far')\n{hog}")).unwrap();
        assert_eq!(
            outcome.limit(),
            Some(Limit::MaxMemory),
            "{hog}: {outcome:?}"
        );
        assert_eq!(outcome.stdout(), "so far\n");
    }
    assert_gone(&sandbox);
}

#[test]
fn exit_code_137_is_not_taken_for_memory() {
    let sandbox = unrestricted(options_or_skip!());
    for (code, status, summary) in [
        ("sys.exit(137)", Status::Error, "137"),
        ("raise MemoryError('mine')", Status::Error, "mine"),
        ("os._exit(137)", Status::Crashed, "exited with code 137"),
        (
            "os.kill(os.getpid(), 9)",
            Status::Crashed,
            "killed by signal 9",
        ),
        ("os.abort()", Status::Crashed, "killed by signal 6"),
        ("os._exit(0)", Status::Ok, "successfully"),
    ] {
        let outcome = sandbox
            .run(format!("import os, sys; print('so far'); {code}"))
            .unwrap();
        assert_eq!(
            (outcome.status(), outcome.stdout()),
            (status, "so far\n"),
            "{code}"
        );
        assert!(outcome.summary().contains(summary), "{outcome:?}");
    }
    assert_eq!(
        sandbox.workspace().unwrap().list().unwrap(),
        [],
        "a core file was left"
    );
}

#[test]
fn a_container_killed_from_outside_is_a_crash_and_its_session_starts_afresh() {
    let sandbox = unrestricted(options_or_skip!());
    let mut session = sandbox.session();
    printed(session.run("x = 1"));
    docker(&["kill", &containers_of(&sandbox)[0]]);
    let outcome = session.run("x").unwrap();
    assert_eq!(
        (outcome.status(), outcome.state_lost()),
        (Status::Crashed, true)
    );
    assert_eq!(printed(session.run("print('x' in globals())")), "False\n");
}

#[test]
fn under_podman_a_killed_container_may_have_run_out_of_memory() {
    let mock = Mock::before_engine(r#"[ "$1" = info ] && echo '{"host": {}}' && exit"#);
    let sandbox = unrestricted(options_or_skip!().program(mock.program()));
    let mut session = sandbox.session();
    printed(session.run("pass"));
    docker(&["kill", &containers_of(&sandbox)[0]]);
    assert_contains(
        session.run("pass").unwrap().summary(),
        "may have run out of memory",
    );
    assert_eq!(mock.calls("events"), 0);
}

#[test]
fn a_snippet_that_writes_to_the_protocol_crashes_only_its_own_run() {
    let sandbox = unrestricted(options_or_skip!());
    for (frame, fault) in [
        (r"b'\xff' * 8", "too large"),
        (r"(1).to_bytes(8, 'little') + b'?'", "unknown tag"),
        (r"((2).to_bytes(8, 'little') + b'vN') * 2", "ended twice"),
    ] {
        let code = format!("import os, time; os.write(901, {frame}); time.sleep(1000)");
        let outcome = sandbox.run(code).unwrap();
        assert_eq!(outcome.status(), Status::Crashed);
        assert!(outcome.summary().contains(fault), "{outcome:?}");
    }
    assert_gone(&sandbox);
}
