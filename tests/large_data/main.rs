//! No call that an ordinary program makes may cost an in-process thread.
//!
//! Each call in `calls.txt` must give CPython's answer if it has room, and end on `max_memory` if it
//! has not. The tests watch the memory and the threads of their process, so they have one of their
//! own, and run one at a time. `SNIPBOX_LARGE_MIB=256` tries a limit of that size, slowly.

mod peak;
mod table;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use libtest_mimic::{Arguments, Trial};
use snipbox::{Allocator, Allowlist, Limit, Outcome, Sandbox, Snippet, Status};
use table::Section;

#[global_allocator]
static ALLOCATOR: Allocator<peak::PeakAllocator> = Allocator::around(peak::PeakAllocator);

const MIB: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);
/// The size of data whose answers are compared. It takes more than one step to read.
const COMPARED_SIZE: u64 = 140_000;
/// Past this many times `max_memory`, a call loses its thread. A small limit has more room than
/// that, so that a missing size check would show only in the peak.
const CEILING: u64 = 4;
const DIGEST: &str = "import zlib; print(zlib.crc32(ascii(result).encode()))";

fn main() {
    let trial = |name: String, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, || {
            test();
            Ok(())
        })
    };
    let mut trials = Vec::new();
    for section in table::sections() {
        trials.push(trial(
            section.name.clone(),
            Box::new(move || check(&section)),
        ));
    }
    let others: [(&str, fn()); 3] = [
        (
            "a_long_snippet_is_refused_early",
            a_long_snippet_is_refused_early,
        ),
        ("a_lost_thread_is_noticed", a_lost_thread_is_noticed),
        // Last, since it can leave more than one engine idle.
        ("late_threads_refuse_no_run", late_threads_refuse_no_run),
    ];
    trials.extend(others.map(|(name, test)| trial(name.to_owned(), Box::new(test))));
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit()
}

fn sandbox() -> Sandbox {
    Sandbox::builder()
        .allowlist(Allowlist::preset("script").unwrap())
        .timeout(TIMEOUT)
        .function("start", [], || {
            peak::start();
            Ok(())
        })
        .function("peak", [], || Ok(peak::since_start()))
        .build()
        .unwrap()
}

fn run(sandbox: &Sandbox, code: &str, max_memory: u64) -> Outcome {
    let mut limits = sandbox.limits();
    limits.max_memory = max_memory;
    sandbox.run(Snippet::new(code).limits(limits)).unwrap()
}

fn check(section: &Section) {
    let (sandbox, setup) = (sandbox(), &section.setup);
    let cases: Vec<_> = section.cases().collect();
    assert!(!cases.is_empty());
    let mut faults = uncovered_methods(&sandbox, section);
    let mut answers = answers_of_cpython(setup, &cases).into_iter().flatten();
    let threads = engine_threads();
    for case in &cases {
        let answer = answers.next();
        let attempt = || check_case(&sandbox, &format!("{setup}{case}"), answer.as_deref());
        // If a reset is slow another engine starts, whose memory and imports spoil the figures.
        if let Err(fault) = attempt().or_else(|_| attempt()).or_else(|_| attempt()) {
            faults.push(format!("{case}: {fault}"));
        }
    }
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
    assert!(comes_down_to(threads.max(1)), "a thread was lost");
}

fn check_case(sandbox: &Sandbox, case: &str, answer: Option<&str>) -> Result<(), String> {
    let code = |size: u64| format!("start()\nN = {size}\n{case}\n");
    let roomy = format!(
        "{}most = peak()\n{DIGEST}\nprint(most)",
        code(COMPARED_SIZE)
    );
    let roomy = sandbox.run(roomy).unwrap();
    let printed = roomy.stdout().trim().split_once('\n');
    let (digest, needed) = printed.ok_or_else(|| roomy.summary().to_string())?;
    if answer.is_some_and(|answer| answer != digest) {
        return Err("not CPython's answer".to_owned());
    }
    let enough = needed.parse::<u64>().unwrap() * 5 / 4 + MIB / 4;
    let fitted = run(sandbox, &code(COMPARED_SIZE), enough);
    if fitted.status() != Status::Ok {
        return Err(format!("needs {needed}, but {}", fitted.summary()));
    }
    let limit = env::var("SNIPBOX_LARGE_MIB").map_or(2, |it| it.parse().unwrap()) * MIB;
    // A size check that refuses the largest data may let smaller data through.
    for percent in [90, 45, 20] {
        let outcome = run(sandbox, &code(limit * percent / 100), limit);
        let times = peak::since_start() as f64 / limit as f64;
        if times > CEILING as f64 {
            return Err(format!("{times:.1} times the limit at {percent}%"));
        }
        match (outcome.status(), outcome.limit()) {
            (Status::Ok, _) => break,
            (_, Some(Limit::MaxMemory)) => {}
            _ => return Err(format!("{} at {percent}%", outcome.summary())),
        }
    }
    Ok(())
}

