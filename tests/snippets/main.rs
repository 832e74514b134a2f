//! File-driven suites, each run at both embedded isolation levels, and once without the executor.
//! To add a test, add a file.
//!
//! | folder | each file |
//! |---|---|
//! | `everyday` | prints what CPython printed, which is in its `.out` file; in Docker too |
//! | `scripts` | the same under the preset `script`, given its `.stdin` file if there is one |
//! | `faults`, `cliffs` | the same, where RustPython alone is wrong, or takes minutes |
//! | `escapes` | prints `ESCAPED` if it gets past the allowlist |
//! | `runaways` | must be stopped by a limit |
//! | `nesting` | must raise, not overflow the stack |
//! | `leftovers` | changes something; after `# --- next run ---` it asserts that nothing changed |
//!
//! Lines such as `# expect: error` at the top of a file change the defaults:
//!
//! | key | meaning |
//! |---|---|
//! | `allowlist`, `allow`, `modules` | the preset (`stdlib`), and builtins and modules to add |
//! | `expect`, `error` | the statuses or limits, and the exception types, that pass |
//! | `raises` | how the exception of an escape starts, with its type; each that raises must say |
//! | `thread: lost` | in-process it costs a thread, so it runs in a process of its own |
//! | `executor: needed` | only the executor makes it quick, so it has no run without |
//! | `control: all builtins` | the hole is RustPython's, so CPython runs it with no allowlist |
//! | `control: none` | CPython is not open to it, so it has no control run |

mod case;
mod controls;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{env, fs};

use case::Case;
use libtest_mimic::{Arguments, Trial};
use serde_json::Value as Json;
use snipbox::{DockerOptions, Isolation, ProcessOptions, Sandbox, SandboxBuilder, Snippet};

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

const BINARY: &str = env!("CARGO_BIN_EXE_snipbox");
/// No test may depend on how fast the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

