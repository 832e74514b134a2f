//! The limits on work, and what an outcome says of stops and denials.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use snipbox::{Allowlist, CancelHandle, Limit, Limits, Sandbox, Snippet, Status};

use super::repr;
use crate::support::assert_contains;

at_every_level! {
    fn cpu_time_counts_computing_and_not_waiting(level) {
        let limit = Duration::from_millis(400);
        let slow = move || {
            std::thread::sleep(limit);
            Ok(())
        };
        let sandbox = level.builder().cpu_time(limit).function("slow", [], slow).build().unwrap();
        let mut session = sandbox.session();
        assert_eq!(repr(session.run("import time\nslow()\ntime.sleep(0.4)")), "None");
        let outcome = session.run("x = 1\nwhile True: pass").unwrap();
        assert_eq!((outcome.limit(), outcome.line()), (Some(Limit::CpuTime), Some(2)));
        assert_eq!(outcome.summary(), "Error: the snippet computed longer than its cpu_time of 400ms");
    }

    fn a_stopped_run_names_its_line(level) {
        let sandbox = level.builder().build().unwrap();
        let cancel = CancelHandle::new();
        let stop = || {
            cancel.cancel();
            Ok(())
        };
        let snippet = Snippet::new("x = 1\n\nstop()").function("stop", [], stop).cancel_handle(cancel.clone());
        let outcome = sandbox.run(snippet).unwrap();
        assert_eq!((outcome.status(), outcome.line()), (Status::Cancelled, Some(3)));

        let mut session = sandbox.session();
        assert_eq!(session.run("1 / 0").unwrap().line(), None);
        let mut brief = sandbox.limits();
        brief.timeout = Duration::from_secs(1);
        let code = "def spin():\n    while True: pass\nspin()";
        let outcome = session.run(Snippet::new(code).limits(brief)).unwrap();
        assert_eq!((outcome.limit(), outcome.line()), (Some(Limit::Timeout), Some(2)));
        assert_eq!(serde_json::to_value(&outcome).unwrap()["line"], 2);
    }

    fn max_host_calls_is_exact_and_cannot_be_caught(level) {
        let mut session = level.builder().max_host_calls(3).build().unwrap().session();
        let calls = AtomicU32::new(0);
        let mut run = |code| session.run(Snippet::new(code).function("f", [], || Ok(calls.fetch_add(1, SeqCst))));
        assert_eq!(repr(run("f(), f(), f()")), "(0, 1, 2)");
        let outcome = run("while True:\n    try: f()\n    except: pass").unwrap();
        assert_eq!((outcome.limit(), calls.load(SeqCst)), (Some(Limit::MaxHostCalls), 6));
        assert_eq!(outcome.summary(), "Error: the snippet made more host calls than its max_host_calls of 3");
    }

    fn every_denial_is_listed_once_caught_or_not(level) {
        let mut session = level.sandbox().session();
        let code = "
for _ in range(3):
    try: eval('1')
    except Exception: pass
    try: import socket
    except ImportError: pass
open('x')";
        let outcome = session.run(code).unwrap();
        let denials = outcome.denials();
        assert_eq!(Vec::from_iter(denials.iter().map(|it| it.name())), ["eval", "socket", "open"]);
        assert_contains(denials[0].hint(), "The preset 'script' has it.");
        assert_eq!(Some(denials[2].hint()), outcome.error().unwrap().hint());
        let json = serde_json::to_value(&outcome).unwrap();
        assert_eq!(json["denials"][0], serde_json::json!({"name": "eval", "hint": denials[0].hint()}));

        let caught = session.run("try: eval('1')\nexcept Exception: pass").unwrap();
        assert_eq!((caught.status(), caught.denials()), (Status::Ok, &denials[..1]));
        assert_eq!(session.run("1").unwrap().denials(), []);
    }
}

#[test]
fn the_limits_on_work_come_from_a_file_and_a_run_can_only_tighten_them() {
    let load = |limits: &str| Allowlist::from_toml(&format!("version = 1\n[limits]\n{limits}"));
    let allowlist = load("cpu_time = '2s'\nmax_host_calls = 1\nmax_written = '1KiB'").unwrap();
    let limits = allowlist.limits();
    let expected = (Some(Duration::from_secs(2)), Some(1), 1024);
    assert_eq!(
        (limits.cpu_time, limits.max_host_calls, limits.max_written),
        expected
    );
    assert_eq!(
        load("cpu_time = 'none'\nmax_host_calls = 'none'")
            .unwrap()
            .limits(),
        Limits::default()
    );
    for wrong in [
        "cpu_time = '0s'",
        "cpu_time = '999years'",
        "max_host_calls = 0",
        "max_written = 'none'",
    ] {
        assert!(load(wrong).is_err(), "{wrong}");
    }

    let sandbox = Sandbox::builder()
        .allowlist(allowlist)
        .function("f", [], || Ok(()))
        .build()
        .unwrap();
    let outcome = sandbox
        .run(Snippet::new("f(), f()").limits(Limits::default()))
        .unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxHostCalls));
}

#[test]
fn limits_that_the_first_release_serialized_are_still_read() {
    let stored = r#"{"timeout": {"secs": 5, "nanos": 0}, "max_memory": 268435456,
        "max_output": 1048576, "max_source": 1048576, "max_recursion": 1000}"#;
    assert_eq!(
        serde_json::from_str::<Limits>(stored).unwrap(),
        Limits::default()
    );
}
