//! A program that forks, as Python's `multiprocessing` does. It is not part of the suite, whose
//! other tests a child would hold up with its copies of their pipes.

#![allow(unsafe_code)]
#![cfg(target_os = "linux")]

use std::future::poll_fn;
use std::io::{Read, Write, pipe};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use rustix::process::{Pid, WaitOptions, waitpid};
use snipbox::{
    Allowlist, DockerOptions, Error, Event, Limit, ProcessOptions, Sandbox, SandboxBuilder,
    Snippet, Value,
};

#[expect(dead_code)]
#[path = "suite/support/mod.rs"]
mod support;

use support::{BINARY, PATIENCE, assert_contains, is_available};

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

/// The child's id, or `None` in the child, which dies if it hangs.
fn fork() -> Option<Pid> {
    // SAFETY: what the child may then do is the subject of these tests.
    unsafe {
        let child = Pid::from_raw(libc::fork());
        if child.is_none() {
            libc::alarm(PATIENCE.as_secs() as u32);
        }
        child
    }
}

fn exit_after(work: impl FnOnce()) -> ! {
    let failure = catch_unwind(AssertUnwindSafe(work)).err();
    // The harness would keep the panic's message in the child.
    if let Some(message) = failure.as_ref().and_then(|it| it.downcast_ref::<String>()) {
        let _ = rustix::io::write(rustix::stdio::stderr(), message.as_bytes());
    }
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(failure.is_some().into()) }
}

#[track_caller]
fn assert_succeeds(child: Pid) {
    let (_, status) = waitpid(Some(child), WaitOptions::empty()).unwrap().unwrap();
    assert_eq!(status.exit_status(), Some(0), "{status:?}");
}

#[track_caller]
fn in_a_child(work: impl FnOnce()) {
    assert_succeeds(fork().unwrap_or_else(|| exit_after(work)));
}

fn builder() -> SandboxBuilder {
    let stdlib = Allowlist::preset("stdlib").unwrap();
    Sandbox::builder().allowlist(stdlib).timeout(PATIENCE)
}

fn embedded() -> Vec<SandboxBuilder> {
    let two = NonZeroUsize::new(2).unwrap();
    let process = ProcessOptions::new().worker(BINARY).max_workers(two);
    vec![builder(), builder().process(process)]
}

fn docker() -> Option<SandboxBuilder> {
    const IMAGE: &str = "snipbox-test-python:3.9";
    is_available(
        IMAGE,
        Command::new("docker").args(["image", "inspect", IMAGE]),
    )
    .then(|| builder().docker(DockerOptions::new().image(IMAGE).pull(false)))
}

fn every_level() -> impl Iterator<Item = SandboxBuilder> {
    embedded().into_iter().chain(docker())
}