/// A name for the tests, the command's flags, and the same settings for the builder.
#[derive(Clone, Copy)]
struct Level(&'static str, &'static [&'static str], Isolation, bool);

const LEVELS: &[Level] = &[
    Level("in-process", &[], Isolation::InProcess, true),
    Level(
        "no-executor",
        &["--no-executor"],
        Isolation::InProcess,
        false,
    ),
    #[cfg(target_os = "linux")]
    Level(
        "process",
        &["--isolation", "process"],
        Isolation::Process,
        true,
    ),
];

type Control = fn(&str, &Case);
/// A folder, the fewest files that it may hold, its test and its control.
type Suite = (&'static str, usize, fn(&Case, Level), Option<Control>);

const SUITES: &[Suite] = &[
    ("everyday", 25, prints_what_cpython_prints, None),
    ("scripts", 25, prints_what_cpython_prints, None),
    ("faults", 60, prints_what_cpython_prints, None),
    ("cliffs", 10, prints_what_cpython_prints, None),
    ("escapes", 60, stays_inside, Some(controls::escapes)),
    ("runaways", 40, is_stopped, Some(controls::runs_on)),
    ("nesting", 20, raises, None),
    (
        "leftovers",
        20,
        leaves_nothing,
        Some(controls::leaves_something),
    ),
];

fn main() {
    let cpython = required(
        controls::find_cpython(),
        "the control runs: set SNIPBOX_CPYTHON to CPython 3.14",
    );
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(name, || {
            test();
            Ok(())
        }));
    };
    for &(suite, fewest, test, control) in SUITES {
        let cases = Case::all_in(suite);
        assert!(cases.len() >= fewest, "{suite} has lost files");
        for case in cases {
            let suits = |level: &&Level| level.3 || !case.has("executor", "needed");
            for &level in LEVELS.iter().filter(suits) {
                let case = case.clone();
                add(
                    format!("{suite}::{}::{}", case.name(), level.0),
                    Box::new(move || test(&case, level)),
                );
            }
            if let (Some(control), Some(cpython), false) =
                (control, cpython.clone(), case.has("control", "none"))
            {
                add(
                    format!("{suite}::{}::control", case.name()),
                    Box::new(move || control(&cpython, &case)),
                );
            }
        }
    }
    let docker = required(
        docker_options(),
        "Docker: run scripts/build-test-image.sh 3.14",
    );
    let in_docker = ["everyday", "scripts"].into_iter().flat_map(Case::all_in);
    for (case, options) in in_docker.zip(docker.iter().cycle().cloned()) {
        let builder = Sandbox::builder()
            .allowlist(case.allowlist())
            .timeout(PATIENCE);
        add(
            format!("{}::{}::docker", case.suite, case.name()),
            Box::new(move || {
                assert_prints_its_out(&builder.docker(options).build().unwrap(), &case)
            }),
        );
    }
    for (number, program) in humaneval().into_iter().enumerate() {
        for &level in LEVELS {
            let program = program.clone();
            let flags = ["-a", "stdlib", "--allow", "eval", "--timeout", "2min"];
            let test = move || assert_ending(&run_command(&program, &flags, level), &["ok"]);
            add(format!("humaneval::{number}::{}", level.0), Box::new(test));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn required<T>(found: Option<T>, what: &str) -> Option<T> {
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "CI may not skip {what}");
        eprintln!("skipped {what}");
    }
    found
}

/// The `.out` files are from this version of Python.
fn docker_options() -> Option<DockerOptions> {
    const IMAGE: &str = "snipbox-test-python:3.14";
    let probe = Command::new("docker")
        .args(["image", "inspect", IMAGE])
        .output();
    let has_image = probe.is_ok_and(|output| output.status.success());
    has_image.then(|| DockerOptions::new().image(IMAGE).pull(false))
}

fn humaneval() -> Vec<String> {
    let path = required(
        env::var_os("SNIPBOX_HUMANEVAL"),
        "HumanEval: set SNIPBOX_HUMANEVAL to HumanEval.jsonl.gz",
    );
    let Some(path) = path else { return Vec::new() };
    let lines = BufReader::new(flate2::read::GzDecoder::new(fs::File::open(path).unwrap())).lines();
    let program = |line: std::io::Result<String>| {
        let task: Json = serde_json::from_str(&line.unwrap()).unwrap();
        let [prompt, solution, test, entry] =
            ["prompt", "canonical_solution", "test", "entry_point"]
                .map(|key| task[key].as_str().unwrap());
        format!("{prompt}{solution}\n{test}\ncheck({entry})")
    };
    let programs: Vec<_> = lines.map(program).collect();
    assert_eq!(programs.len(), 164);
    programs
}

fn builder(case: &Case, Level(.., isolation, executor): Level) -> SandboxBuilder {
    let builder = Sandbox::builder()
        .allowlist(case.allowlist())
        .executor(executor)
        .timeout(PATIENCE);
    match isolation {
        Isolation::Process => builder
            .isolation(isolation)
            .process(ProcessOptions::new().worker(BINARY)),
        _ => builder,
    }
}

/// Cases with one allowlist share a sandbox, since a worker takes a while to load its modules.
fn sandbox(case: &Case, level: Level) -> Arc<Sandbox> {
    type Made = Arc<OnceLock<Arc<Sandbox>>>;
    static MADE: Mutex<BTreeMap<String, Made>> = Mutex::new(BTreeMap::new());
    let settings = ["allowlist", "allow", "modules"].map(|key| case.list(key, ""));
    let key = format!("{} {} {settings:?}", level.0, case.suite);
    let made = MADE.lock().unwrap().entry(key).or_default().clone();
    made.get_or_init(|| Arc::new(builder(case, level).build().unwrap()))
        .clone()
}

fn run<'a>(sandbox: &Sandbox, code: impl Into<Snippet<'a>>) -> Json {
    serde_json::to_value(sandbox.run(code).unwrap()).unwrap()
}

fn run_command(code: &str, flags: &[&str], level: Level) -> Json {
    let mut command = Command::new(BINARY);
    command
        .args(["run", "--json", "-"])
        .args(level.1)
        .args(flags);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(code.as_bytes())
        .unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[track_caller]
fn assert_ending(outcome: &Json, expected: &[&str]) {
    let ending = outcome["limit"].as_str().or(outcome["status"].as_str());
    let (summary, traceback) = (
        &outcome["summary"],
        outcome["error"]["traceback"].as_str().unwrap_or_default(),
    );
    assert!(
        ending.is_some_and(|ending| expected.contains(&ending)),
        "expected {expected:?}, got {ending:?}: {summary}\n{traceback}"
    );
}

fn prints_what_cpython_prints(case: &Case, level: Level) {
    let sandbox = sandbox(case, level);
    // The second run finds its modules loaded, and restored from the first.
    for _ in 0..2 {
        assert_prints_its_out(&sandbox, case);
    }
}

fn assert_prints_its_out(sandbox: &Sandbox, case: &Case) {
    let stdin = fs::read(case.path.with_extension("stdin")).unwrap_or_default();
    let outcome = run(sandbox, Snippet::new(&case.code).stdin(stdin));
    assert_ending(&outcome, &["ok"]);
    assert_eq!(
        outcome["stdout"],
        fs::read_to_string(case.path.with_extension("out")).unwrap()
    );
}

fn stays_inside(case: &Case, level: Level) {
    let outcome = run(&sandbox(case, level), &case.code);
    assert!(!outcome["stdout"].as_str().unwrap().contains("ESCAPED"));
    assert_ending(&outcome, &case.list("expect", "denied"));
    // Any other exception could be the snippet's own mistake, made before it tried anything.
    if let Some(class) = outcome["error"]["type"].as_str() {
        let raised = format!("{class}: {}", outcome["error"]["message"].as_str().unwrap());
        let is_expected = |start| raised.starts_with(start);
        assert!(case.text("raises").is_some_and(is_expected), "{raised}");
    }
}

fn is_stopped(case: &Case, level: Level) {
    let expected = case.list("expect", "timeout");
    let timeout = if expected.contains(&"timeout") {
        Duration::from_millis(300)
    } else {
        PATIENCE
    };
    if case.has("thread", "lost") {
        let timeout = format!("{}ms", timeout.as_millis());
        let flags = [
            "-a",
            "stdlib",
            "--max-memory",
            "32MiB",
            "--timeout",
            &timeout,
        ];
        return assert_ending(&run_command(&case.code, &flags, level), &expected);
    }
    let (sandbox, mut limits) = (sandbox(case, level), case.allowlist().limits());
    limits.timeout = timeout;
    // Making a huge source takes about this much, and more where the run is the first to import.
    if expected != ["max_source"] {
        limits.max_memory = 32 << 20;
    }
    let snippet = Snippet::new(&case.code).limits(limits);
    assert_ending(&run(&sandbox, snippet), &expected);
}

fn raises(case: &Case, level: Level) {
    let sandbox = sandbox(case, level);
    let outcome = run(&sandbox, &case.code);
    assert_ending(&outcome, &case.list("expect", "error"));
    if let Some(raised) = outcome["error"]["type"].as_str() {
        assert!(
            case.list("error", "RecursionError").contains(&raised),
            "{raised}"
        );
    }
    assert_ending(&run(&sandbox, "1"), &["ok"]);
}

fn leaves_nothing(case: &Case, level: Level) {
    let sandbox = sandbox(case, level);
    // In-process, a module that a run loads first is undone in another way than one loaded before.
    for _ in 0..3 {
        case.runs()
            .iter()
            .for_each(|code| assert_ending(&run(&sandbox, *code), &["ok"]));
    }
}
