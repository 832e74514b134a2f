//! Each outcome's processor time, peak memory and exit code.

use std::time::Duration;

use snipbox::{CancelHandle, Error, Limit, Outcome, Sandbox, Snippet, Status, Step, Value};

const MB: u64 = 1_000_000;

/// Holds 80 MB for a moment, and computes for some tenths of a second.
const HEAVY: &str = "
import hashlib, time
data = b'x' * 80_000_000
for _ in range(5): hashlib.md5(data)
del data
";

#[track_caller]
fn assert_heavy(outcome: &Outcome) {
    assert!(
        outcome.cpu_time() > Duration::from_millis(50),
        "{outcome:?}"
    );
    assert!(
        (80 * MB..200 * MB).contains(&outcome.peak_memory()),
        "{outcome:?}"
    );
}

/// What a heavy run took is no part of the light one after it.
#[track_caller]
fn assert_apart(heavy: Result<Outcome, Error>, light: Result<Outcome, Error>) {
    let (heavy, light) = (heavy.unwrap(), light.unwrap());
    assert_heavy(&heavy);
    assert!(!light.cpu_time().is_zero(), "{light:?}");
    assert!(light.cpu_time() < heavy.cpu_time() / 2, "{light:?}");
    assert!((1..40 * MB).contains(&light.peak_memory()), "{light:?}");
}

fn run_for(cpu_time: Duration, sandbox: &Sandbox, code: &str) -> Outcome {
    let mut limits = sandbox.limits();
    limits.cpu_time = Some(cpu_time);
    sandbox.run(Snippet::new(code).limits(limits)).unwrap()
}

at_every_level! {
    fn usage_is_each_runs_own(level) {
        let sandbox = level.script().build().unwrap();
        assert_apart(sandbox.run(HEAVY), sandbox.run("1"));
        let mut session = sandbox.session();
        assert_apart(session.run(HEAVY), session.run("time.sleep(0.5)"));
        session.run("kept = b'x' * 80_000_000").unwrap();
        assert!(session.run("1").unwrap().peak_memory() > 80 * MB);
    }

    fn a_stopped_run_has_its_usage(level) {
        let sandbox = level.script().build().unwrap();
        let cancel = CancelHandle::new();
        let on_print = cancel.clone();
        let snippet = Snippet::new(format!("{HEAVY}print()\nwhile True: pass"))
            .cancel_handle(cancel)
            .on_output(move |_, _| on_print.cancel());
        let outcome = sandbox.run(snippet).unwrap();
        assert_eq!((outcome.status(), outcome.exit_code()), (Status::Cancelled, None));
        assert_heavy(&outcome);

        let limit = Duration::from_millis(200);
        let outcome = run_for(limit, &sandbox, "while True: pass");
        assert_eq!(outcome.limit(), Some(Limit::CpuTime));
        assert!(outcome.cpu_time() >= limit, "{outcome:?}");

        let hoard = "kept = []\nwhile True: kept.append(b'x' * 1_000_000)";
        let sandbox = level.script().max_memory(100 * MB).build().unwrap();
        let outcome = sandbox.run(hoard).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory));
        assert!((50 * MB..300 * MB).contains(&outcome.peak_memory()), "{outcome:?}");
    }

    fn a_snippet_that_exits_has_an_exit_code(level) {
        let mut session = level.script().build().unwrap().session();
        for (code, status, exit_code) in [
            ("import sys", Status::Ok, None),
            ("sys.exit()", Status::Ok, Some(0)),
            ("sys.exit(3)", Status::Error, Some(3)),
            ("raise SystemExit(-2)", Status::Error, Some(-2)),
            ("sys.exit(True)", Status::Error, Some(1)),
            ("sys.exit('3')", Status::Error, Some(1)),
            ("sys.exit(10**30)", Status::Error, Some(-1)),
            ("try: sys.exit(3)\nexcept SystemExit: pass", Status::Ok, None),
            ("1 / 0", Status::Error, None),
        ] {
            let outcome = session.run(code).unwrap();
            assert_eq!((outcome.status(), outcome.exit_code()), (status, exit_code), "{code}");
        }
    }
}

at_embedded_levels! {
    fn a_resumed_run_has_the_usage_from_before_its_pause(level) {
        let sandbox = level.script().build().unwrap();
        for is_saved in [false, true] {
            let run = sandbox.start(Snippet::new(format!("{HEAVY}ask()")).pause_at("ask")).unwrap();
            let Ok(Step::Paused(mut paused)) = run.until_pause() else { panic!() };
            if is_saved {
                paused = sandbox.load(&paused.dump()).unwrap();
            }
            let Ok(Step::Ended(outcome)) = paused.resume(Ok(Value::None)).until_pause() else { panic!() };
            assert_heavy(&outcome);
        }
    }
}

#[cfg(target_os = "linux")]
mod workers {
    use snipbox::{Allowlist, ProcessOptions};

    use super::*;
    use crate::support::{BINARY, PATIENCE};

    fn sandbox() -> Sandbox {
        let options = ProcessOptions::new().worker(BINARY).warm(false);
        let builder = Sandbox::builder().process(options.runs_per_worker(9.try_into().unwrap()));
        let script = Allowlist::preset("script").unwrap();
        builder.allowlist(script).timeout(PATIENCE).build().unwrap()
    }

    #[test]
    fn a_reused_worker_starts_from_nothing() {
        let sandbox = sandbox();
        for _ in 0..2 {
            assert_apart(sandbox.run(HEAVY), sandbox.run("1"));
        }
    }

    #[test]
    fn a_worker_that_is_killed_in_a_native_call_is_measured_from_outside() {
        let code = "kept = b'x' * 80_000_000\npow(3, 10**100_000, 10**100_000 + 1)";
        let limit = Duration::from_secs(2);
        let outcome = run_for(limit, &sandbox(), code);
        assert_eq!(outcome.limit(), Some(Limit::CpuTime));
        assert!(outcome.cpu_time() >= limit, "{outcome:?}");
        assert!(outcome.peak_memory() > 60 * MB, "{outcome:?}");
    }
}
