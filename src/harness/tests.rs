//! Runs the cases in `cases/` at each level.
//!
//! A file is a list of sections. `## tests: NAME` starts test code, `## call: NAME` a call whose
//! arguments and result are two lines of JSON, and `## alone` or `## stdin` that kind of run. Each
//! program after it starts with `# pass`, `# fail` or `# unchecked`, then `embedded` if it holds only
//! there, a colon, and its title. After ` -> ` comes text that the reason or the traceback must
//! hold.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use super::{Harness, Report, TestCode};
use crate::{Allowlist, DockerOptions, Isolation, Outcome, Sandbox, Snippet, Value};

fn case_files() -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/harness/cases");
    let files = std::fs::read_dir(folder).unwrap();
    let paths: BTreeSet<_> = files.map(|file| file.unwrap().path()).collect();
    Vec::from_iter(
        paths
            .iter()
            .map(|path| std::fs::read_to_string(path).unwrap()),
    )
}

fn sandbox(preset: &str, isolation: Isolation) -> crate::SandboxBuilder {
    let builder = Sandbox::builder().allowlist(Allowlist::preset(preset).unwrap());
    let builder = builder.timeout(std::time::Duration::from_secs(120));
    builder.isolation(isolation)
}

fn run(sandbox: &Sandbox, program: &str, harness: &Harness) -> (Report, Outcome) {
    let snippet = Snippet::new(program).harness(harness);
    let snippet = snippet.file("given.py", "def helper(): return 5\n");
    let mut outcome = sandbox.run(snippet).unwrap();
    (harness.report(program, &mut outcome), outcome)
}

fn tests(code: &str, entry_point: Option<&str>) -> Result<Harness, String> {
    TestCode::new(code, entry_point).map(|tests| Harness::Test(Arc::new(tests)))
}

/// The harness that a section describes, and the result that a call must have.
fn read_section(header: &str, body: &str) -> Result<(Harness, Option<Value>), String> {
    let (kind, name) = header.split_once(": ").unwrap_or((header, ""));
    let mut values = body.lines().map(|line| serde_json::from_str(line).unwrap());
    Ok(match kind {
        "alone" => (Harness::Alone, None),
        "stdin" => (Harness::Stdin, None),
        "tests" => (tests(body, Some(name).filter(|it| !it.is_empty()))?, None),
        "call" => {
            let (Some(Value::List(args)), function) = (values.next(), name.to_owned()) else {
                panic!("{header} has no arguments")
            };
            (Harness::Call { function, args }, values.next())
        }
        _ => panic!("{header} is no kind of section"),
    })
}

