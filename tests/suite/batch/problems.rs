//! `--problems`. Each problem here is our own, in the form that its benchmark is published in.

use std::fs::{self, File};
use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use super::{column, gzipped, json_lines, parse, verdict};
use crate::support::{Ran, assert_contains, command};

struct Bench(tempfile::TempDir);

impl Bench {
    fn new(problems: impl AsRef<[u8]>, samples: impl IntoIterator<Item = Value>) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.write("problems", problems);
        bench.write("samples", json_lines(samples));
        bench
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn results(&self) -> String {
        fs::read_to_string(self.0.path().join("results")).unwrap_or_default()
    }

    fn run(&self, flags: &[&str]) -> Ran {
        let mut batch = command(["batch", "samples", "--problems=problems", "--timeout=5m"]);
        batch.args(["--output=results", "--json"]).args(flags);
        batch.current_dir(&self.0).output().unwrap().into()
    }
}

/// Each sample has its verdict as `want`, a key that the command passes over.
#[track_caller]
fn assert_verdicts(problems: impl AsRef<[u8]>, samples: Value) -> String {
    let samples = samples.as_array().unwrap();
    let bench = Bench::new(problems, samples.clone());
    let ran = bench.run(&[]);
    let results = bench.results();
    assert_eq!(results.lines().count(), samples.len(), "{ran:?}");
    for (sample, result) in samples.iter().zip(results.lines()) {
        assert_eq!(verdict(result), sample["want"], "{sample}\n{result}");
    }
    results
}

fn doubling(id: &str) -> Value {
    json!({
        "task_id": id, "entry_point": "double",
        "prompt": "import math\n\ndef twice(n):\n    return 2 * n\n\ndef double(n):\n    \"\"\"Twice n.\"\"\"\n",
        "test": "def check(candidate):\n    assert candidate(3) == twice(3)\n",
    })
}

fn sample(id: &str, is_right: bool) -> Value {
    json!({"task_id": id, "completion": format!("    return n * {}", 1 + u8::from(is_right))})
}

