//! Values, exceptions, output and host functions.

use snipbox::{Allowlist, Finish, HostError, Sandbox, Snippet, Status, Stream, Value};

use crate::docker::harness::{PATIENCE, builder, options_or_skip, printed, unrestricted};

#[test]
fn outcomes_match_the_embedded_interpreters() {
    let options = options_or_skip!();
    let allowlist = Allowlist::preset("stdlib")
        .unwrap()
        .allow(["eval"])
        .unwrap();
    let sandboxes = [builder(options), Sandbox::builder().timeout(PATIENCE)];
    let [mut docker, mut embedded] = sandboxes.map(|it| {
        it.allowlist(allowlist.clone())
            .max_recursion(50)
            .build()
            .unwrap()
            .session()
    });
    let snippets = [
        "None, True, -2**70, 255, -128, 1.5, 'é\\ud800', b'\\xff', bytearray(1), {1: [()]}, {frozenset()}",
        "import collections, enum\nclass E(enum.IntEnum): A = 1\n\
         d = collections.OrderedDict(a=1, b=2); d.move_to_end('a')\nE.A, d, range(3), 1j",
        "x = []; x.append(x); x",
        "x = 0\nfor _ in range(500): x = [x]\nx",
        "class Odd:\n    def __repr__(self): raise ValueError\nOdd()",
        "def f(n): return n and f(n - 1) + 1\nf(48)",
        "try: f(49)\nexcept RecursionError: print('too deep')",
        "def g():\n    raise KeyError('k')\nprint('before')\ng()",
        "x = 1\ng()",
        "try:\n    g()\nexcept KeyError as error:\n    raise ValueError('é') from error",
        "é = 'é'; é + missing",
        "[1][2]",
        "import json\njson.loads('{')",
        "eval('missing')",
        "open('file')",
        "import os",
        "import urllib.request",
        "from sys import modules",
        "import random\nrandom._os",
        "len.__self__",
        "[1].append.__self__",
        "from . import sibling",
        "import sys\nsys.exit()",
        "sys.exit(0)",
        "sys.exit(3)",
        "sys.exit('why')",
        "print('warning', file=sys.stderr)",
    ];
    let mut wrong = Vec::new();
    for code in snippets {
        let [ours, theirs] = [&mut docker, &mut embedded].map(|session| {
            let outcome = session.run(code).unwrap();
            let error = outcome.error().map(|error| {
                let place = (error.line(), error.column(), error.end_column());
                format!("{place:?} {} {}", error.type_name(), error.traceback())
            });
            let (stdout, stderr) = (outcome.stdout(), outcome.stderr());
            format!(
                "{:?}",
                (
                    outcome.status(),
                    outcome.summary(),
                    stdout,
                    stderr,
                    outcome.value(),
                    error
                )
            )
        });
        if ours != theirs {
            wrong.push(format!("{code}\n  docker:   {ours}\n  embedded: {theirs}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn exceptions_come_with_type_line_and_traceback() {
    let sandbox = unrestricted(options_or_skip!());
    sandbox
        .workspace()
        .unwrap()
        .write("helper.py", "def fail():\n    int('x')")
        .unwrap();
    let mut session = sandbox.session();
    let outcome = session
        .run(Snippet::new("import helper\nhelper.fail()").filename("job.py"))
        .unwrap();
    let error = outcome.error().unwrap();
    assert_eq!(
        (error.type_name(), error.line(), error.column()),
        ("ValueError", Some(2), Some(1))
    );
    let expected = r#"Traceback (most recent call last):
  File "job.py", line 2, in <module>
    helper.fail()
  File "/sandbox/helper.py", line 2, in fail
    int('x')
ValueError: invalid literal for int() with base 10: 'x'
"#;
    assert_eq!(error.traceback(), expected);

    let unruly = "class E(Exception):\n    __cause__ = property(lambda _: 1 / 0)\nraise E";
    for (code, kind, line) in [
        ("print('not run')\nx = = 1", "SyntaxError", Some(2)),
        ("print('not run')\n(yield)", "SyntaxError", Some(2)),
        ("a\0b", "SyntaxError", None),
        ("def f(): f()\nf()", "RecursionError", Some(1)),
        ("input()", "EOFError", Some(1)),
        ("raise KeyboardInterrupt", "KeyboardInterrupt", Some(1)),
        (unruly, "E", None),
    ] {
        let outcome = session.run(code).unwrap();
        assert_eq!(
            (outcome.status(), outcome.stdout()),
            (Status::Error, ""),
            "{outcome:?}"
        );
        let error = outcome.error().unwrap();
        assert_eq!((error.type_name(), error.line()), (kind, line));
    }
}

#[test]
fn raw_output_and_a_subprocesss_arrive_in_order() {
    let code = r"
import os, subprocess, sys
print('a')
print('b', file=sys.stderr)
os.write(1, b'\xff\n')
subprocess.run('echo c', shell=True)
for letter in 'def':
    sys.stderr.write(letter)
    sys.stdout.write(letter.upper())
subprocess.run('echo g >&2', shell=True)";
    let mut streamed = String::new();
    let snippet = Snippet::new(code).on_output(|_: Stream, text: &str| streamed.push_str(text));
    let outcome = unrestricted(options_or_skip!()).run(snippet).unwrap();
    assert_eq!(
        (outcome.stdout(), outcome.stderr()),
        ("a\n\u{fffd}\nc\nDEF", "b\ndefg\n")
    );
    assert_eq!(streamed, "a\nb\n\u{fffd}\nc\ndDeEfFg\n");
}

#[test]
fn large_values_of_every_byte_pass_both_ways() {
    let bytes = Value::Bytes((0..=255).cycle().take(3 << 20).collect());
    let snippet = Snippet::new("echo(data)").input("data", &bytes);
    let snippet = snippet.function("echo", ["value"], |value: Value| Ok(value));
    let outcome = unrestricted(options_or_skip!()).run(snippet).unwrap();
    assert!(*outcome.value() == bytes, "{}", outcome.summary());
}

#[test]
fn host_functions_return_raise_and_finish() {
    let sandbox = builder(options_or_skip!())
        .function("double", ["n"], |n: i64| Ok(n * 2))
        .function("fail", [], || Err::<(), _>(HostError::new("KeyError", "k")))
        .function("answer", ["n"], |n: i64| Ok(Finish(n)));
    let sandbox = sandbox.build().unwrap();
    let threads = "
from concurrent.futures import ThreadPoolExecutor
print(list(ThreadPoolExecutor(8).map(double, range(200))) == list(range(0, 400, 2)))
try:
    fail()
except KeyError as error:
    print(error, double(n=2))";
    assert_eq!(printed(sandbox.run(threads)), "True\n'k' 4\n");

    let mut session = sandbox.session();
    for catcher in [
        "try: answer(7)\nexcept BaseException: pass",
        "import contextlib\nwith contextlib.suppress(BaseException): answer(7)",
        "def f():\n    try: answer(7)\n    finally: return\nf()",
    ] {
        let outcome = session
            .run(format!("step = 1\n{catcher}\nstep = 2"))
            .unwrap();
        assert_eq!(
            (outcome.value(), outcome.state_lost()),
            (&Value::from(7), false)
        );
        assert_eq!(printed(session.run("print(step)")), "1\n");
    }
}
