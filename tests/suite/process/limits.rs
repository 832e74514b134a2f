//! Every limit is hard, each ending is told apart, and earlier output is kept.

use std::sync::Arc;
use std::time::Duration;

use rustix::process::Signal;
use snipbox::{CancelHandle, Limit, Outcome, Snippet, Status};

use super::rig::{Rig, eventually};

/// Never returns to the interpreter's loop, so only a kill stops it.
const STUCK: &str = "print('before', end='')\npow(3, 7 ** 99999, 10 ** 99999 + 1)";

#[track_caller]
fn assert_stopped(outcome: &Outcome, limit: Limit) {
    assert_eq!(outcome.limit(), Some(limit), "{outcome:?}");
    assert!(outcome.stdout().starts_with("before"), "{outcome:?}");
}

#[test]
fn the_deadline_ends_a_native_call_and_its_process() {
    let rig = Rig::new();
    let builder = rig.builder().process(rig.options().warm(false));
    let sandbox = builder.timeout(Duration::from_secs(1)).build().unwrap();
    assert_stopped(&sandbox.run(STUCK).unwrap(), Limit::Timeout);
    eventually("the worker is reaped", || rig.forks().is_empty());
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
}

#[test]
fn cancelling_ends_a_native_call() {
    let rig = Rig::new();
    let cancel = CancelHandle::new();
    let snippet = Snippet::new(STUCK).cancel_handle(cancel.clone());
    let snippet = snippet.on_output(move |_, _| cancel.cancel());
    let outcome = rig.builder().build().unwrap().run(snippet).unwrap();
    assert_eq!(outcome.status(), Status::Cancelled);
    assert_eq!(outcome.stdout(), "before");
}

#[test]
fn memory_is_capped_however_it_is_taken() {
    let rig = Rig::new();
    let sandbox = rig.builder().max_memory(32 << 20).build().unwrap();
    for code in [
        "x = []\nwhile True: x.append(str(len(x)) * 999)",
        "x = list(map(bytearray, [1 << 20] * 9999))",
        "x = 'a' * (1 << 30)",
        "x = []\nwhile True:\n try: x.append(bytearray(1 << 20))\n except BaseException: pass",
    ] {
        let outcome = sandbox.run(format!("print('before')\n{code}")).unwrap();
        assert_stopped(&outcome, Limit::MaxMemory);
    }
}

#[test]
fn memory_within_the_limit_can_be_used_again_and_again() {
    let rig = Rig::new();
    let sandbox = rig.builder().max_memory(128 << 20).build().unwrap();
    let code = "
for size in [1_000, 100_000_000, 20_000, 3_000_000, 45_000_000, 300_000, 17_000_000]:
    x = [bytearray(size) for _ in range(100_000_000 // size)]
    del x
raise MemoryError('my own')";
    let outcome = sandbox.run(code).unwrap();
    assert_eq!(outcome.status(), Status::Error, "{outcome:?}");
    assert_eq!(outcome.error().unwrap().message(), "my own");
}

#[test]
fn the_smallest_limits_stop_the_snippet_and_not_the_template() {
    let rig = Rig::new();
    let builder = rig
        .builder()
        .max_memory(64 << 10)
        .max_output(1)
        .max_recursion(1);
    let outcome = builder.build().unwrap().run("[0] * 999_999").unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{outcome:?}");
}

#[test]
fn a_flood_of_output_is_stopped() {
    let rig = Rig::new();
    let sandbox = rig.builder().max_output(200_000).build().unwrap();
    let outcome = sandbox.run("while True: print('before' * 999)").unwrap();
    assert_stopped(&outcome, Limit::MaxOutput);
    assert!((190_000..=200_000).contains(&outcome.stdout().len()));
}

#[test]
fn a_death_is_a_crash_that_names_its_signal() {
    for (signal, name) in [(Signal::KILL, "SIGKILL"), (Signal::ABORT, "SIGABRT")] {
        let rig = Arc::new(Rig::new());
        let builder = rig.builder().process(rig.options().warm(false));
        let sandbox = builder.build().unwrap();
        let watcher = Arc::clone(&rig);
        let snippet = Snippet::new(STUCK).on_output(move |_, _| watcher.forks()[0].signal(signal));
        let outcome = sandbox.run(snippet).unwrap();
        assert_eq!(outcome.status(), Status::Crashed, "{outcome:?}");
        assert!(outcome.summary().contains(name), "{outcome:?}");
        assert_eq!(outcome.stdout(), "before");
        assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
    }
}

#[test]
fn messages_far_larger_than_a_pipe_pass_both_ways() {
    let rig = Rig::new();
    let text = "é€".repeat(1 << 20);
    let snippet = Snippet::new("print(text[:300_000])\necho(text)")
        .input("text", &text)
        .function("echo", ["text"], |text: String| Ok(text));
    let outcome = rig.builder().build().unwrap().run(snippet).unwrap();
    assert!(outcome.stdout().trim_end() == &text[..750_000]);
    assert!(*outcome.value() == text.as_str().into());
}

/// Few blocks stay alive, but they hold on to the pages of all the others.
const FRAGMENT: &str = "
block = [bytes(size) for _ in range(8_000_000 // (size + 100))]
keep.append(block[::max(1, 50_000 // size)])
del block";

#[test]
fn memory_that_the_count_leaves_out_is_capped_too() {
    let rig = Rig::new();
    let sandbox = rig.builder().max_memory(16 << 20).build().unwrap();
    let sizes = || (0..16).map(|step| (300.0 * 1.25_f64.powi(step)) as u32);
    let steps = sizes().map(|size| format!("\nsize = {size}{FRAGMENT}"));
    let code = format!("print('before')\nkeep = []{}", String::from_iter(steps));
    let outcome = sandbox.run(code).unwrap();
    assert_stopped(&outcome, Limit::MaxMemory);

    let mut session = sandbox.session();
    session.run("keep = []").unwrap();
    let mut steps = sizes().map(|size| session.run(Snippet::new(FRAGMENT).input("size", size)));
    let stopped = steps.position(|outcome| outcome.unwrap().limit() == Some(Limit::MaxMemory));
    // The cap on the address space alone would allow twice as many.
    assert!(matches!(stopped, Some(3..=6)), "{stopped:?}");
}

#[test]
fn a_stopped_worker_names_its_line_whatever_it_waits_for() {
    let rig = Rig::new();
    let script = snipbox::Allowlist::preset("script").unwrap();
    let builder = rig.builder().process(rig.options().warm(false));
    let builder = builder.allowlist(script).declare_function("ask");
    for executor in [true, false] {
        let sandbox = builder.clone().executor(executor).build().unwrap();
        for wait in ["while True: n = len(str([n]))", "time.sleep(99)", "ask()"] {
            let code = format!("import time\nn = 0\nprint('before')\n{wait}");
            // On a busy machine the worker may be killed before it reports its line.
            eventually(wait, || {
                let cancel = CancelHandle::new();
                let snippet = Snippet::new(&code).cancel_handle(cancel.clone());
                let mut run = sandbox.start(snippet).unwrap();
                run.next_event().unwrap();
                std::thread::sleep(Duration::from_millis(100));
                cancel.cancel();
                let (outcome, _) =
                    crate::library::driven::to_the_end(&mut run, snipbox::Run::next_event);
                assert_eq!(outcome.status(), Status::Cancelled, "{outcome:?}");
                outcome.line() == Some(4)
            });
        }
    }
}