#[test]
fn humaneval_scores_164_with_its_solutions_and_0_with_empty_bodies() {
    let Some(path) = crate::support::humaneval() else {
        return;
    };
    let mut text = String::new();
    GzDecoder::new(File::open(&path).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    let problems = parse(&text);
    for (is_empty, passed, share) in [(false, 164, 1.0), (true, 0, 0.0)] {
        let sample = |problem: &Value| {
            let body = if is_empty {
                &json!("")
            } else {
                &problem["canonical_solution"]
            };
            json!({"task_id": problem["task_id"], "completion": body})
        };
        let ran = Bench::new(fs::read(&path).unwrap(), problems.iter().map(sample)).run(&[]);
        let summary = ran.json();
        let counts = ["tasks", "passed", "failure"].map(|key| &summary[key]);
        assert_eq!(counts, [164, passed, 0], "{ran:?}");
        assert_eq!(summary["pass_at"], json!({"1": share}));
    }
}

#[test]
fn a_completion_continues_the_prompt_and_a_solution_stands_alone() {
    let whole = "def double(n):\n    return math.floor(2 * n)";
    assert_verdicts(
        gzipped(&json_lines([doubling("A")])),
        json!([
            {"task_id": "A", "want": "pass", "completion": "    return math.floor(2 * n)"},
            {"task_id": "A", "want": "pass", "completion": whole},
            {"task_id": "A", "want": "pass", "completion": format!("So:\n```python\n{whole}\n```")},
            {"task_id": "A", "want": "pass", "completion": "    return 2 * n\n```\nThat doubles it."},
            {"task_id": "A", "want": "pass", "completion": "```python\n    return 2 * n\n```"},
            {"task_id": "A", "want": "fail", "completion": ""},
            {"task_id": "A", "want": "fail", "completion": "    return 0\ndef twice(n): return 0"},
            {"task_id": "A", "want": "pass", "solution": "double = lambda n: n + n", "completion": ""},
            {"task_id": "A", "want": "fail", "solution": whole},
            {"task_id": "A", "want": "fail", "solution": "    return 2 * n"},
            {"task_id": "A", "want": "refuse", "completion": null},
        ]),
    );
}

#[test]
fn mbpp_in_both_of_its_forms() {
    let node = "class Node:\r\n\tdef __init__(self, n): self.n = n\r\ndef get(node): return node.n";
    let full = json_lines([
        json!({"task_id": 1, "text": "Get.", "code": node, "test_setup_code": "root = Node(3)\r\n",
            "test_list": ["assert get(root) == 3", "assert get(Node(4)) == 4"], "challenge_test_list": ["assert 0"]}),
        json!({"task_id": 2, "text": "Sum.", "code": "def sum(a, b): return a + b", "test_setup_code": "",
            "test_list": ["assert abs(sum(1, 2)) == 3"], "challenge_test_list": []}),
        json!({"task_id": 3, "text": "Check.", "code": "def check(n): return n > 0", "test_setup_code": "",
            "test_list": ["assert check(1) == True"], "challenge_test_list": []}),
    ]);
    let results = assert_verdicts(
        full,
        json!([
            {"task_id": 1, "want": "fail", "completion": node.replace("node.n", "3")},
            {"task_id": 1, "want": "pass", "completion": node},
            {"task_id": "2", "want": "pass", "solution": "def sum(a, b): return b + a"},
            {"task_id": "Mbpp/2", "want": "fail", "solution": "def sum(a, b): return 0\ndef abs(n): return 3"},
            {"task_id": 3.0, "want": "pass", "completion": "def check(n): return True"},
            {"task_id": "HumanEval/3", "want": "refuse", "completion": "def check(n): return True"},
        ]),
    );
    assert_eq!(parse(&results)[0]["score"], 0.5);
    let sanitized = json!([{"task_id": 7, "prompt": "Write a function:", "code": "def half(n): return n / 2",
        "test_imports": ["import math"], "test_list": ["assert math.isclose(half(1), 0.5)"]}]);
    for problems in [format!("{sanitized}"), format!("{sanitized:#}")] {
        let samples = json!([
            {"task_id": 7, "want": "pass", "completion": "half = lambda n: n * 0.5"},
            {"task_id": 7, "want": "fail", "completion": ""},
        ]);
        assert_verdicts(problems, samples);
    }
}

#[test]
fn bigcodebench_and_classeval_give_their_imports() {
    let case = |check| {
        format!(
            "import unittest\nclass TestCases(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual({check})\n"
        )
    };
    let big = json!({"task_id": "BigCodeBench/0", "entry_point": "task_func", "libs": "['math']",
        "complete_prompt": "import math\nimport string\ndef task_func(n):\n    \"\"\"Root.\"\"\"\n",
        "instruct_prompt": "Root.", "code_prompt": "import math\nimport string\ndef task_func(n):\n",
        "test": case("task_func(100), len(string.digits)")});
    assert_verdicts(
        json_lines([big]),
        json!([
            {"task_id": "BigCodeBench/0", "want": "pass", "completion": "    return math.isqrt(n)"},
            {"task_id": "BigCodeBench/0", "want": "pass", "solution": "def task_func(n): return math.isqrt(n)"},
            {"task_id": "BigCodeBench/0", "want": "fail", "solution": ""},
        ]),
    );
    let method = "    def root(self, n):\n        return math.isqrt(n)";
    let class = json!([{"task_id": "ClassEval_0", "class_name": "Roots", "import_statement": ["import math"],
        "skeleton": "import math\nclass Roots:\n    def root(self, n):\n        \"\"\"Root.\"\"\"",
        "test": case("Roots().root(9), math.floor(3.5)"), "test_classes": ["TestCases"], "methods_info": []}]);
    assert_verdicts(
        format!("{class:#}"),
        json!([
            {"task_id": "ClassEval_0", "want": "pass", "solution": format!("class Roots:\n{method}")},
            {"task_id": "ClassEval_0", "want": "pass", "completion": format!("class Roots:\n{method}")},
            {"task_id": "ClassEval_0", "want": "pass", "completion": method},
            {"task_id": "ClassEval_0", "want": "fail", "completion": ""},
        ]),
    );
}

#[test]
fn apps_with_its_many_forms_of_tests() {
    let big = format!("1{}", "0".repeat(5000));
    let huge = format!(r#"{{"fn_name": "f", "inputs": [[{big}]], "outputs": [[{big}]]}}"#);
    let tables = [
        (
            r#"{"inputs": ["1 2\n", ["3", "4"]], "outputs": ["3\n", ["7"]]}"#,
            "",
        ),
        (
            r#"{"fn_name": "f", "inputs": [[1], [2]], "outputs": [[2], [4]]}"#,
            "def f(n):\n\t",
        ),
        (
            r#"{"fn_name": "f", "inputs": [[1], [2]], "outputs": [[1], [1, 2]]}"#,
            "class Solution:\n    def f(self, n: int) -> List[int]:\n        ",
        ),
        (
            r#"{"fn_name": "f", "inputs": [[{"1": 5}]], "outputs": [[Infinity]]}"#,
            "",
        ),
        (&huge, ""),
        (r#"{"inputs": [""], "outputs": ["0.333333\n"]}"#, ""),
        (r#"{"inputs": [""], "outputs": ["0.5 1000000007\n"]}"#, ""),
        ("", ""),
        (r#"{"inputs": [], "outputs": []}"#, ""),
        (r#"{"inputs": ["1", "2"], "outputs": ["1"]}"#, ""),
        (
            r#"{"fn_name": "gcd", "inputs": [[4, 6]], "outputs": [2]}"#,
            "",
        ),
    ];
    let problem = |(id, (table, starter))| json!({"id": id, "question": "?", "input_output": table, "starter_code": starter});
    assert_verdicts(
        json_lines(tables.into_iter().enumerate().map(problem)),
        json!([
            {"task_id": 0, "want": "pass", "completion": "print(sum(map(int, sys.stdin.read().split())))"},
            {"problem_id": "0000", "want": "fail", "completion": "print(3)"},
            {"task_id": 1, "want": "pass", "completion": "return 2 * n"},
            {"task_id": 1, "want": "pass", "completion": "def f(n):\n    return 2 * n"},
            {"task_id": 1, "want": "fail", "solution": "def f(n): return 2"},
            {"task_id": 2, "want": "pass", "completion": "return list(range(1, n + 1))"},
            {"task_id": 2, "want": "fail", "solution": "def f(n): return 1 if n == 1 else [1, 2]"},
            {"task_id": 3, "want": "pass", "solution": "def f(d): return d[1] * math.inf"},
            {"task_id": 3, "want": "pass", "solution": "def f(d): return [math.inf]"},
            {"task_id": 4, "want": "pass", "solution": "def f(n): return n"},
            {"task_id": 4, "want": "fail", "solution": "def f(n): return n + 1"},
            {"task_id": 5, "want": "pass", "solution": "print(1 / 3)"},
            {"task_id": 6, "want": "fail", "solution": "print(0.5, 1000000008)"},
            {"task_id": 7, "want": "refuse", "solution": ""},
            {"task_id": 8, "want": "refuse", "solution": ""},
            {"task_id": 10, "want": "pass", "solution": "def gcd(a, b): return floor(sqrt(a))"},
            {"task_id": 10, "want": "fail", "solution": "sqrt, gcd"},
            {"task_id": 9, "want": "refuse", "solution": "print(1)"},
        ]),
    );
}

#[test]
fn pass_at_k_is_unbiased_and_says_what_it_leaves_out() {
    // A has 1 pass in 12, and B has 3 in 10.
    let samples = (0..12).map(|n| sample("A", n == 0));
    let samples = samples.chain((0..10).map(|n| sample("B", n < 3)));
    let bench = Bench::new(
        json_lines(["A", "B", "C"].map(doubling)),
        samples.chain([sample("D", true)]),
    );
    let assert_pass_at = |ran: &Ran, expected: &[(&str, f64)]| {
        let found = &ran.json()["pass_at"];
        assert_eq!(found.as_object().unwrap().len(), expected.len(), "{ran:?}");
        for (k, share) in expected {
            assert!(
                (found[k].as_f64().unwrap() - share).abs() < 1e-12,
                "{ran:?}"
            );
        }
    };
    let usual = [
        ("1", (1.0 / 12.0 + 0.3) / 2.0),
        ("10", (10.0 / 12.0 + 1.0) / 2.0),
    ];
    let ran = bench.run(&[]);
    assert_pass_at(&ran, &usual);
    let counts = [
        "problems",
        "problems_without_samples",
        "samples_without_problem",
    ];
    assert_eq!(counts.map(|key| ran.json()[key].clone()), [3, 1, 1]);
    assert_contains(&ran.stderr, "pass@1 0.1917\npass@10 0.9167\n");
    assert_contains(&ran.stderr, "have no sample: 1 of 3, such as C");
    assert_contains(
        &ran.stderr,
        "line 23: problems has no problem with the id \"D\"",
    );

    let results = bench.results();
    bench.write("results", &results[..results.len() * 2 / 3]);
    assert_pass_at(&bench.run(&["--resume"]), &usual);
    let ran = bench.run(&["--resume", "--pass-at=2,11"]);
    assert_pass_at(&ran, &[("2", (2.0 / 12.0 + 1.0 - 21.0 / 45.0) / 2.0)]);
    assert_contains(
        &ran.stderr,
        "pass@11 needs 11 samples for each problem, and one has 10",
    );
}

#[test]
fn a_result_is_tied_to_its_sample_and_its_problem() {
    let (problems, samples) = (json_lines([doubling("A")]), json_lines([sample("A", true)]));
    let bench = Bench::new(&problems, [sample("A", true)]);
    assert_eq!(bench.run(&[]).code, Some(0));
    let before = bench.results();
    assert_eq!(column(&parse(&before), "/id"), json!(["A"]));
    for (problems, samples, code) in [
        (problems.replace("twice(3)", "7"), samples.clone(), 2),
        (problems.clone(), samples.replace("* 2", "* 3"), 2),
        (
            problems.clone(),
            samples.replace("completion", "solution"),
            2,
        ),
        (
            json_lines(["B", "A"].map(doubling)),
            samples.replace('{', "{\"model\": NaN, "),
            0,
        ),
    ] {
        bench.write("problems", problems);
        bench.write("samples", samples);
        let ran = bench.run(&["--resume"]);
        assert_eq!((ran.code, &bench.results()), (Some(code), &before));
        assert_eq!(ran.stderr.contains("has changed"), code == 2, "{ran:?}");
    }
}

#[test]
fn a_file_that_has_no_problems_runs_nothing() {
    let one = json_lines([doubling("A")]);
    for (problems, cause) in [
        (Vec::new(), "holds no problem"),
        (
            json_lines([sample("A", true)]).into(),
            "the samples come before it",
        ),
        (
            one.repeat(2).into(),
            "problems:2: two problems have the id A",
        ),
        (one.repeat(2).replace('\n', "\r").into(), "CR"),
        (one[..20].into(), "invalid JSON"),
        (gzipped(&one)[..30].into(), "gzip"),
        (b"PAR1\x15\xff".into(), "JSON Lines"),
    ] {
        let bench = Bench::new(problems, [sample("A", true)]);
        let ran = bench.run(&[]);
        assert_eq!((ran.code, &*bench.results()), (Some(2), ""));
        assert_contains(&ran.stderr, cause);
    }
}
