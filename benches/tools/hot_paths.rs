//! Criterion benchmarks of the code that is ours: the cost of a run, not of the Python in it.

use std::hint::black_box;
use std::time::Duration;

use criterion::Criterion;
use snipbox::workbench::{CheckOptions, Script, check};
use snipbox::{Allowlist, Isolation, Outcome, Sandbox, Snippet, Status, Value};

use crate::Result;

const IMPORTS: &str = include_str!("../compare/imports.py");

pub fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    runs(&mut criterion, "in-process", Isolation::InProcess)?;
    if cfg!(target_os = "linux") {
        runs(&mut criterion, "process", Isolation::Process)?;
    }
    without_running(&mut criterion)?;
    criterion.final_summary();
    Ok(())
}

fn records() -> String {
    let record = |id| serde_json::json!({"id": id, "name": "widget", "tags": [1.5, null]});
    serde_json::Value::from_iter((0..1000).map(record)).to_string()
}

fn expect(status: Status, outcome: std::result::Result<Outcome, snipbox::Error>) {
    assert_eq!(outcome.unwrap().status(), status);
}

fn runs(criterion: &mut Criterion, level: &str, isolation: Isolation) -> Result<()> {
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::preset("stdlib")?)
        .isolation(isolation)
        .function("add", ["a", "b"], |a: i64, b: i64| Ok(a + b))
        .build()?;
    let mut group = criterion.benchmark_group(level);
    for (name, code, status) in [
        ("hello", "print('Hello, world!')", Status::Ok),
        ("denied", "open('data.csv')", Status::Denied),
        ("raises", "1 / 0", Status::Error),
        ("imports", IMPORTS, Status::Ok),
        ("100 prints", "for i in range(100): print(i)", Status::Ok),
        ("100 calls", "for i in range(100): add(i, 1)", Status::Ok),
    ] {
        group.bench_function(name, |b| b.iter(|| expect(status, sandbox.run(code))));
    }
    let records = Value::from_json(&records())?;
    group.bench_function("1000 records in and out", |b| {
        let snippet = || Snippet::new("records").input("records", &records);
        b.iter(|| expect(Status::Ok, sandbox.run(snippet())));
    });
    let mut session = sandbox.session();
    session.run("total = 0")?;
    group.bench_function("session step", |b| {
        b.iter(|| expect(Status::Ok, session.run("total += 1")));
    });
    group.finish();
    Ok(())
}

fn without_running(criterion: &mut Criterion) -> Result<()> {
    let text = "extends = 'stdlib'\ndeny = ['math.factorial']";
    let (allowlist, json) = (Allowlist::from_toml(text)?, records());
    criterion.bench_function("parse an allowlist", |b| {
        b.iter(|| Allowlist::from_toml(black_box(text)).unwrap());
    });
    criterion.bench_function("check a snippet", |b| {
        let scripts = [Script::new("imports.py", IMPORTS)];
        b.iter(|| check(&allowlist, black_box(&scripts), &CheckOptions::new()));
    });
    criterion.bench_function("1000 records from and to JSON", |b| {
        b.iter(|| Value::from_json(black_box(&json)).unwrap().to_json());
    });
    Ok(())
}
