//! Tests that look inside an engine that has graded programs.

use std::rc::Rc;
use std::sync::Arc;

use rustpython_vm::builtins::PyType;

use crate::harness::{Harness, TestCode};
use crate::interpreter::Engine;
use crate::interpreter::audit::EmptyHost;
use crate::interpreter::tests::{preset, run, with_new_engine};
use crate::request::{Ending, Request};
use crate::value::Value;

const PROGRAM: &str = "
import math, unittest.mock
class OfTheProgram:
    def __eq__(self, other): return self is other
kept = OfTheProgram()
";
const TESTS: &str = "
import doctest, math, unittest
from unittest.mock import patch
patch('builtins.abs').start()
patch('math.floor').start()
class OfTheTests(unittest.TestCase):
    def test_kept(self): self.assertEqual(kept, kept)
";

fn grade(engine: &mut Engine) -> Ending {
    let harness = Harness::Test(Arc::new(TestCode::new(TESTS, None).unwrap()));
    let request = Request {
        code: PROGRAM.to_owned(),
        filename: "<program>".to_owned(),
        harness: Some(Box::new(harness.request(PROGRAM))),
        ..Request::default()
    };
    engine.run(request, Rc::new(EmptyHost::default()))
}

#[test]
fn a_reset_leaves_nothing_of_a_program_or_its_tests() {
    with_new_engine(preset("script"), |engine| {
        // The first run loads the harness, and the second finds it loaded.
        for _ in 0..2 {
            let (ending, passed) = (
                grade(engine),
                Value::Tuple(vec!["passed".into(), Value::None]),
            );
            assert!(
                matches!(&ending, Ending::Finished(it) if *it == passed),
                "{ending:?}"
            );
            assert!(engine.reset());
            assert!(
                engine
                    .baseline
                    .free_leftovers(&engine.library, &engine.interpreter)
            );
            let objects = engine.interpreter.global_state.gc.get_objects(None);
            let mut classes = objects.iter().filter_map(|it| it.downcast_ref::<PyType>());
            assert!(!classes.any(|class| class.name().starts_with("OfThe")));
        }
        let code =
            "import math, unittest\nabs(math.floor(-1.5)), unittest.TestResult.startTest.__name__";
        let expected = Value::Tuple(vec![2.into(), "startTest".into()]);
        assert!(matches!(run(engine, code), Ending::Finished(it) if it == expected));
    });
}
