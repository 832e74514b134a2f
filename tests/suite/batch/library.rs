//! `Sandbox::run_many`.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use snipbox::batch::Task;
use snipbox::{Allowlist, CancelHandle, Error, Sandbox, Snippet, Status};

use crate::support::{PATIENCE, eventually};

const TWO: NonZeroUsize = NonZeroUsize::new(2).unwrap();

fn sandbox() -> Sandbox {
    let builder = Sandbox::builder().timeout(Duration::from_hours(1));
    builder.build().unwrap()
}

#[test]
fn a_task_passes_if_it_ends_well_and_prints_what_is_expected() {
    let table = [
        ("print(42)", Some("42\n"), true),
        ("print(42)", Some("42"), true),
        ("print('a  \\nb\\n\\n')", Some("a\r\nb\r\n"), true),
        ("print(42)", None, true),
        ("", Some("\n"), true),
        ("print(42)", Some(""), false),
        ("print(' 42')", Some("42"), false),
        ("print('a\\n\\nb')", Some("a\nb"), false),
        ("print('42\\n43')", Some("42"), false),
        ("print(42); 1 / 0", Some("42"), false),
    ];
    let tasks = table.map(|(code, expected, _)| match expected {
        Some(text) => Task::new(code).expect_stdout(text),
        None => Task::new(code),
    });
    let passed = sandbox().run_many(tasks, TWO).map(|it| it.unwrap().passed);
    assert_eq!(Vec::from_iter(passed), table.map(|(_, _, passes)| passes));
}

#[test]
fn a_slow_task_idles_no_job_and_keeps_its_place() {
    const QUICK: usize = 200;
    let done = Arc::new(AtomicUsize::new(0));
    let (counted, seen) = (Arc::clone(&done), Arc::clone(&done));
    let sandbox = Sandbox::builder()
        .timeout(PATIENCE * 2)
        .function("count", [], move || {
            Ok(counted.fetch_add(1, Ordering::SeqCst))
        })
        .function("others_end", [], move || {
            Ok(eventually(|| seen.load(Ordering::SeqCst) == QUICK))
        });
    let quick = (0..QUICK).map(|number| format!("count(); {number}"));
    let tasks = ["others_end()".to_owned()].into_iter().chain(quick);
    let results = sandbox.build().unwrap().run_many(tasks, TWO);
    let mut values = results.map(|it| it.unwrap().outcome.value().to_string());
    assert_eq!(values.next().unwrap(), "True");
    assert!(values.eq((0..QUICK).map(|number| number.to_string())));
}

#[test]
fn tasks_are_taken_only_as_they_are_needed() {
    let taken = Cell::new(0);
    let endless = std::iter::repeat("1").inspect(|_| taken.update(|count| count + 1));
    let mut results = sandbox().run_many(endless, NonZeroUsize::MIN);
    assert_eq!(taken.get(), 0);
    assert!(results.by_ref().take(50).all(|it| it.unwrap().passed));
    assert!((50..70).contains(&taken.get()), "{taken:?}");
}

#[test]
fn what_waits_behind_a_slow_task_is_bounded() {
    let taken = Cell::new(0);
    let large = std::iter::repeat("'x' * 8_000_000").inspect(|_| taken.update(|count| count + 1));
    let mut results = sandbox().run_many(["while True: pass"].into_iter().chain(large), TWO);
    let mut is_still_waiting = |time| results.next_within(time).is_pending();
    assert!(eventually(
        || is_still_waiting(Duration::from_millis(10)) && taken.get() > 12
    ));
    assert!(is_still_waiting(Duration::from_secs(1)));
    // Nine results fill the room, and eight tasks wait for a job.
    assert!(taken.get() <= 18, "{taken:?}");
}

#[test]
fn an_error_or_a_cancellation_costs_one_task() {
    let cancelled = CancelHandle::new();
    cancelled.cancel();
    let tasks = [
        Snippet::new("1").input("not a name", 1),
        Snippet::new("while True: pass").cancel_handle(cancelled),
        Snippet::new("2"),
    ];
    let mut results = sandbox().run_many(tasks, TWO);
    assert!(matches!(results.next(), Some(Err(Error::Name { .. }))));
    let statuses = results.map(|it| it.unwrap().outcome.status());
    assert!(statuses.eq([Status::Cancelled, Status::Ok]));
}

#[test]
fn dropping_the_results_stops_the_tasks_and_no_handle_of_the_caller_s() {
    let handle = CancelHandle::new();
    let runaway = || Snippet::new("while True: pass").cancel_handle(handle.clone());
    let mut results = sandbox().run_many(std::iter::repeat_with(runaway), TWO);
    let next = results.next_within(Duration::from_millis(300));
    assert!(matches!(next, Poll::Pending));
    drop(results);
    assert!(!handle.is_cancelled());
}

#[test]
fn tasks_share_no_files_in_docker() {
    let Some(options) = crate::docker::options() else {
        return;
    };
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::preset("script").unwrap())
        .docker(options)
        .timeout(PATIENCE);
    let task = |name: &str| {
        let code = "import os\nprint(*os.listdir())\nopen('left', 'w').close()";
        Task::new(Snippet::new(code).file(name, "")).expect_stdout(name)
    };
    let results = sandbox
        .build()
        .unwrap()
        .run_many(["a", "b", "c"].map(task), TWO);
    for graded in results.map(Result::unwrap) {
        assert!(graded.passed, "{graded:#?}");
    }
}

#[test]
fn no_task_begins_while_large_results_wait_for_their_reader() {
    let begun = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&begun);
    let count = move || Ok(counted.fetch_add(1, Ordering::SeqCst));
    let sandbox = Sandbox::builder()
        .timeout(PATIENCE)
        .function("count", [], count);
    let tasks = ["1", "count(); 'x' * (65 << 20)", "count()", "count()"];
    let mut results = sandbox.build().unwrap().run_many(tasks, NonZeroUsize::MIN);
    assert!(results.next().unwrap().unwrap().passed);
    assert!(eventually(|| begun.load(Ordering::SeqCst) > 0));
    // Waiting too briefly could only let a fault pass.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(begun.load(Ordering::SeqCst), 1);
    assert_eq!(results.filter(|it| it.as_ref().unwrap().passed).count(), 3);
}
