//! The preset `script` in a container: stdin, patches, the snippet's own modules and denials.

use snipbox::{Session, Snippet, Status};

use crate::docker::harness::{options_or_skip, printed, session_under, unrestricted};

const SCRIPT: &str = "extends = 'script'";

/// The status, and the names that were denied.
fn denials(session: &mut Session, code: &str) -> String {
    let outcome = session.run(code).unwrap();
    let names = outcome.denials().iter().map(|denial| denial.name());
    format!("{} {}", outcome.status(), Vec::from_iter(names).join(" "))
}

#[test]
fn every_way_to_stdin_reads_the_runs_own() {
    let mut session = session_under(options_or_skip!(), SCRIPT);
    printed(session.run("import fileinput, io, os, pathlib, sys"));
    for read in [
        "input() + '\\n' + input()",
        "sys.stdin.read()",
        "''.join(sys.stdin)",
        "sys.stdin.buffer.read().decode()",
        "open(0).read()",
        "open(sys.stdin.fileno(), 'rb', buffering=0, closefd=False).read().decode()",
        "io.open(file='/dev/stdin', encoding='utf-8').read()",
        "os.fdopen(0).read()",
        "(os.read(0, 1) + os.read(0, 99)).decode()",
        "''.join(fileinput.input())",
    ] {
        let outcome = session.run(Snippet::new(read).stdin("é\n2")).unwrap();
        assert_eq!(*outcome.value(), "é\n2".into(), "{read}: {outcome:?}");
    }
    printed(session.run(Snippet::new("input()\nexit()").stdin("read\nleft over\n")));
    assert_eq!(
        printed(session.run("print(repr(sys.stdin.read()))")),
        "''\n"
    );
    let large = Snippet::new("print(sum(map(int, sys.stdin)))").stdin("1\n".repeat(400_000));
    assert_eq!(printed(session.run(large)), "400000\n");
}

#[test]
fn a_file_at_descriptor_zero_is_read_in_place_of_stdin() {
    let code = "
import os, subprocess
print(subprocess.run('cat', capture_output=True).stdout)
open('own', 'w').write('own')
os.dup2(os.open('own', os.O_RDONLY), 0)
print(input())";
    let sandbox = unrestricted(options_or_skip!());
    let stdout = printed(sandbox.run(Snippet::new(code).stdin("given")));
    assert_eq!(stdout, "b''\nown\n");
}

#[test]
fn a_patch_reaches_the_snippet_and_the_library_and_is_undone() {
    let code = "
import io, os, pathlib, sys, tempfile, time
from unittest import mock
with mock.patch('os.path.exists', return_value=True), mock.patch('os.getcwd', return_value='/x'):
    print(os.path.exists('absent'), os.getcwd(), os.path.abspath('y'))
with mock.patch('builtins.open', mock.mock_open(read_data='text')), mock.patch('builtins.input', str):
    print(open('absent').read(), input('typed'))
with mock.patch.object(time, 'sleep') as sleep, mock.patch('sys.stdout', io.StringIO()) as out:
    print('hidden')
    print('warning', file=sys.stderr)
with mock.patch('builtins.eval', len):
    print(eval('123'))
tempfile.tempdir = '/sandbox'
print(sleep.call_count, repr(out.getvalue()), tempfile.gettempdir())
print(os.path.exists('absent'), os.getcwd(), open, eval('123'))";
    assert_eq!(
        printed(session_under(options_or_skip!(), SCRIPT).run(code)),
        "True /x /x/y\ntext typed\n3\n0 'hidden\\n' /sandbox\n\
         False /sandbox <built-in function open> 123\n"
    );
}

#[test]
fn a_file_of_the_snippets_runs_under_its_allowlist() {
    let options = options_or_skip!();
    let mut session = session_under(options.clone(), SCRIPT);
    let snippet = Snippet::new("import good\nprint(good.Own.__subclasses__(), good.root(9))")
        .file("good.py", "from math import isqrt as root\nclass Own: pass")
        .file("bad.py", "\nimport ctypes")
        .file("worse.py", "compile")
        .file("ctypes/notes.txt", "");
    assert_eq!(printed(session.run(snippet)), "[] 3\n");
    assert_eq!(denials(&mut session, "import worse"), "denied compile");
    let outcome = session.run("import bad").unwrap();
    assert_eq!(outcome.status(), Status::Denied);
    let traceback = outcome.error().unwrap().traceback();
    assert!(
        traceback.contains("\"/sandbox/bad.py\", line 2"),
        "{traceback}"
    );

    let snippet = Snippet::new("import good").file("good.py", "");
    let outcome = session_under(options, "extends = 'stdlib'").run(snippet);
    assert_eq!(outcome.unwrap().status(), Status::Denied);
}

#[test]
fn denials_are_listed_caught_or_not() {
    let mut session = session_under(options_or_skip!(), SCRIPT);
    for (code, expected) in [
        (
            "try: import numpy\nexcept ModuleNotFoundError: pass",
            "ok numpy",
        ),
        (
            "for _ in 'ab':\n try: compile\n except Exception: pass",
            "ok compile",
        ),
        (
            "import os\nhasattr(os, 'fork')\nos.system",
            "denied os.fork os.system",
        ),
        ("getattr(len, '__self__', 0)", "ok __self__"),
        (
            "import builtins\nbuiltins.compile",
            "denied builtins.compile",
        ),
        (
            "import pickle\npickle.loads(b'csubprocess\\nrun\\n.')",
            "denied subprocess",
        ),
        (
            "from __future__ import annotations\nx: help = 1\nassert False or x",
            "ok ",
        ),
        (
            "eval('help', {'__builtins__': {}}, {'help': 1}), eval('help', {}, {'help': 1})",
            "ok ",
        ),
        ("help = 1", "ok "),
        ("help", "ok "),
    ] {
        assert_eq!(denials(&mut session, code), expected, "{code}");
    }
}
