//! Processes are replaced, bounded, and never left behind.

use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use snipbox::{CancelHandle, Error, ProcessError, Snippet, Status};

use super::rig::{Process, Rig, eventually, refusing};
use crate::support::{BINARY, assert_contains};

#[test]
fn a_dead_template_is_replaced_and_its_sessions_go_on() {
    let rig = Rig::new();
    let sandbox = rig.builder().build().unwrap();
    let mut session = sandbox.session();
    session.run("x = 41").unwrap();
    rig.kill_template();
    // A fork that was just made holds the template's socket for a moment, and so hides its death.
    eventually("the template is replaced", || {
        assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
        rig.templates().len() == 2
    });
    assert_eq!(session.run("print(x + 1)").unwrap().stdout(), "42\n");
    drop(session);
    let first = rig.templates()[0];
    assert!(rig.processes().iter().all(|process| process.id != first));
}

#[test]
fn a_fork_that_dies_while_it_waits_costs_no_run() {
    let rig = Rig::new();
    let sandbox = rig.builder().build().unwrap();
    eventually("two forks wait", || rig.forks().len() == 2);
    for fork in rig.forks() {
        fork.kill();
        eventually("the fork dies", || fork.is_dead());
    }
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
}

#[test]
fn a_session_whose_worker_died_says_so_and_starts_afresh() {
    let rig = Rig::new();
    let builder = rig.builder().process(rig.options().warm(false));
    let sandbox = builder.build().unwrap();
    let mut session = sandbox.session();
    session.run("x = 1").unwrap();
    rig.forks()[0].kill();
    let outcome = session.run("x").unwrap();
    assert_eq!(outcome.status(), Status::Crashed);
    assert!(outcome.state_lost());
    assert_eq!(session.run("x").unwrap().status(), Status::Error);
}

#[test]
fn a_sandbox_outlives_the_thread_that_built_it() {
    let rig = Rig::new();
    let builder = rig.builder();
    let sandbox = thread::spawn(|| builder.build().unwrap()).join().unwrap();
    for _ in 0..10 {
        assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
    }
    assert_eq!(rig.templates().len(), 1);
}

#[test]
fn used_forks_are_reaped_and_dropping_leaves_nothing() {
    let rig = Rig::new();
    let sandbox = rig.builder().build().unwrap();
    for _ in 0..50 {
        assert_eq!(sandbox.run("1").unwrap().status(), Status::Ok);
    }
    eventually("only the spares are left", || rig.forks().len() == 2);
    drop(sandbox);
    assert_eq!(rig.processes().len(), 0);
}

#[test]
fn workers_die_with_a_caller_that_is_killed() {
    kill_a_caller(|_| {});
}

#[test]
fn they_do_so_without_the_kernel_s_signal_and_without_their_template() {
    let option = Some((0, libc::PR_SET_PDEATHSIG as u64));
    refusing(libc::SYS_prctl, option, || {
        kill_a_caller(|_| {});
        kill_a_caller(|children| children.iter().find(|it| it.is_template()).unwrap().kill());
    });
}

/// Kills a caller whose snippet is busy, after `before` has had its children, and sees them die.
fn kill_a_caller(before: impl FnOnce(&[Process])) {
    let mut caller = Command::new(BINARY)
        .args(["run", "--isolation", "process", "--timeout", "120s", "-c"])
        .arg("print('running')\nwhile True: pass")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(caller.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "running");
    let id = caller.id().cast_signed();
    let children: Vec<_> = Process::all().filter(|it| it.parent == id).collect();
    before(&children);
    caller.kill().unwrap();
    caller.wait().unwrap();
    assert!(children.len() >= 2, "{children:?}");
    eventually("they die", || children.iter().all(Process::is_dead));
}

#[test]
fn callers_past_the_bound_wait_their_turn() {
    let rig = Rig::new();
    let (busy, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let noted = Arc::clone(&most);
    let hold = move || {
        noted.fetch_max(busy.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(20));
        busy.fetch_sub(1, SeqCst);
        Ok(())
    };
    let options = rig.options().max_workers(NonZeroUsize::new(2).unwrap());
    let builder = rig.builder().process(options).function("hold", [], hold);
    let sandbox = builder.build().unwrap();
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| assert_eq!(sandbox.run("hold()").unwrap().status(), Status::Ok));
        }
    });
    assert!((1..=2).contains(&most.load(SeqCst)));
}

#[test]
fn a_waiting_caller_can_be_cancelled() {
    let rig = Rig::new();
    let options = rig.options().max_workers(NonZeroUsize::MIN);
    let sandbox = rig.builder().process(options).build().unwrap();
    let mut session = sandbox.session();
    session.run("1").unwrap();
    let cancel = CancelHandle::new();
    let snippet = Snippet::new("print(1)").cancel_handle(cancel.clone());
    let outcome = thread::scope(|scope| {
        let waiting = scope.spawn(|| sandbox.run(snippet).unwrap());
        thread::sleep(Duration::from_millis(100));
        cancel.cancel();
        waiting.join().unwrap()
    });
    assert_eq!(
        (outcome.status(), outcome.stdout()),
        (Status::Cancelled, "")
    );
    drop(session);
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
}

#[test]
fn a_caller_does_not_wait_for_ever_behind_idle_sessions() {
    let rig = Rig::new();
    let options = rig.options().max_workers(NonZeroUsize::MIN);
    let brief = options.clone().max_wait(Duration::from_millis(50));
    for options in [brief, options] {
        let builder = rig.builder().process(options);
        let sandbox = builder.timeout(Duration::from_secs(1)).build().unwrap();
        let mut session = sandbox.session();
        session.run("1").unwrap();
        let error = sandbox.run("1").unwrap_err();
        assert!(
            matches!(error, Error::Process(ProcessError::Busy { .. })),
            "{error}"
        );
        assert_contains(
            &error.to_string(),
            "all 1 are held by runs and open sessions",
        );
        session.reset();
        eventually("the worker is free", || sandbox.run("1").is_ok());
    }
}
