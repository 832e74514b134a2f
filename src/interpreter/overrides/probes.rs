//! Shows that RustPython still needs each correction, by running the correction's *probe*, a file
//! under `tests/snippets`, on a bare RustPython. If RustPython no longer needs one, delete it.
//!
//! `tests/snippets` runs the same probes with the corrections, where they must pass.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, thread};

use rustpython_vm::compiler::Mode;
use rustpython_vm::{AsObject, Interpreter, PyResult, Settings, VirtualMachine};
use serde::{Deserialize, Serialize};
use snapbox::{Assert, Data};

use super::cliffs::CLIFFS;
use super::faults::FAULTS;
use crate::interpreter::vm::text;
use crate::{Allowlist, Isolation, Sandbox};

/// The variable that gives a child process its [`Job`].
const JOB: &str = "SNIPBOX_PROBE_JOB";
/// Starts the line on which the child prints its [`Report`].
const REPORT: &str = "report: ";
/// A probe that RustPython runs correctly and quickly. Neither check may accept it.
const HEALTHY: &str = "everyday/enum_class";

/// Time is counted in ticks of the child's processor time, 10 ms each, so the machine's load
/// does not matter.
type Ticks = u64;
/// A fault's probe that takes longer does not end.
const MAX_TICKS: Ticks = 2_000;
/// On a cliff, bare RustPython takes more than this many times as long as the corrected one, and
/// the margin on top. That holds at the project's `opt-level`, not for unoptimised corrections.
const SLOWDOWN: Ticks = 2;
const MARGIN: Ticks = 20;

#[derive(Serialize, Deserialize)]
struct Job {
    probe: String,
    is_corrected: bool,
    budget: Ticks,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Report {
    /// It printed what CPython prints, in this time.
    Right(Ticks),
    /// The first thing that went wrong.
    Wrong(String),
    OverBudget,
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// This process's user and system time.
fn ticks() -> Ticks {
    let status = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = status.rsplit_once(')').unwrap().1.split_whitespace();
    fields
        .skip(11)
        .take(2)
        .map(|it| it.parse::<Ticks>().unwrap())
        .sum()
}

fn report_and_exit(report: Report) -> ! {
    println!("\n{REPORT}{}", serde_json::to_string(&report).unwrap());
    process::exit(0)
}

/// What `code` prints, or else how it fails.
type Printed = Result<String, String>;

fn run_bare(code: &str, vm: &VirtualMachine) -> Printed {
    let run = || -> PyResult<Printed> {
        let stdout = vm.call_method(&*vm.import("_io", 0)?, "StringIO", ())?;
        vm.sys_module.set_attr("stdout", stdout.clone(), vm)?;
        let code = match vm.compile(code, Mode::Exec, "probe") {
            Ok(code) => code,
            Err(error) => return Ok(Err(format!("does not compile: {error}"))),
        };
        vm.run_code_obj(code, vm.new_scope_with_main()?)?;
        Ok(Ok(
            text::of(&*vm.call_method(&stdout, "getvalue", ())?).unwrap()
        ))
    };
    match panic::catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(printed)) => printed,
        Ok(Err(error)) => {
            let message = error.as_object().str(vm).unwrap();
            Err(format!("raises {}: {message}", error.class().name()))
        }
        Err(_) => Err("panics".to_owned()),
    }
}

/// Runs the job's probe through `run`. Starting up and importing do not count toward its time.
fn measure(job: &Job, run: impl Fn(&str) -> Printed) -> ! {
    let path = in_repository("tests/snippets").join(&job.probe);
    let [code, expected] =
        ["py", "out"].map(|it| fs::read_to_string(path.with_extension(it)).unwrap());
    let is_import = |line: &&str| {
        line.starts_with("import ") || line.starts_with("from ") && !line.ends_with('(')
    };
    // A probe that cannot import its modules says nothing about its fault.
    run(&Vec::from_iter(code.lines().filter(is_import)).join("\n")).unwrap();

    let (start, budget) = (ticks(), job.budget);
    thread::spawn(move || {
        while ticks() - start <= budget {
            thread::sleep(Duration::from_millis(20));
        }
        report_and_exit(Report::OverBudget)
    });
    report_and_exit(match run(&code) {
        Ok(printed) if printed == expected => Report::Right(ticks() - start),
        Ok(printed) => {
            let pairs = printed.lines().zip(expected.lines());
            let same = pairs
                .take_while(|(printed, expected)| printed == expected)
                .count();
            let line = printed.lines().nth(same).unwrap_or("nothing");
            Report::Wrong(format!("on line {} prints {line}", same + 1))
        }
        Err(failure) => Report::Wrong(failure),
    })
}