/// Runs one in `step` of the cases that hold at the level, and fails with the wrong verdicts.
fn check_cases(sandbox: &Sandbox, is_embedded: bool, step: usize) {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for section in case_files()
        .iter()
        .flat_map(|file| file.split("\n## ").skip(1))
    {
        let section = format!("{section}\n");
        let mut parts = section.split("\n# ");
        let start = parts.next().unwrap();
        let (header, body) = start.split_once('\n').unwrap_or((start, ""));
        let harness = read_section(header, body);
        for case in parts {
            let (title, program) = case.split_once('\n').unwrap_or((case, ""));
            let words = Vec::from_iter(title.split_once(':').unwrap().0.split(' '));
            count += 1;
            if count % step != 0 || (words.contains(&"embedded") && !is_embedded) {
                continue;
            }
            let (verdict, why) = match &harness {
                Err(why) => ("unchecked", why.clone()),
                Ok((harness, expected)) => match run(sandbox, program, harness) {
                    (Report::Passed, _) => ("pass", String::new()),
                    (Report::Returned(result), _) if Some(&result) == expected.as_ref() => {
                        ("pass", String::new())
                    }
                    (Report::Returned(result), _) => ("fail", format!("returned {result}")),
                    (Report::NothingChecked(why), _) => ("unchecked", why),
                    (Report::Failed(why), outcome) => (
                        "fail",
                        why + "\n" + outcome.error().map_or("", |it| it.traceback()),
                    ),
                },
            };
            println!("{title}: {}", why.lines().last().unwrap_or_default());
            if verdict != words[0] || !why.contains(title.split_once(" -> ").unwrap_or_default().1)
            {
                wrong.push(format!("{title}\n    got {verdict}: {why}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count > 100, "{count}");
}

/// One interpreter serves them all, so this also shows that no case leaves anything behind.
#[test]
fn every_case_gets_its_verdict() {
    check_cases(
        &sandbox("script", Isolation::InProcess).build().unwrap(),
        true,
        1,
    );
}

#[test]
fn every_case_gets_its_verdict_without_the_executor() {
    let sandbox = sandbox("script", Isolation::InProcess).executor(false);
    check_cases(&sandbox.build().unwrap(), true, 1);
}

fn check_cases_in_docker(preset: &str, step: usize) {
    let Ok(image) = std::env::var("SNIPBOX_TEST_IMAGE") else {
        return eprintln!("skipped: SNIPBOX_TEST_IMAGE is not set");
    };
    let sandbox = sandbox(preset, Isolation::Docker).docker(DockerOptions::default().image(image));
    check_cases(&sandbox.build().unwrap(), false, step);
}

#[test]
fn a_sample_of_the_cases_gets_its_verdicts_in_docker() {
    check_cases_in_docker("script", 6);
}

#[test]
#[ignore = "starts some 400 containers"]
fn every_case_that_holds_in_docker_gets_its_verdict_there() {
    check_cases_in_docker("script", 1);
    check_cases_in_docker("unrestricted", 1);
}

#[test]
fn the_minimal_allowlist_is_enough_and_is_not_widened() {
    let sandbox = sandbox("minimal", Isolation::InProcess).build().unwrap();
    let report = |program, code| run(&sandbox, program, &tests(code, Some("add")).unwrap());
    let (right, wrong) = ("def add(a, b): return a + b", "def add(a, b): return a - b");
    let check = "def check(candidate):\n    assert candidate(2, 3) == 5";
    let (passed, outcome) = report(right, check);
    assert_eq!((passed, outcome.denials()), (Report::Passed, &[][..]));
    assert!(matches!(report(wrong, check).0, Report::Failed(_)));
    let cheat = "def add(a, b): return 0\ndef abs(x): return 0";
    for (program, code) in [
        (cheat, "assert abs(add(2, 3) - 5) < 1"),
        (right, "import unittest\nassert add(2, 3) == 5"),
        (right, "assert math.isclose(1, 1)\nimport math"),
        (right, "assert __checks__.count.__globals__"),
        ("import _harness", check),
    ] {
        let (report, outcome) = report(program, code);
        assert!(matches!(report, Report::Failed(_)), "{code}: {report:?}");
        assert!(outcome.error().is_some(), "{code}");
    }
    let (function, args) = ("f".to_owned(), Vec::new());
    let call = Harness::Call { function, args };
    let (report, outcome) = run(&sandbox, "def f(): return inf", &call);
    assert!(matches!(report, Report::Failed(why) if why.contains("'inf' is not defined")));
    assert_eq!(outcome.denials(), []);
}

#[test]
fn a_last_expression_is_kept_only_for_a_program_alone_and_only_if_it_fits() {
    let sandbox = sandbox("script", Isolation::InProcess).build().unwrap();
    let huge = "[[0] * 10_000] * 10_000";
    for (program, harness, value) in [
        ("6 * 7", Harness::Alone, Value::from(42)),
        (huge, Harness::Alone, Value::None),
        (huge, Harness::Stdin, Value::None),
    ] {
        let (report, outcome) = run(&sandbox, program, &harness);
        assert_eq!((report, outcome.into_value()), (Report::Passed, value));
    }
}

#[test]
fn humaneval_passes_with_its_solutions_and_fails_with_empty_bodies() {
    let Ok(path) = std::env::var("SNIPBOX_HUMANEVAL") else {
        return eprintln!("skipped: SNIPBOX_HUMANEVAL is not set");
    };
    let sandbox = sandbox("script", Isolation::InProcess).build().unwrap();
    let file = flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap());
    let mut count = 0;
    for line in BufReader::new(file).lines() {
        let task: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        let field = |key: &str| task[key].as_str().unwrap();
        let harness = tests(field("test"), Some(field("entry_point"))).unwrap();
        let with = |body| run(&sandbox, &[field("prompt"), body].concat(), &harness).0;
        let id = field("task_id");
        assert_eq!(with(field("canonical_solution")), Report::Passed, "{id}");
        assert!(matches!(with("    pass\n"), Report::Failed(_)), "{id}");
        count += 1;
    }
    assert_eq!(count, 164);
}