fn uncovered_methods(sandbox: &Sandbox, section: &Section) -> Vec<String> {
    let (setup, given) = (&section.setup, &section.givens[0]);
    let mut uncovered = Vec::new();
    for object in &section.covers {
        let code = format!(
            "N = 100\n{setup}{given}\nit = {object}\n\
             print(*[name for name in dir(it) if name[0] != '_' and name != 'error' and callable(getattr(it, name))])"
        );
        let outcome = sandbox.run(code).unwrap();
        assert!(outcome.stdout().len() > 1, "{object}: {outcome:?}");
        let is_called = |name: &&str| {
            let calls = &mut section.calls.iter();
            calls.any(|call| call.contains(&format!("{object}.{name}(")))
        };
        let missing = outcome
            .stdout()
            .split_whitespace()
            .filter(|it| !is_called(it));
        uncovered.extend(missing.map(|name| format!("no call of {object}.{name}")));
    }
    uncovered
}

fn answers_of_cpython(setup: &str, cases: &[String]) -> Option<Vec<String>> {
    let Some(cpython) = env::var_os("SNIPBOX_CPYTHON") else {
        assert!(env::var_os("CI").is_none(), "CI may not skip CPython");
        eprintln!("skipped the answers: set SNIPBOX_CPYTHON to CPython 3.14");
        return None;
    };
    let case = |case| format!("{setup}{case}\n{DIGEST}\nx = f = result = None\n");
    let program = format!(
        "N = {COMPARED_SIZE}\n{}",
        cases.iter().map(case).collect::<String>()
    );
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(cpython)
        .args(["-I", "-X", "utf8", "-"])
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    (child.stdin.take().unwrap().write_all(program.as_bytes())).unwrap();
    let output = child.wait_with_output().unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    let answers: Vec<_> = answers.lines().map(str::to_owned).collect();
    assert_eq!(cases.get(answers.len()), None, "CPython failed");
    Some(answers)
}

/// Zero where the system does not list them.
fn engine_threads() -> usize {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten();
    let names = threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("comm")).ok());
    names.filter(|name| name == "snipbox\n").count()
}

/// An engine that cannot be reset takes a while to end.
fn comes_down_to(threads: usize) -> bool {
    let start = Instant::now();
    while engine_threads() > threads && start.elapsed() < TIMEOUT {
        thread::sleep(Duration::from_millis(10));
    }
    engine_threads() <= threads
}

fn a_long_snippet_is_refused_early() {
    let sandbox = sandbox();
    for items in [25_000, 300_000] {
        let code = format!("len([{}])", "12,".repeat(items));
        assert_eq!(sandbox.run(&code).unwrap().status(), Status::Ok);
        sandbox.run("start()").unwrap();
        assert_eq!(
            run(&sandbox, &code, 4 * MIB).limit(),
            Some(Limit::MaxMemory)
        );
        assert!(peak::since_start() < CEILING * 4 * MIB);
    }
}

/// More runs than may be stuck are each in one long call at their deadline.
fn late_threads_refuse_no_run() {
    const RUNS: usize = 20;
    let (sandbox, barrier) = (sandbox(), Barrier::new(RUNS));
    let mut limits = sandbox.limits();
    limits.timeout = Duration::from_millis(200);
    let late_run = || {
        let mut session = sandbox.session();
        session.run("from hashlib import pbkdf2_hmac").unwrap();
        barrier.wait();
        let code = "while True: pbkdf2_hmac('sha512', b'', b'', 100_000)";
        let outcome = session.run(Snippet::new(code).limits(limits));
        barrier.wait();
        assert_eq!(outcome.unwrap().limit(), Some(Limit::Timeout));
    };
    thread::scope(|scope| (0..RUNS).for_each(|_| drop(scope.spawn(late_run))));
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
}

/// The control for the table. One instruction joins an f-string, and has no place for a check.
fn a_lost_thread_is_noticed() {
    let sandbox = sandbox();
    let code = format!("start()\nx = 'a' * (7 << 20)\nf'{}'", "{x}".repeat(25));
    let threads = engine_threads();
    assert_eq!(
        run(&sandbox, &code, 8 * MIB).limit(),
        Some(Limit::MaxMemory)
    );
    assert!(peak::since_start() > CEILING * 8 * MIB);
    assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
    assert!(!cfg!(target_os = "linux") || engine_threads() > threads.max(1));
}
