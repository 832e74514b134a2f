//! What a result holds, and how much a program may print.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use snipbox::batch::{Graded, Task, Test};
use snipbox::{Allowlist, CancelHandle, Error, Limit, Sandbox, Snippet, Status, Value};

use super::script;

fn grade(task: Task) -> Graded {
    task.grade(&script().build().unwrap()).unwrap()
}

#[test]
fn it_has_the_first_failure_and_the_usage_of_all_tests() {
    let code = "n = int(input())\nheld = bytearray(n << 20)\nprint(n)";
    let pairs = [("1", "1"), ("2", "5"), ("40", "40"), ("x", "x")];
    let graded = grade(Task::new(code).tests(pairs.map(|(it, out)| Test::stdin(it, out))));
    assert_eq!((graded.score, graded.outcome.stdout()), (0.5, "2\n"));
    let reasons = Vec::from_iter(graded.tests.iter().map(|it| it.reason.as_deref()));
    let first = Some(r#"line 1 of the output is "2", and should be "5""#);
    let last = Some("ValueError: invalid literal for int() with base 10: 'x'");
    assert_eq!(reasons, [None, first, None, last]);
    assert_eq!(graded.reason.as_deref(), first);
    assert!(graded.tests[1].peak_memory < 20 << 20);
    assert!(graded.outcome.peak_memory() >= 40 << 20);
    let sum: f64 = graded.tests.iter().map(|it| it.cpu_ms).sum();
    let total = graded.outcome.cpu_time().as_secs_f64() * 1000.0;
    assert!(sum > 0.0 && (total - sum).abs() < 0.1, "{total}, {sum}");
}

#[test]
fn a_reason_points_at_the_difference_and_stays_short() {
    let long = "1 ".repeat(9999);
    let tests = [
        Test::stdin("", format!("{long}2")),
        Test::call("f", [0], Value::from_json(r#"{"a": [0, 2]}"#).unwrap()),
        Test::call("f", [1], 1),
        Test::call("f", [2], 1),
        Test::code("assert f(0)\nassert not f(0)"),
    ];
    let code = "print('1 ' * 9999 + '3')\n\
                def f(n): return [{'a': [0, 1]}, f][n] if n < 2 else {}['x' * 9999]";
    let graded = grade(Task::new(code).tests(tests));
    let reasons = Vec::from_iter(graded.tests.into_iter().flat_map(|it| it.reason));
    assert!(reasons.iter().all(|it| it.len() < 500), "{reasons:?}");
    assert!(
        reasons[0].contains(r#"1 3", and should be ..."#),
        "{reasons:?}"
    );
    assert_eq!(reasons[1], "the result['a'][1] is 1, and should be 2");
    assert!(reasons[2].contains("a function object, which is not data"));
    assert!(reasons[3].starts_with("KeyError: 'xxx"));
    assert_eq!(reasons[4], "AssertionError from assert not f(0)");
}

#[test]
fn the_output_limit_leaves_room_for_the_answer_and_no_more() {
    let sandbox = script().max_output(100).build().unwrap();
    let run = |code: &str, expected: String, tolerance: Option<f64>| {
        let task = Task::new(code).expect_stdout(expected);
        let task = tolerance.into_iter().fold(task, Task::tolerance);
        let graded = task.grade(&sandbox).unwrap();
        (graded.passed, graded.outcome.limit())
    };
    let (ones, stopped) = ("1\n".repeat(500), (false, Some(Limit::MaxOutput)));
    let spaced = "for _ in range(500): print(1, '')";
    assert_eq!(run(spaced, ones.clone(), None), (true, None));
    assert_eq!(run("while 1: print(1)", ones.clone(), None), stopped);
    let digits = "for _ in range(500): print(1 + 1e-15)";
    assert_eq!(run(digits, ones, Some(1e-6)), (true, None));
    assert_eq!(run("print('x' * 100)", "1".into(), None), stopped);
}

#[test]
fn stderr_is_cut_apart_from_stdout() {
    let sandbox = script().max_output(100).build().unwrap();
    let code = "import sys\nsys.stderr.write('e' * 99 + 'é' * 99)\nprint('o' * 90)";
    let graded = Task::new(code).grade(&sandbox).unwrap();
    assert!(graded.passed, "{graded:#?}");
    let outcome = graded.outcome;
    assert_eq!((outcome.stdout().len(), outcome.stderr().len()), (91, 99));
    assert_eq!(sandbox.run(code).unwrap().limit(), Some(Limit::MaxOutput));
}

#[test]
fn a_task_gets_the_lower_of_each_limit() {
    let sandbox = script().max_output(100).build().unwrap();
    let mut limits = sandbox.limits();
    (limits.max_output, limits.cpu_time) = (1 << 20, Some(Duration::from_millis(50)));
    let met = |code| {
        let graded = Task::new(code).limits(limits).grade(&sandbox).unwrap();
        graded.outcome.limit()
    };
    assert_eq!(met("while True: pass"), Some(Limit::CpuTime));
    let json = r#"{"code": "print('x' * 999)", "limits": {"max_output": "1MiB"}}"#;
    let graded = Task::from_json(json, &limits).unwrap().grade(&sandbox);
    assert_eq!(graded.unwrap().outcome.limit(), Some(Limit::MaxOutput));
}

#[test]
fn what_any_test_lacked_is_named_once_even_if_caught() {
    let code = "try:\n  exec('import ' + input())\nexcept ImportError:\n  print('slow way')";
    let modules = ["numpy", "math", "socket", "numpy"];
    let graded = grade(Task::new(code).tests(modules.map(|name| Test::stdin(name, ""))));
    let names = Vec::from_iter(graded.lacked.iter().map(|it| it.name()));
    assert_eq!((names, graded.score), (vec!["numpy", "socket"], 0.25));
    assert!(graded.lacked[0].hint().contains("Docker"), "{graded:#?}");
}

#[test]
fn so_is_a_module_that_dockers_image_lacks() {
    let Some(options) = crate::docker::options() else {
        return;
    };
    let everything = Allowlist::preset("unrestricted").unwrap();
    let sandbox = script().allowlist(everything).docker(options).build();
    let graded = Task::new("import absent").grade(&sandbox.unwrap()).unwrap();
    assert_eq!(graded.lacked[0].name(), "absent");
}

#[test]
fn a_cancel_ends_the_task_and_shows_after_a_failure() {
    let (cancel, printed) = (CancelHandle::new(), Arc::new(Mutex::new(String::new())));
    let (handle, sink) = (cancel.clone(), printed.clone());
    let code = "print(line := input())\nwhile line == 'b': cancel()";
    let snippet = Snippet::new(code)
        .function("cancel", [], move || {
            handle.cancel();
            Ok(())
        })
        .on_output(move |_, text| sink.lock().unwrap().push_str(text));
    let task = Task::new(snippet).tests(["a", "b", "c"].map(|it| Test::stdin(it, "")));
    let graded = grade(task.cancel_handle(cancel));
    assert_eq!(graded.outcome.status(), Status::Cancelled);
    let statuses = Vec::from_iter(graded.tests.iter().map(|it| it.status));
    assert_eq!(statuses, [Some(Status::Ok), Some(Status::Cancelled), None]);
    assert_eq!(*printed.lock().unwrap(), "a\nb\n");
}

#[test]
fn a_later_test_has_the_same_traceback_and_fresh_defaults() {
    let code = "def f(seen=[]):\n  seen.append(1)\n  return 1 / (len(seen) - int(input()))\nf()";
    let alone = grade(Task::new(code).test(Test::stdin("1", "")));
    let later = grade(Task::new(code).tests(["0", "2", "1"].map(|it| Test::stdin(it, ""))));
    assert_eq!(later.score, 2.0 / 3.0);
    assert_eq!(later.outcome.error(), Some(alone.outcome.error().unwrap()));
}

#[test]
fn a_built_task_is_checked_as_one_that_is_read() {
    let sandbox = Sandbox::new().unwrap();
    for task in [
        Task::new("1").tests([]),
        Task::new("1").expect_stdout("").test(Test::stdin("", "")),
        Task::new("1").expect_stdout("").tolerance(f64::NAN),
        Task::new(Snippet::new("1").stdin_reader(std::io::empty())).checker("True"),
    ] {
        assert!(matches!(task.grade(&sandbox), Err(Error::Task(_))));
    }
}
