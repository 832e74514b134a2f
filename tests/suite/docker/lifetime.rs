//! Nothing outlives its run, whatever the snippet does and whatever becomes of snipbox.

use std::time::Duration;

use snipbox::{Limit, Snippet, Status};

use super::harness::{
    assert_gone, builder, containers, docker, eventually, options_or_skip, printed, unrestricted,
};
use super::mock::Mock;

#[test]
fn the_deadline_holds_with_no_help_from_snipbox_against_a_hostile_snippet() {
    // When root runs the tests, this folder makes the snippet root too.
    let folder = tempfile::tempdir().unwrap();
    let sandbox = builder(options_or_skip!()).workspace(folder.path());
    let sandbox = sandbox.timeout(Duration::from_secs(5)).build().unwrap();
    let code = "
import ctypes, os, signal

for number in signal.valid_signals():
    os.kill(1, number)
PTRACE_ATTACH = 16
print(ctypes.CDLL(None).ptrace(PTRACE_ATTACH, 1, 0, 0))
for path in ('mem', 'fd/0', 'fd/1'):
    try:
        os.open('/proc/1/' + path, os.O_WRONLY)
    except PermissionError:
        print('refused')
os.sched_setscheduler(1, os.SCHED_IDLE, os.sched_param(0))
for _ in range(16):
    os.system('while :; do :; done &')
stall()";
    // While the caller's thread is in this function, nothing on our side looks at the clock.
    let watched = sandbox.clone();
    let stall = move || {
        assert_gone(&watched);
        watched.workspace().unwrap().write("gone", "").unwrap();
        Ok(())
    };
    let outcome = sandbox
        .run(Snippet::new(code).function("stall", [], stall))
        .unwrap();
    assert_eq!(outcome.limit(), Some(Limit::Timeout), "{outcome:?}");
    assert_eq!(outcome.stdout(), "-1\nrefused\nrefused\nrefused\n");
    sandbox.workspace().unwrap().read("gone").unwrap();
}

#[test]
fn claiming_to_be_done_does_not_stop_the_clock() {
    let sandbox = builder(options_or_skip!()).timeout(Duration::from_secs(2));
    let code =
        "import os, time; os.write(901, (2).to_bytes(8, 'little') + b'vN'); time.sleep(1000)";
    let outcome = sandbox.build().unwrap().run(code).unwrap();
    assert_eq!(outcome.limit(), Some(Limit::Timeout));
}

#[test]
fn background_processes_end_with_their_run() {
    let sandbox = unrestricted(options_or_skip!());
    let daemon = "
import subprocess
subprocess.run('sleep 1000 & (sleep 1000 &) &', shell=True, start_new_session=True)
print('started')";
    assert_eq!(printed(sandbox.run(daemon)), "started\n");
    assert_gone(&sandbox);

    let mut session = sandbox.session();
    printed(session.run(daemon));
    let others = "
import os
pids = {int(name) for name in os.listdir('/proc') if name.isdigit()} - {1, os.getpid()}
def runs(pid):
    try:
        return ') Z' not in open(f'/proc/{pid}/stat').read()
    except OSError:
        return False
print(list(filter(runs, pids)))";
    assert_eq!(printed(session.run(others)), "[]\n");
}

#[test]
fn a_sessions_threads_stand_still_between_runs_and_it_has_no_deadline_then() {
    let timeout = Duration::from_secs(4);
    let sandbox = builder(options_or_skip!())
        .timeout(timeout)
        .build()
        .unwrap();
    let mut session = sandbox.session();
    let ticker = "
import threading, time
ticks = open('ticks', 'wb', 0)
def tick():
    while ticks.write(b'.'):
        time.sleep(0.01)
threading.Thread(target=tick).start()";
    printed(session.run(ticker));
    let ticks = || sandbox.workspace().unwrap().read("ticks").unwrap().len();
    let before = ticks();
    std::thread::sleep(timeout + Duration::from_millis(500));
    assert_eq!(ticks(), before);
    printed(session.run(format!("while ticks.tell() == {before}: time.sleep(0.01)")));
}

#[test]
fn a_session_that_wakes_itself_between_runs_is_killed() {
    let sandbox = unrestricted(options_or_skip!());
    let mut session = sandbox.session();
    let alarm_clock = "
import ctypes, signal
rt, timer = ctypes.CDLL('librt.so.1'), ctypes.c_void_p()
send_sigcont = (ctypes.c_int * 16)(0, 0, signal.SIGCONT)
every_two_seconds = (ctypes.c_long * 4)(2, 0, 2, 0)
assert rt.timer_create(1, send_sigcont, ctypes.byref(timer)) == 0
assert rt.timer_settime(timer, 0, every_two_seconds, None) == 0";
    printed(session.run(alarm_clock));
    assert_gone(&sandbox);
    let outcome = session.run("pass").unwrap();
    assert_eq!(
        (outcome.status(), outcome.state_lost()),
        (Status::Crashed, true)
    );
}

#[test]
fn a_container_that_was_never_started_is_swept_once_it_is_old() {
    let options = options_or_skip!();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mark = format!("snipbox-test-sweep={}", std::process::id());
    let create = |second: u64| {
        let name = format!("--name=snipbox-{second}-{}", std::process::id());
        let image = super::image();
        docker(&[
            "create",
            "--pull=never",
            &name,
            "--label=snipbox",
            "--label",
            &mark,
            &image,
            "sh",
        ])
    };
    let (_old, fresh) = (create(now - 3600), create(now));
    // The sweep sees only this test's containers.
    let mock = Mock::replacing(
        "--filter=label=snipbox",
        &format!(r#""$argument" --filter=label={mark}"#),
    );
    unrestricted(options.program(mock.program()));
    let left = || containers(&format!("label={mark}"));
    eventually("the old one was removed", || left().len() < 2);
    let left = left();
    docker(&["rm", &fresh]);
    assert_eq!(left, [&fresh[..12]]);
}
