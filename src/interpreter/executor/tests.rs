//! What the executor takes. `tests/suite/executor` shows that it runs it as RustPython would.

use std::fs;

use super::machine::Machine;
use crate::interpreter::Engine;
use crate::interpreter::tests::{run, with_engine};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::Ending;

/// The names of the code that was translated, and of the code that was refused.
fn verdicts(engine: &mut Engine, code: &str) -> [Vec<&'static str>; 2] {
    let ending = run(engine, code);
    assert!(matches!(ending, Ending::Finished(_)), "{ending:?}");
    let verdicts = Machine::current().map_or_else(Vec::new, |it| it.verdicts.take());
    assert!(engine.reset());
    assert!(Machine::current().is_none());
    [true, false].map(|wanted| {
        let matching = verdicts.iter().filter(|(_, verdict)| *verdict == wanted);
        matching.map(|(name, _)| *name).collect()
    })
}

#[test]
fn it_takes_all_of_ordinary_programs() {
    with_engine(|engine| {
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs")).unwrap()
        {
            let path = entry.unwrap().path();
            if path.extension().is_none_or(|extension| extension != "py") {
                continue;
            }
            let [taken, mut refused] = verdicts(engine, &fs::read_to_string(&path).unwrap());
            // It runs once, when a class's annotations are first read.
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
            assert_eq!(verdicts(engine, code), [taken, refused], "{code}");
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
