//! Tasks, their verdicts and their results.

mod reading;
mod results;

use snipbox::batch::{Task, default_jobs};
use snipbox::{Allowlist, Sandbox, SandboxBuilder, Value};

use crate::support::PATIENCE;

fn script() -> SandboxBuilder {
    let script = Allowlist::preset("script").unwrap();
    Sandbox::builder().allowlist(script).timeout(PATIENCE)
}

/// Grades the cases that every entry point shares, of those whose id `is_chosen`.
fn assert_verdicts(sandbox: SandboxBuilder, is_chosen: impl Fn(&str) -> bool) {
    let sandbox = sandbox.build().unwrap();
    let (mut cases, mut tasks) = (Vec::new(), Vec::new());
    for line in include_str!("../../grading/verdicts.jsonl").lines() {
        let Ok(Value::Dict(mut keys)) = Value::from_python_json(line) else {
            panic!("{line}");
        };
        let mut take = |name: &str| {
            let mut found = keys.extract_if(.., |(key, _)| key.as_str() == Some(name));
            found.next().unwrap_or_default().1
        };
        let (id, want, score) = (take("id"), take("want"), take("score"));
        if !is_chosen(id.as_str().unwrap()) {
            continue;
        }
        match Task::from_value(Value::Dict(keys), &sandbox.limits()) {
            Ok(task) => {
                tasks.push(task);
                cases.push((id, want, score));
            }
            Err(error) => assert_eq!(want, "refuse".into(), "{id}: {error}"),
        }
    }
    assert!(!tasks.is_empty());
    let results = sandbox.run_many(tasks, default_jobs()).zip(cases);
    let wrong = results.filter_map(|(result, (id, want, score))| {
        let (got, why) = match &result {
            Ok(it) if !score.is_none() && score != it.score.into() => ("another score", None),
            Ok(it) => (if it.passed { "pass" } else { "fail" }, it.reason.clone()),
            Err(error) if error.is_task_fault() => ("refuse", Some(error.to_string())),
            Err(error) => panic!("{id}: {error}"),
        };
        (want != got.into()).then(|| format!("{id}: {got}, {why:?}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn each_shared_case_gets_its_verdict_in_process() {
    assert_verdicts(script(), |_| true);
}

#[test]
#[cfg(target_os = "linux")]
fn each_shared_case_gets_its_verdict_in_a_process() {
    let options = snipbox::ProcessOptions::new().worker(crate::support::BINARY);
    assert_verdicts(script().process(options), |_| true);
}

#[test]
fn what_docker_could_change_gets_its_verdict_there() {
    let chosen = [
        "tests of all three kinds",
        "a checker",
        "a checker is out of the program's reach",
        "debugging on stdout under a call",
        "debugging on stderr, alone",
        "NaN and Infinity",
    ];
    if let Some(options) = crate::docker::options() {
        assert_verdicts(script().docker(options), |id| chosen.contains(&id));
    }
}
