//! Limits that are set as a whole, and tightened for one run.

use std::time::Duration;

use snipbox::{Error, Limit, Limits, Sandbox, Snippet, Value};

use super::{raised, repr};
use crate::support::assert_contains;

fn changed(mut limits: Limits, change: impl FnOnce(&mut Limits)) -> Limits {
    change(&mut limits);
    limits
}

const HOG: &str = "len([bytearray(1 << 20) for _ in range(48)])";
const DIVE: &str = "def dive(n): return n and dive(n - 1)\ndive(100)";

#[test]
fn the_builder_takes_limits_as_a_whole_and_the_last_call_counts() {
    let limits = changed(Limits::default(), |it| {
        (it.max_output, it.max_recursion) = (7, 70)
    });
    let builder = Sandbox::builder()
        .max_source(5)
        .limits(limits)
        .max_recursion(9);
    assert_eq!(
        builder.build().unwrap().limits(),
        changed(limits, |it| it.max_recursion = 9)
    );
    let zero = Sandbox::builder().limits(changed(limits, |it| it.max_output = 0));
    assert_contains(
        &zero.build().unwrap_err().to_string(),
        "max_output cannot be zero",
    );
}

at_every_level! {
    fn a_run_s_own_limits_hold_for_that_run_alone(level) {
        let sandbox = level.sandbox();
        let mut session = sandbox.session();
        let tight = |code: &str, change: fn(&mut Limits)| Snippet::new(code).limits(changed(sandbox.limits(), change));

        let raise_it = format!("import sys\nsys.setrecursionlimit(5000)\n{DIVE}");
        for code in [DIVE, &raise_it] {
            let outcome = session.run(tight(code, |it| it.max_recursion = 50)).unwrap();
            assert_eq!(outcome.error().unwrap().type_name(), "RecursionError");
        }
        assert_eq!(repr(session.run(DIVE)), "0");
        assert_contains(&raised(&mut session, "sys.setrecursionlimit(5000)\ndive(2000)"), "RecursionError");

        let outcome = session.run(tight("1234", |it| it.max_source = 3)).unwrap();
        assert_eq!(outcome.summary(), "Error: the snippet is longer than its max_source of 3B");
        let outcome = session.run(tight("while True: print('ab')", |it| it.max_output = 4)).unwrap();
        assert_eq!((outcome.limit(), outcome.stdout()), (Some(Limit::MaxOutput), "ab\na"));
        let brief = |it: &mut Limits| it.timeout = Duration::from_millis(200);
        let outcome = session.run(tight("while True: pass", brief)).unwrap();
        assert_eq!(outcome.summary(), "Error: the snippet ran longer than its timeout of 200ms");
        assert_eq!(repr(session.run("import time\ntime.sleep(0.3)\nprint('abcde')")), "None");

        let outcome = sandbox.run(tight(HOG, |it| it.max_memory = 32 << 20)).unwrap();
        assert_eq!(outcome.summary(), "Error: the snippet needed more memory than its max_memory of 32MiB");
        assert_eq!(repr(sandbox.run(HOG)), "48");
    }

    fn a_lower_max_memory_covers_what_a_session_holds_or_is_refused(level) {
        let sandbox = level.sandbox();
        let mut session = sandbox.session();
        let tight = |code: &str| Snippet::new(code).limits(changed(sandbox.limits(), |it| it.max_memory = 16 << 20));
        let first = session.run(tight("x = 1"));
        if sandbox.workspace().is_some() {
            return assert_contains(&first.unwrap_err().to_string(), "max_memory of one run in a session");
        }
        assert_eq!(repr(first), "None");
        assert_eq!(repr(session.run("x = bytearray(48 << 20)")), "None");
        let outcome = session.run(tight("1")).unwrap();
        assert_eq!((outcome.limit(), outcome.state_lost()), (Some(Limit::MaxMemory), true));
    }

    fn inputs_and_replies_past_max_memory_are_refused_unsent(level) {
        let big = || Value::Bytes(vec![0; 33 << 20]);
        let sandbox = level.builder().max_memory(32 << 20);
        let sandbox = sandbox.dynamic_function("fetch", [""; 0], move |_: Vec<Value>| Ok(big()));
        let mut session = sandbox.build().unwrap().session();
        assert_eq!(repr(session.run("kept = 1")), "None");
        for value in [big(), Value::List(vec![Value::None; 1 << 19])] {
            let outcome = session.run(Snippet::new("print(1)").input_value("x", value)).unwrap();
            assert_eq!(outcome.summary(), "Error: the snippet's inputs are larger than its max_memory of 32MiB");
            assert_eq!((outcome.limit(), outcome.stdout()), (Some(Limit::MaxMemory), ""));
        }
        let fits = Snippet::new("kept, len(x)").input_value("x", Value::Bytes(vec![0; 4 << 20]));
        assert_eq!(repr(session.run(fits)), "(1, 4194304)");
        let outcome = session.run("try: fetch()\nfinally: print(1)").unwrap();
        assert_eq!((outcome.limit(), outcome.stdout()), (Some(Limit::MaxMemory), ""));
    }

    fn a_snippet_waits_for_a_reader_that_stalls_and_loses_nothing(level) {
        let code = "
import sys, time
start = time.monotonic()
print()
time.sleep(0.1)
for _ in range(3): print('x' * 2_000_000)
time.monotonic() - start";
        let mut stall = Duration::from_secs(1);
        let snippet = Snippet::new(code).on_output(|_, _| std::thread::sleep(std::mem::take(&mut stall)));
        let outcome = level.builder().max_output(8 << 20).build().unwrap().run(snippet).unwrap();
        assert_eq!(outcome.stdout().len(), 6_000_004);
        assert!(outcome.value().to_serde::<f64>().unwrap() >= 1.0);
    }

    fn a_run_s_own_limits_never_loosen(level) {
        let sandbox = level.builder().max_output(4).max_recursion(50).max_memory(32 << 20).build().unwrap();
        let loose = |code: &str| sandbox.run(Snippet::new(code).limits(Limits::default())).unwrap();
        assert_eq!(loose("print('abcde')").limit(), Some(Limit::MaxOutput));
        assert_eq!(loose(HOG).limit(), Some(Limit::MaxMemory));
        assert_eq!(loose(DIVE).error().unwrap().type_name(), "RecursionError");
        let zero = Snippet::new("1").limits(changed(sandbox.limits(), |it| it.timeout = Duration::ZERO));
        assert!(matches!(sandbox.run(zero), Err(Error::Allowlist(_))));
    }
}

#[test]
fn a_low_max_source_leaves_room_for_the_code_that_the_library_writes() {
    let stdlib = snipbox::Allowlist::preset("stdlib").unwrap();
    let builder = Sandbox::builder().allowlist(stdlib).max_source(200);
    let sandbox = builder.timeout(Duration::from_secs(120)).build().unwrap();
    let code = |fields: usize| {
        format!(
            "from dataclasses import *\n\
             make_dataclass('Wide', [f'field{{n}}' for n in range({fields})], order=True).__name__"
        )
    };
    assert_eq!(repr(sandbox.run(code(150))), "'Wide'");
    let outcome = sandbox.run(code(2000)).unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxSource));
}
