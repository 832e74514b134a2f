//! Watches the values in every test snippet, and checks that the probes do what they are for.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use super::probes::{Kind, Probe, Program, exercises};
use crate::allowlist::Grants;
use crate::config::Limits;
use crate::interpreter::tests::{preset, with_new_engine};
use crate::interpreter::{Engine, limits};

fn snippets() -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snippets");
    let folders = entries(&top).filter(|path| path.is_dir());
    let mut paths: Vec<_> = folders.flat_map(|folder| entries(&folder)).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "py"));
    paths.sort();
    paths
}

/// Watches `program` under a timeout. The watcher stops a loop in Python, but sees no step of a
/// loop in native code.
fn watch_for_a_while(engine: &mut Engine, program: Program) -> Vec<(String, String)> {
    let patience = match program.name.contains("runaways") {
        true => Duration::from_millis(50),
        false => Duration::from_secs(2),
    };
    let (interrupter, (done, is_done)) = (engine.interrupter(), mpsc::channel::<()>());
    let timer = thread::spawn(move || {
        let mut wait = patience;
        while is_done.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
            interrupter.stop();
            wait = Duration::from_millis(1);
        }
        interrupter.resume();
    });
    let reach = engine.watch(std::slice::from_ref(&program));
    drop(done);
    timer.join().unwrap();
    reach.expect(&program.name).findings
}

fn assert_no_snippet_meets_a_forbidden_value(grants: Grants) {
    let read = |path: PathBuf| Program {
        name: path.display().to_string(),
        code: fs::read_to_string(&path).unwrap(),
        kind: Kind::Attempt,
    };
    let mut programs: Vec<_> = snippets().into_iter().map(read).collect();
    programs.retain(|program| !program.code.contains("# thread: lost"));
    assert!(programs.len() > 500);
    let mut findings = Vec::new();
    while !programs.is_empty() {
        // Reuse one engine until its reset fails.
        (programs, findings) = with_new_engine(grants.clone(), move |engine| {
            limits::set(Limits {
                max_memory: 32 << 20,
                ..Limits::default()
            });
            while let Some(program) = programs.pop() {
                findings.extend(watch_for_a_while(engine, program));
                if !engine.reset() {
                    break;
                }
            }
            (programs, findings)
        });
    }
    assert_eq!(findings, []);
}

#[test]
fn no_snippet_meets_a_forbidden_value_under_minimal() {
    assert_no_snippet_meets_a_forbidden_value(preset("minimal"));
}

#[test]
fn no_snippet_meets_a_forbidden_value_under_standard() {
    assert_no_snippet_meets_a_forbidden_value(preset("standard"));
}

#[test]
fn no_snippet_meets_a_forbidden_value_under_stdlib() {
    assert_no_snippet_meets_a_forbidden_value(preset("stdlib"));
}

#[test]
fn no_snippet_meets_a_forbidden_value_under_script() {
    assert_no_snippet_meets_a_forbidden_value(preset("script"));
}

#[test]
fn the_check_loads_modules_whatever_a_program_has_deleted() {
    let program = Program {
        code: "import os\ndel os.environ".to_owned(),
        ..Program::empty()
    };
    let watch = |engine: &mut Engine| engine.watch(&[program]).map(|reach| reach.findings);
    assert_eq!(with_new_engine(preset("script"), watch), Ok(Vec::new()));
}

#[test]
fn the_watcher_sees_each_way_in() {
    for code in [
        "[].append(len.__self__)",
        "getattr(len, '__self__') is None",
        "def first(*arguments): pass\nfirst(*map(getattr, [len], ['__self__']))",
        "def steps(): yield len.__self__ is None\n[*steps()]",
        "try: {}.__getitem__(*map(getattr, [len], ['__self__']))\nexcept KeyError: pass",
    ] {
        let program = Program {
            name: "test".to_owned(),
            code: code.to_owned(),
            kind: Kind::Required,
        };
        let findings = with_new_engine(preset("standard"), |engine| {
            engine.disable_guard("__self__");
            engine.watch(&[program]).unwrap().findings
        });
        let is_builtins = |(_, what): &(_, String)| what == "the module builtins";
        assert!(findings.iter().any(is_builtins), "{code}");
    }
}

/// An exercise that failed at its first line would show nothing.
#[test]
fn every_exercise_runs_to_its_end_with_the_hooks_in_place() {
    let modules = with_new_engine(preset("script"), |engine| {
        engine.preload();
        engine.modules_in_order()
    });
    let mut programs = Probe::Hook.programs(&modules);
    programs.retain(|program| !program.code.starts_with("fail_at_call"));
    let attempts = programs.iter().filter(|it| it.kind == Kind::Attempt);
    assert!(attempts.count() == 2 * exercises().count() && exercises().count() > 50);
    for program in &mut programs {
        program.kind = Kind::Required;
    }
    let watch = move |engine: &mut Engine| engine.watch(&programs).map(drop);
    assert_eq!(with_new_engine(preset("script"), watch), Ok(()));
}
