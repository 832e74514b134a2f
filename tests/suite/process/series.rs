//! The worker of one program's tests.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use snipbox::batch::{Task, Test};
use snipbox::{Allowlist, Sandbox, Snippet};

use super::rig::{Rig, eventually};

/// With no spares, every fork is one that has run a snippet. There is one worker at most in use.
fn sandbox(rig: &Rig) -> Sandbox {
    let options = rig.options().warm(false).max_workers(NonZeroUsize::MIN);
    let script = Allowlist::preset("script").unwrap();
    let builder = rig.builder().allowlist(script).max_output(99);
    builder.process(options).build().unwrap()
}

fn echoing(code: impl Into<Snippet<'static>>, lines: &[&str]) -> Task {
    Task::new(code).tests(lines.iter().map(|line| Test::stdin(*line, *line)))
}

#[test]
fn a_programs_tests_share_a_worker_until_a_limit_and_programs_never_do() {
    let rig = Arc::new(Rig::new());
    let (sandbox, workers) = (sandbox(&rig), Arc::new(Mutex::new(Vec::new())));
    let task = |lines: &[&str]| {
        let (rig, workers) = (rig.clone(), workers.clone());
        let code = "note()\nline = input()\nprint(line * 999 if line == 'flood' else line)";
        let snippet = Snippet::new(code).function("note", [], move || {
            eventually("the others are reaped", || rig.forks().len() == 1);
            workers.lock().unwrap().push(rig.forks()[0].id);
            Ok(())
        });
        echoing(snippet, lines)
    };
    let tasks = [
        task(&["a", "b", "c"]),
        task(&["a", "flood", "b"]),
        // It leaves a worker that expects more tests.
        Task::new("print(1)")
            .tests([Test::stdin("", "2"), Test::stdin("", "2")])
            .fail_fast(),
        task(&["a"]),
        task(&["a", "b"]),
    ];
    let results = sandbox.run_many(tasks, NonZeroUsize::MIN);
    let passed = Vec::from_iter(results.map(|it| it.unwrap().passed));
    assert_eq!(passed, [true, false, false, true, true]);
    let workers = workers.lock().unwrap();
    let shares = workers.chunk_by(PartialEq::eq).map(<[_]>::len);
    assert_eq!(Vec::from_iter(shares), [3, 2, 1, 1, 2]);
    eventually("no worker is left", || rig.forks().is_empty());
}

#[test]
fn a_checker_has_a_worker_of_its_own_even_in_a_pool_of_one() {
    let rig = Arc::new(Rig::new());
    let (seen, options) = (rig.clone(), rig.options().warm(false));
    let sandbox = (rig.builder())
        .process(options.max_workers(NonZeroUsize::MIN))
        .function("forks", [], move || Ok(seen.forks().len()));
    let tests = ["first", "last"].map(|name| Test::stdin("", name));
    let task = Task::new("pass").tests(tests);
    let task = task.checker("expected == 'last' or forks() > 1");
    let graded = task.grade(&sandbox.build().unwrap()).unwrap();
    assert!(graded.passed, "{graded:#?}");
}
