//! Tests which code the executor translates, and into what. `tests/suite/executor` tests that it
//! runs that code as RustPython would.

mod golden;
mod listing;

use std::fs;
use std::path::{Path, PathBuf};

use super::program::body::Body;
use super::state::ExecutorState;
use crate::interpreter::Engine;
use crate::interpreter::tests::{run, with_engine};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::Ending;

/// The Python files in a folder of the repository. There must be some.
fn python_files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == "py"));
    assert!(!files.is_empty(), "{folder} has no programs");
    files
}

/// Runs `code`, and shows `inspect` each code object that the executor tried to translate: its
/// name, and its translation unless it was refused.
fn translations<T>(
    engine: &mut Engine,
    code: &str,
    inspect: impl Fn(&'static str, Option<&Body>) -> T,
) -> Vec<T> {
    let ending = run(engine, code);
    assert!(matches!(ending, Ending::Finished(_)), "{ending:?}");
    let all = ExecutorState::current().map_or_else(Vec::new, |it| it.translated.take());
    let results = all
        .into_iter()
        .map(|(name, body)| inspect(name, body.as_deref()))
        .collect();
    assert!(engine.reset());
    assert!(ExecutorState::current().is_none());
    results
}

/// The names of the code that was translated, and of the code that was refused.
fn taken_and_refused(engine: &mut Engine, code: &str) -> [Vec<&'static str>; 2] {
    let all = translations(engine, code, |name, body| (name, body.is_some()));
    [true, false].map(|wanted| {
        let matching = all.iter().filter(|(_, is_taken)| *is_taken == wanted);
        matching.map(|(name, _)| *name).collect()
    })
}

#[test]
fn it_takes_all_of_ordinary_programs() {
    with_engine(|engine| {
        for path in python_files("benches/programs") {
            let [taken, mut refused] =
                taken_and_refused(engine, &fs::read_to_string(&path).unwrap());
            // `__annotate__` runs at most once, when a class's annotations are first read.
            refused.retain(|name| *name != "__annotate__");
            assert!(
                !taken.is_empty() && refused.is_empty(),
                "{path:?}: {refused:?}"
            );
        }
    });
}

#[test]
fn it_leaves_what_it_could_not_run_faithfully() {
    with_engine(|engine| {
        let mut check = |code, taken: &[&str], refused: &[&str]| {
            assert_eq!(taken_and_refused(engine, code), [taken, refused], "{code}");
        };
        check("print('Hello')", &[], &[]);
        check("def f(): pass\nf()", &["f"], &[]);
        check(
            "def f(): locals()\nfor _ in 'a': f()",
            &["<module>"],
            &["f"],
        );
        check("def f(): pass\nlook = locals\nfor _ in 'a': f()", &[], &[]);
        check(
            "def eval(): pass\ndef f(): eval()\nf()",
            &["f", "eval"],
            &[],
        );
        check("async def f(): pass\nf().close()", &[], &["f"]);
        check("import json\njson.dumps(1)", &[], &[]);
    });
}