/// Overrides last as long as their process, so each probe runs in a new one.
#[test]
#[ignore = "the child process of the other tests here"]
fn child_process() {
    let Ok(job) = env::var(JOB) else { return };
    let job: Job = serde_json::from_str(&job).unwrap();
    if job.is_corrected {
        // Without the executor, so that only the corrections make the difference.
        let allowlist = Allowlist::preset("stdlib").unwrap().allow(["eval", "exec"]);
        let builder = Sandbox::builder()
            .allowlist(allowlist.unwrap())
            .isolation(Isolation::InProcess);
        let sandbox = builder
            .executor(false)
            .timeout(Duration::from_secs(600))
            .build()
            .unwrap();
        measure(&job, |code| {
            Ok(sandbox.run(code).unwrap().stdout().to_owned())
        });
    }
    let builder = Interpreter::builder(Settings::default());
    let natives = rustpython_stdlib::stdlib_module_defs(&builder.ctx);
    let builder = builder.add_native_modules(&natives);
    let interpreter = builder
        .add_frozen_modules(rustpython_pylib::FROZEN_STDLIB)
        .build();
    interpreter.enter(|vm| measure(&job, |code| run_bare(code, vm)));
}

/// Panics if the child ends with no report, since that shows nothing about the probe.
fn report_of(probe: &str, is_corrected: bool, budget: Ticks) -> Report {
    let job = Job {
        probe: probe.to_owned(),
        is_corrected,
        budget,
    };
    let output = Command::new(env::current_exe().unwrap())
        .args(["probes::child_process", "--ignored", "--nocapture"])
        .env(JOB, serde_json::to_string(&job).unwrap())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    match stdout.lines().find_map(|line| line.strip_prefix(REPORT)) {
        Some(report) => serde_json::from_str(report).unwrap(),
        None => panic!("{probe}: no report, {}\n{stderr}", output.status),
    }
}

/// How bare RustPython gets the probe wrong. `None` if it does not.
fn symptom(probe: &str) -> Option<String> {
    match report_of(probe, false, MAX_TICKS) {
        Report::Right(_) => None,
        Report::Wrong(symptom) => Some(symptom),
        Report::OverBudget => Some("does not end".to_owned()),
    }
}

fn is_cliff(probe: &str) -> bool {
    let corrected = match report_of(probe, true, Ticks::MAX) {
        Report::Right(ticks) => ticks,
        other => panic!("{probe}, with the corrections: {other:?}"),
    };
    match report_of(probe, false, SLOWDOWN * corrected + MARGIN) {
        Report::Right(_) => false,
        Report::OverBudget => true,
        Report::Wrong(symptom) => panic!("{probe}: bare RustPython {symptom}"),
    }
}

#[test]
fn a_healthy_probe_is_neither_a_fault_nor_a_cliff() {
    assert_eq!(symptom(HEALTHY), None);
    assert!(!is_cliff(HEALTHY));
}

/// `symptoms.txt` records how each probe fails, so that failing for another reason does not pass.
/// `SNAPSHOTS=overwrite` rewrites it.
#[test]
fn rustpython_still_has_each_fault() {
    let describe = |probe: &str| match symptom(probe) {
        Some(symptom) => format!("{probe}: {symptom}\n"),
        None => panic!("RustPython gets {probe} right: delete its correction"),
    };
    let symptoms: String = FAULTS.iter().map(|it| describe(it.probe)).collect();
    let expected = Data::read_from(
        &in_repository("src/interpreter/overrides/symptoms.txt"),
        None,
    );
    Assert::new()
        .action_env("SNAPSHOTS")
        .eq(symptoms, expected.raw());
}

#[test]
fn rustpython_still_has_each_cliff() {
    let probes = CLIFFS.iter().map(|it| it.probe);
    let gone: Vec<_> = probes.filter(|probe| !is_cliff(probe)).collect();
    assert!(
        gone.is_empty(),
        "RustPython is not slow on {gone:?}: delete their corrections"
    );
}
