//! A task's JSON, and its digest.

use std::collections::HashSet;

use snipbox::batch::{Task, TaskError, TaskErrorKind, Test};
use snipbox::{Limits, Value};

fn read(json: &str) -> Result<Task, TaskError> {
    Task::from_json(json, &Limits::default())
}

#[test]
fn a_refusal_names_the_cause() {
    for (json, cause) in [
        ("[]", "a task is a JSON object"),
        (
            r#"{"code": NaN, }"#,
            "invalid JSON: trailing comma, at column 15",
        ),
        (r#"{"code": "", "inputs": {"n": Nan}}"#, "invalid JSON"),
        (r#"{"code": ""} 1"#, "invalid JSON"),
        (r#"{"code": NaN}"#, "`code` must be a str, not float"),
        (r#"{"code": "", "code": ""}"#, "the key `code` twice"),
        (r#"{"code": "", "test": []}"#, "did you mean `tests`?"),
        (r#"{"code": "", "expect_stdout": NaN}"#, "must be a str"),
        (r#"{"code": "", "tests": "assert 1"}"#, "must be a list"),
        (r#"{"code": "", "tests": "[1"}"#, "`tests`: invalid JSON"),
        (r#"{"code": "", "tests": [1]}"#, "tests[0]: a test must be"),
        (r#"{"code": "", "files": {"a": 1}}"#, "`files['a']` must be"),
        (
            r#"{"code": "", "limits": {"timeout": -1}}"#,
            "`limits`: timeout",
        ),
        (
            r#"{"code": "", "limits": {"max_memory": 64}}"#,
            "max_memory must be",
        ),
        (
            r#"{"code": "", "tests": [{"code": "assert f()", "args": []}]}"#,
            "tests[0]: a test with `code` cannot have `args`",
        ),
    ] {
        let message = read(json).unwrap_err().to_string();
        assert!(message.contains(cause), "{json}: {message}");
    }
}

#[test]
fn what_is_too_large_is_refused_in_few_words() {
    let zeros = "0,".repeat(1 << 20);
    let json = format!(r#"{{"code": "", "tests": [{{"call": "f", "expect": [{zeros}0]}}]}}"#);
    let mut limits = Limits::default();
    limits.max_memory = 1 << 20;
    let error = Task::from_json(&json, &limits).unwrap_err();
    assert_eq!(error.kind(), TaskErrorKind::TooLarge);
    let error = read(&format!(r#"{{"code": "", "{zeros}": 1}}"#)).unwrap_err();
    assert!(error.to_string().len() < 500, "{error}");
}

#[test]
fn an_id_is_found_whatever_else_is_wrong() {
    let many = String::from_iter((0..99).map(|n| format!(r#""{n}": 0, "#)));
    for (json, id) in [
        (r#"{"id": 1.50, "code": NaN}"#, Some("1.50")),
        (r#"{"id": NaN, "code": Infinity}"#, Some(r#""nan""#)),
        (r#"{"id": "NaN", "x": -Infinity}"#, Some(r#""NaN""#)),
        (r#"{"id": [NaN, -Infinity]}"#, Some(r#"["nan","-inf"]"#)),
        (&format!(r#"{{{many}"id": 7}}"#), Some("7")),
        (r#"{"code": ""}"#, None),
        (r#"{"id": 1"#, None),
    ] {
        assert_eq!(Task::id_in_json(json).as_deref().map(|it| it.get()), id);
    }
}

const WHOLE: &str = r#"{"id": 1, "code": "c", "inputs": {"a": 1, "b": [NaN]}, "files": {"f": "x"},
    "entry_point": "e", "tolerance": 0.5, "limits": {"timeout": "2s"},
    "tests": [{"stdin": "i", "expect_stdout": "o"}, {"call": "g", "args": [2], "expect": 3},
              {"code": "t", "inputs": {"c": 4}, "files": {"h": "y"}}]}"#;

/// Results files hold digests, so this one must never change.
#[test]
fn a_digest_is_the_same_in_every_release() {
    assert_eq!(
        read(WHOLE).unwrap().digest(),
        "d3b8fedd3245b68399b40997347c59cf"
    );
}

#[test]
fn a_digest_follows_the_content_and_not_its_spelling() {
    let digest = |from: &str, to: &str| {
        assert!(WHOLE.contains(from));
        read(&WHOLE.replacen(from, to, 1)).unwrap().digest()
    };
    let whole = read(WHOLE).unwrap().digest();
    for (from, to) in [
        (r#""id": 1"#, r#""checker": null"#),
        (r#""a": 1, "b": [NaN]"#, r#""b":[NaN],"a":1"#),
        (r#""2s""#, "2"),
        (r#"{"f": "x"}"#, r#""{\"f\": \"x\"}""#),
    ] {
        assert_eq!(digest(from, to), whole, "{to}");
    }
    let texts = ["c", "a", "f", "x", "e", "i", "o", "g", "t", "h", "y"];
    let texts = texts.map(|text| digest(&format!("\"{text}\""), "\"z\""));
    let others = [
        (r#""a": 1"#, r#""a": 1.0"#),
        ("0.5", "0.25"),
        ("2s", "3s"),
        ("timeout", "cpu_time"),
        ("[2]", r#"["2"]"#),
        (": 3", ": [3]"),
        (": 4", ": 5"),
        (r#""tolerance": 0.5"#, r#""checker": "k""#),
        (
            r#""i", "expect_stdout": "o""#,
            r#""io", "expect_stdout": """#,
        ),
    ];
    let all = others.map(|(from, to)| digest(from, to)).into_iter();
    let distinct: HashSet<_> = all.chain(texts.clone()).chain([whole]).collect();
    assert_eq!(distinct.len(), others.len() + texts.len() + 1);

    let built = Task::new("c").test(Test::call("g", [2], Value::None));
    let json = r#"{"code": "c", "tests": [{"call": "g", "args": [2], "expect": null}]}"#;
    assert_eq!(built.digest(), read(json).unwrap().digest());
    let silent = Task::new("c").expect_stdout("");
    assert_ne!(silent.digest(), Task::new("c").digest());
}
