//! In-process runs in a program that has not installed `snipbox::Allocator`.
//!
//! The backstop goes by the memory of the whole process, so these tests take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use snipbox::{Allowlist, Error, Limit, Limits, Sandbox, SandboxBuilder, Snippet};

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn builder() -> SandboxBuilder {
    Sandbox::builder()
        .allowlist(Allowlist::preset("stdlib").unwrap())
        .timeout(Duration::from_secs(120))
}

#[track_caller]
fn limit_of(code: &str) -> Option<Limit> {
    let outcome = builder().build().unwrap().run(code).unwrap();
    assert!(outcome.error().is_none(), "{outcome:?}");
    outcome.limit()
}

#[test]
fn a_single_operation_past_max_memory_is_refused() {
    let _alone = alone();
    for code in [
        "'a' * (257 << 20)",
        "[0] * (33 << 20)",
        "bytes(257 << 20)",
        "list(range(10**9))",
        "''.join(['a' * 2**20] * 257)",
        "f'{1:300000000}'",
        "1 << 2**32",
        "('ab ' * 10**7).split()",
        "import json; json.dumps(['a' * 2**20] * 257)",
    ] {
        assert_eq!(limit_of(code), Some(Limit::MaxMemory), "{code}");
    }
}

#[test]
fn a_single_operation_within_max_memory_is_done() {
    let _alone = alone();
    assert_eq!(limit_of("len(bytes(240 << 20))"), None);
}

#[test]
fn a_string_that_doubles_is_stopped() {
    let _alone = alone();
    let code = "text = 'abc'\nwhile len(text) < 2**32:\n    text += text";
    assert_eq!(limit_of(code), Some(Limit::MaxMemory));
}

#[test]
fn a_run_cannot_lower_a_max_memory_that_is_not_counted() {
    let _alone = alone();
    let sandbox = Sandbox::builder()
        .limits(Limits::default())
        .build()
        .unwrap();
    let mut lower = Limits::default();
    lower.max_memory = 1 << 20;
    let refused = sandbox.run(Snippet::new("1").limits(lower));
    assert!(matches!(refused, Err(Error::MemoryNotCounted)));
    let refused = Sandbox::builder().limits(lower).build();
    assert!(matches!(refused, Err(Error::MemoryNotCounted)));
}

/// Each runaway here ends by itself at 1.5 GiB or so, so that a failure spares the machine.
#[cfg(target_os = "linux")]
mod backstop {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    const MIB: usize = 1 << 20;
    const HOARD: &str = "kept = []\nfor _ in range(300_000):\n    kept.append(b'a' * 5000)";

    fn resident_mib() -> usize {
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: usize = statm.split(' ').nth(1).unwrap().parse().unwrap();
        pages * rustix::param::page_size() / MIB
    }

    #[test]
    fn a_loop_is_stopped_and_each_run_starts_afresh() {
        let _alone = alone();
        let before = resident_mib();
        for _ in 0..4 {
            assert_eq!(limit_of(HOARD), Some(Limit::MaxMemory));
        }
        assert_eq!(limit_of(&HOARD.replace("300_000", "40_000")), None);
        assert!(resident_mib() < before + 512);
    }

    #[test]
    fn one_native_call_is_stopped() {
        let _alone = alone();
        for code in [
            "len(list(map(b'a'.__mul__, [5000] * 300_000)))",
            "len(('a' * 300_000).translate({97: 'b' * 5000}))",
            "len(repr([10**4000] * 100 + ['a' * 5000] * 300_000))",
        ] {
            assert_eq!(limit_of(code), Some(Limit::MaxMemory), "{code}");
        }
    }

    #[test]
    fn the_short_runs_of_a_session_add_up() {
        let _alone = alone();
        let mut session = builder().build().unwrap().session();
        session.run("kept = []").unwrap();
        let mut runs = (0..1500).map(|_| session.run("kept.append(b'a' * 2**20)").unwrap());
        let fitted = runs.position(|outcome| outcome.limit() == Some(Limit::MaxMemory));
        assert!(matches!(fitted, Some(200..400)), "{fitted:?}");
    }

    #[test]
    fn what_was_freed_and_garbage_do_not_count() {
        let _alone = alone();
        for code in [
            "for _ in range(8):\n    block = b'a' * (50 << 20)",
            "for _ in range(5000):\n    cycle = [b'a' * 100_000]\n    cycle.append(cycle)",
            "kept = [b'a' * 5000 for _ in range(35_000)]\nkept = kept[-1]\nlen(b'a' * (150 << 20))",
        ] {
            assert_eq!(limit_of(code), None, "{code}");
        }
    }

    #[test]
    fn a_run_is_not_blamed_for_the_host_or_another_run() {
        let _alone = alone();
        let kept = Mutex::new(Vec::new());
        let sandbox = builder()
            .function("grow", [], move || {
                kept.lock().unwrap().push(vec![1_u8; 300 * MIB]);
                Ok(())
            })
            .function("run_away", [], || Ok(limit_of(HOARD).is_some()))
            .build()
            .unwrap();
        let work = "kept.append(b'a' * (40 << 20))\nfor _ in range(10**6): pass";
        let code = format!("kept = []\n{work}\ngrow()\n{work}\nprint(run_away())\ngrow()\n{work}");
        let outcome = sandbox.run(code).unwrap();
        assert_eq!((outcome.limit(), outcome.stdout()), (None, "True\n"));
    }

    #[test]
    fn a_busy_host_does_not_hide_a_runaway() {
        let _alone = alone();
        let is_over = AtomicBool::new(false);
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    black_box(vec![1_u8; 40 * MIB]);
                }
            });
            let outcome = builder().build().and_then(|sandbox| sandbox.run(HOARD));
            is_over.store(true, Relaxed);
            outcome
        });
        assert_eq!(outcome.unwrap().limit(), Some(Limit::MaxMemory));
    }
}
