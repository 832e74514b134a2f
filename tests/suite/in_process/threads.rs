use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use snipbox::{CancelHandle, Limit, Snippet, Status};

use super::{builder, run};
use crate::support::{assert_contains, snipbox};

/// RustPython takes every special name for UTF-8.
const PANICS: &str = r"().__class__.__class__('A', (), {'__\ud800__': 1})";

#[test]
fn a_panic_is_a_crash_and_the_next_run_works() {
    let sandbox = builder().build().unwrap();
    let crashed = sandbox.run(format!("print('before')\n{PANICS}")).unwrap();
    assert_eq!(
        (crashed.status(), crashed.stdout()),
        (Status::Crashed, "before\n")
    );
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
}

#[test]
fn finalizers_that_would_panic_during_a_panic_spare_the_process() {
    let code =
        format!("class Doomed:\n def __del__(self): {PANICS}\n[Doomed(), Doomed(), {PANICS}]");
    let ran = snipbox(["run", "--json", "-a", "standard", "-c", &code]);
    assert_eq!(
        (ran.code, ran.json()["status"].as_str(), ran.stderr.as_str()),
        (Some(5), Some("crashed"), "")
    );
}

#[test]
fn a_handle_cancels_a_run_from_another_thread() {
    let handle = CancelHandle::new();
    let (started, has_started) = std::sync::mpsc::channel();
    let snippet =
        Snippet::new("print('started')\nsum(range(10**15))").cancel_handle(handle.clone());
    let snippet = snippet.on_output(move |_, _| started.send(()).unwrap());
    thread::spawn(move || has_started.recv().map(|()| handle.cancel()));
    let outcome = builder().build().unwrap().run(snippet).unwrap();
    assert_eq!(
        (outcome.status(), outcome.stdout()),
        (Status::Cancelled, "started\n")
    );
}

#[test]
fn parallel_runs_keep_their_own_output_and_memory_count() {
    let sandbox = builder().max_memory(16 << 20).build().unwrap();
    thread::scope(|scope| {
        for number in 0..6 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                let size = if number == 0 { 17 } else { 12 };
                let code = format!("import time\nprint({number})\nkept = [bytes(1 << 20) for _ in range({size})]\ntime.sleep(0.02)");
                for _ in 0..5 {
                    let outcome = sandbox.run(&code).unwrap();
                    assert_eq!(outcome.stdout(), format!("{number}\n"));
                    assert_eq!(outcome.limit(), (number == 0).then_some(Limit::MaxMemory));
                }
            });
        }
    });
}

#[test]
fn a_halted_run_calls_no_host_function() {
    let code = "try:\n    'a' * 10**12\nfinally:\n    pay()";
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let builder = builder().function("pay", [], move || Ok(counted.fetch_add(1, SeqCst)));
    let outcome = run(builder.clone(), code);
    assert_eq!(
        (outcome.limit(), outcome.stderr()),
        (Some(Limit::MaxMemory), "")
    );
    assert_eq!(calls.load(SeqCst), 0);
    run(builder, &code.replace("10**12", "10"));
    assert_eq!(calls.load(SeqCst), 1);
}

const ENDLESS_CALL: &str = "t = (str,)\nfor _ in range(100): t = (t, t)\nisinstance(1, t)";

/// Runs cases in a process of their own, since they leave threads behind.
fn run_cases(stuck: usize) -> crate::support::Ran {
    let stuck_case = |number| {
        format!(
            "[[case]]\nname = 'stuck {number}'\nexpect = 'limit'\ncode = '''{ENDLESS_CALL}'''\n"
        )
    };
    let churn = "[[case]]\nname = 'collects'\ncode = '''\nfor _ in range(300):\n    cycle = [bytes(100_000)]\n    cycle.append(cycle)'''";
    let limits = format!(
        "[limits]\ntimeout = '{}'\nmax_memory = '8MiB'",
        if stuck == 1 { "3s" } else { "50ms" }
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stuck.toml");
    std::fs::write(
        &path,
        format!(
            "extends = 'standard'\n{limits}\n{}{churn}",
            (0..stuck).map(stuck_case).collect::<String>()
        ),
    )
    .unwrap();
    snipbox(["test", path.to_str().unwrap()])
}

#[test]
fn a_stuck_thread_holds_up_neither_runs_nor_collections() {
    let ran = run_cases(1);
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

#[test]
fn past_sixteen_stuck_threads_runs_are_refused() {
    // On a busy machine, some are stopped before they have reached their native call.
    let ran = run_cases(32);
    assert_eq!(ran.code, Some(5), "{ran:?}");
    assert_contains(&ran.stderr, "16 threads are still stuck");
    assert_contains(&ran.stderr, "use --isolation process");
}

/// Every interpreter shares `list`, whose flags say that it matches a sequence pattern.
#[test]
fn a_run_that_registers_with_list_does_not_change_how_another_matches() {
    let stdlib = snipbox::Allowlist::preset("stdlib").unwrap();
    let sandbox = builder().allowlist(stdlib).build().unwrap();
    let registering = "import abc, contextlib\nfor _ in range(20_000):\n \
        with contextlib.suppress(Exception): abc.ABCMeta.register(list, int)";
    let matching = "def is_missed():\n match [0]:\n  case [_]: return False\n return True\n\
        print(sum(is_missed() for _ in range(300_000)))";
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.run(registering).unwrap());
        assert_eq!(sandbox.run(matching).unwrap().stdout(), "0\n");
    });
}