/// Polls a run with an async function, which takes each kind of thread that runs share.
#[track_caller]
fn assert_works(sandbox: &Sandbox) {
    let snippet = Snippet::new("import json, time\ntime.sleep(0.02)\njson.dumps(one())");
    let mut run = sandbox
        .start(snippet.function("one", [], || async { Ok([1]) }))
        .unwrap();
    match block_on(poll_fn(|context| run.poll_event(context))).unwrap() {
        Event::Ended(outcome) => assert_eq!(outcome.value().as_str(), Some("[1]"), "{outcome:?}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_sandbox_works_in_both_and_sessions_and_runs_stay_with_the_parent() {
    for builder in every_level() {
        let sandbox = builder.declare_function("ask").build().unwrap();
        assert_works(&sandbox);
        // Under process isolation, these two hold every worker that the parent may have.
        let mut session = sandbox.session();
        session.run("x = 1").unwrap();
        let mut run = sandbox.start("ask()").unwrap();
        let Ok(Event::Call(call)) = run.next_event() else {
            panic!("no call");
        };

        let Some(child) = fork() else {
            exit_after(|| {
                assert!(!run.answer(call.id, Ok("child".into())));
                assert!(matches!(run.next_event(), Err(Error::Forked)));
                let outcome = session.run("x").unwrap();
                assert!(outcome.state_lost());
                assert_contains(outcome.summary(), "'x' is not defined");
                assert_works(&sandbox);
                in_a_child(|| assert_works(&sandbox));
                sandbox.cleanup().unwrap();
                drop((run, session, sandbox));
            })
        };
        assert_succeeds(child);
        run.answer(call.id, Ok("parent".into()));
        assert!(matches!(run.next_event(), Ok(Event::Ended(it)) if *it.value() == "parent".into()));
        let outcome = session.run("x").unwrap();
        assert_eq!(
            (outcome.state_lost(), outcome.into_value()),
            (false, 1.into())
        );
        assert_works(&sandbox);
    }
}

#[test]
fn parent_and_child_share_no_spare_worker_and_no_random_state() {
    for builder in embedded() {
        let sandbox = builder.build().unwrap();
        let draw = || {
            let outcome = sandbox.run("import random\nrandom.getrandbits(64)");
            outcome.unwrap().value().to_serde::<u64>().unwrap()
        };
        draw();
        let (mut reader, mut writer) = pipe().unwrap();
        let child = fork()
            .unwrap_or_else(|| exit_after(|| writer.write_all(&draw().to_le_bytes()).unwrap()));
        let (ours, mut theirs) = (draw(), [0; 8]);
        assert_succeeds(child);
        reader.read_exact(&mut theirs).unwrap();
        assert_ne!(ours.to_le_bytes(), theirs);
    }
}

#[test]
fn a_host_function_may_fork() {
    for builder in every_level() {
        let sandbox = builder.build().unwrap();
        let parent = std::process::id();
        let split = || Ok(fork().map(assert_succeeds).is_some());
        let outcome = sandbox.run(Snippet::new("split()").function("split", [], split));
        if std::process::id() != parent {
            exit_after(|| {
                assert!(matches!(outcome, Err(Error::Forked)));
                assert_works(&sandbox);
            });
        }
        assert_eq!(outcome.unwrap().into_value(), Value::Bool(true));
    }
}

#[test]
fn a_child_works_whatever_other_threads_were_doing() {
    // Each line takes a lock that all of RustPython's interpreters share.
    let busy = "
for n in range(300):
    class Thing(int): pass
    setattr(Thing, f'name{n}', n)
    Thing.__bases__ = (int,)";
    for builder in embedded() {
        let sandbox = builder.build().unwrap();
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            for code in [busy, "1"] {
                let (sandbox, is_over) = (&sandbox, &is_over);
                scope.spawn(move || {
                    while !is_over.load(Relaxed) {
                        sandbox.run(code).unwrap();
                    }
                });
            }
            let forked = catch_unwind(AssertUnwindSafe(|| {
                for _ in 0..15 {
                    in_a_child(|| assert_eq!(sandbox.run(busy).unwrap().limit(), None));
                }
            }));
            is_over.store(true, Relaxed);
            forked.unwrap();
        });
    }
}

#[test]
fn a_child_has_none_of_its_parents_stuck_threads() {
    // In a child itself, since it uses up the process.
    in_a_child(|| {
        let stuck = builder()
            .timeout(Duration::from_millis(50))
            .max_memory(8 << 20)
            .build()
            .unwrap();
        let endless_call = "t = (str,)\nfor _ in range(100): t = (t, t)\nisinstance(1, t)";
        while let Ok(outcome) = stuck.run(endless_call) {
            assert_eq!(outcome.limit(), Some(Limit::Timeout));
        }
        let sandbox = builder().build().unwrap();
        assert!(matches!(
            sandbox.run("1"),
            Err(Error::TooManyStuckThreads { .. })
        ));
        in_a_child(|| assert_works(&sandbox));
    });
}

#[test]
fn a_child_changes_the_mode_of_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let script = builder().allowlist(Allowlist::preset("script").unwrap());
    let sandbox = script.workspace(folder.path()).build().unwrap();
    let code = "import os\nos.chmod('f', mode)\nos.stat('f').st_mode & 0o777 == mode";
    let chmod = |mode: i64| {
        let outcome = sandbox.run(Snippet::new(code).file("f", "").input("mode", mode));
        assert_eq!(outcome.unwrap().value(), &Value::Bool(true));
    };
    chmod(0o600);
    in_a_child(|| chmod(0o640));
}

#[test]
fn a_child_is_told_when_its_parent_has_deleted_the_workspace() {
    let Some(builder) = docker() else { return };
    let sandbox = builder.build().unwrap();
    let (mut reader, mut writer) = pipe().unwrap();
    let child = fork().unwrap_or_else(|| {
        exit_after(|| {
            reader.read_exact(&mut [0]).unwrap();
            assert_contains(&sandbox.run("1").unwrap_err().to_string(), "was cleaned up");
        })
    });
    sandbox.cleanup().unwrap();
    writer.write_all(&[0]).unwrap();
    assert_succeeds(child);
}
