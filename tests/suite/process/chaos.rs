//! Killing at random loses no answer and mixes up none.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use snipbox::{Sandbox, Snippet, Status, Value};

use super::rig::Rig;

const RUNS: usize = 10_000;
const THREADS: usize = 8;

/// Whether the run crashed. Whatever came back, in either case, is this run's own.
fn run_checked(sandbox: &Sandbox, number: usize) -> bool {
    let snippet = Snippet::new(format!("print('run', {number})\ndouble(n)"))
        .input("n", number)
        .function("double", ["n"], move |n: usize| {
            assert_eq!(n, number);
            Ok(n * 2)
        });
    let outcome = sandbox.run(snippet).unwrap();
    let expected = format!("run {number}\n");
    if outcome.status() == Status::Crashed {
        assert!(outcome.summary().contains("SIGKILL"), "{outcome:?}");
        assert!(expected.starts_with(outcome.stdout()), "{outcome:?}");
        return true;
    }
    assert_eq!(outcome.stdout(), expected, "{outcome:?}");
    assert_eq!(*outcome.value(), Value::from(number as i64 * 2));
    false
}

#[test]
fn ten_thousand_runs_survive_random_kills() {
    let rig = Rig::new();
    let sandbox = rig.builder().build().unwrap();
    let (next, answered, crashed) = <(AtomicUsize, AtomicUsize, AtomicUsize)>::default();
    let mut kills = 0;
    thread::scope(|scope| {
        let call = || {
            while let number @ ..RUNS = next.fetch_add(1, Relaxed) {
                crashed.fetch_add(run_checked(&sandbox, number).into(), Relaxed);
                answered.fetch_add(1, Relaxed);
            }
        };
        let callers: Vec<_> = (0..THREADS).map(|_| scope.spawn(call)).collect();
        let mut random = TestRng::from_seed(RngAlgorithm::XorShift, b"kill the workers");
        let mut last_kill = 0;
        while callers.iter().any(|caller| !caller.is_finished()) {
            thread::sleep(Duration::from_micros(random.random_range(0..3000)));
            // Paced by answers, so that a slow machine is not killed faster than it can boot.
            if answered.load(Relaxed) < last_kill + 20 {
                continue;
            }
            last_kill = answered.load(Relaxed);
            let (templates, forks): (Vec<_>, Vec<_>) =
                rig.processes().into_iter().partition(|it| it.is_template());
            let victims = if kills % 10 == 9 { templates } else { forks };
            if !victims.is_empty() {
                victims[random.random_range(0..victims.len())].kill();
                kills += 1;
            }
        }
    });
    let (crashed, templates) = (crashed.into_inner(), rig.templates().len());
    eprintln!("{kills} kills crashed {crashed} runs, and took {templates} templates");
    assert_eq!(answered.into_inner(), RUNS);
    assert!((1..=kills).contains(&crashed), "{crashed} of {kills}");
    assert!(templates > 1);
    drop(sandbox);
    assert_eq!(rig.processes().len(), 0);
}
