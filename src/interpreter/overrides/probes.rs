//! Shows that RustPython still needs each correction. When a test here fails, delete that one.
//!
//! `tests/snippets` runs the same probes with the corrections, where they must pass.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustpython_vm::compiler::Mode;
use rustpython_vm::{AsObject, Interpreter, PyResult, Settings, VirtualMachine};

use crate::interpreter::vm::text;

/// Names the probe that this process is to run.
const PROBE: &str = "SNIPBOX_BARE_PROBE";
/// No machine is fast enough to bring RustPython over a cliff in this time.
const MOMENT: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq)]
enum Verdict {
    Right,
    Wrong,
    Slow,
}

fn path(probe: &str, extension: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snippets");
    folder.join(probe).with_extension(extension)
}

fn printed_by(code: &str, vm: &VirtualMachine) -> PyResult<String> {
    let stdout = vm.call_method(&*vm.import("_io", 0)?, "StringIO", ())?;
    vm.sys_module.set_attr("stdout", stdout.clone(), vm)?;
    let code = vm.compile(code, Mode::Exec, "probe");
    let code = code.map_err(|error| vm.new_runtime_error(error.to_string()))?;
    vm.run_code_obj(code, vm.new_scope_with_main()?)?;
    Ok(text::of(&*vm.call_method(&stdout, "getvalue", ())?).unwrap())
}

/// Overrides last as long as their process, so RustPython alone needs one of its own.
fn run_bare(probe: &str) {
    let builder = Interpreter::builder(Settings::default());
    let natives = rustpython_stdlib::stdlib_module_defs(&builder.ctx);
    let builder = builder.add_native_modules(&natives);
    let interpreter = builder
        .add_frozen_modules(rustpython_pylib::FROZEN_STDLIB)
        .build();
    let [code, expected] = ["py", "out"].map(|it| fs::read_to_string(path(probe, it)).unwrap());
    let verdict = interpreter.enter(|vm| match printed_by(&code, vm) {
        Ok(printed) if printed == expected => "right",
        // This would say nothing about the fault.
        Err(error) if error.fast_isinstance(vm.ctx.exceptions.import_error) => "unable to import",
        _ => "wrong",
    });
    println!("\nverdict: {verdict}");
}

fn verdict(probe: &str, patience: Duration) -> Verdict {
    assert!(path(probe, "out").exists(), "there is no {probe}");
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([
        "bare_rustpython_gets_right_what_has_no_fault",
        "--nocapture",
    ]);
    command
        .env(PROBE, probe)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let (mut child, start) = (command.spawn().unwrap(), Instant::now());
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > patience {
            child.kill().unwrap();
            child.wait().unwrap();
            return Verdict::Slow;
        }
        thread::sleep(Duration::from_millis(5));
    }
    let mut said = String::new();
    child
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut said)
        .unwrap();
    match said.lines().find_map(|line| line.strip_prefix("verdict: ")) {
        Some("right") => Verdict::Right,
        // With no verdict, it panicked.
        Some("wrong") | None => Verdict::Wrong,
        Some(other) => panic!("{probe}: {other}"),
    }
}

/// The control for the other two, and the process in which each of their probes runs.
#[test]
fn bare_rustpython_gets_right_what_has_no_fault() {
    match env::var(PROBE) {
        Ok(probe) => run_bare(&probe),
        Err(_) => assert_eq!(verdict("everyday/enum_class", PATIENCE), Verdict::Right),
    }
}

#[test]
fn rustpython_still_has_each_fault() {
    for correction in super::faults::FAULTS {
        assert_eq!(
            verdict(correction.probe, PATIENCE),
            Verdict::Wrong,
            "{}",
            correction.probe
        );
    }
}

#[test]
fn rustpython_still_has_each_cliff() {
    for correction in super::cliffs::CLIFFS {
        assert_eq!(
            verdict(correction.probe, MOMENT),
            Verdict::Slow,
            "{}",
            correction.probe
        );
    }
}
