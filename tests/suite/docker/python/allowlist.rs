//! The allowlist inside a container.

use snipbox::{Session, Status};

use crate::docker::harness::{options_or_skip, session_under};

/// Each case is a snippet and how it ends: its value, or its status and exception.
#[track_caller]
fn check(mut session: Session, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (code, expected) in cases {
        let outcome = session.run(*code).unwrap();
        let ending = match outcome.error() {
            Some(error) => format!("{} {}", outcome.status(), error.type_name()),
            None => outcome.value().to_string(),
        };
        let has_hint = outcome.error().is_some_and(|error| error.hint().is_some());
        if ending != *expected || (outcome.status() == Status::Denied && !has_hint) {
            wrong.push(format!(
                "{code}: expected {expected}, got {ending}: {outcome:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn minimal_grants_eight_builtins() {
    check(
        session_under(options_or_skip!(), "extends = 'minimal'"),
        &[
            ("len(list(range(3))), __name__", "(3, '__main__')"),
            ("open('/etc/passwd')", "denied NameError"),
            (
                "def f(): return [sum(x) for x in [[]]]\nf()",
                "denied NameError",
            ),
            ("eval('1')", "denied NameError"),
            ("__import__('os')", "denied NameError"),
            ("__builtins__", "denied NameError"),
            ("class A: pass", "denied NameError"),
            ("import math", "denied ImportError"),
            ("import absent", "denied ImportError"),
            ("from . import sibling", "error ImportError"),
            ("len.__self__", "denied AttributeError"),
            ("f.__globals__", "denied AttributeError"),
            ("(x for x in []).gi_frame", "denied AttributeError"),
            (
                "().__class__.__base__.__subclasses__()",
                "denied AttributeError",
            ),
            ("f.__code__.co_name", "'f'"),
            ("try: open\nexcept: caught = 1\ncaught", "1"),
            ("if False: __import__", "None"),
            ("pritn(1)", "error NameError"),
        ],
    );
}

#[test]
fn modules_hold_only_what_is_granted() {
    let allowlist = "
        extends = 'standard'
        builtins = ['eval', 'exec', 'open', 'getattr', 'hasattr']
        modules = ['math', 'json.dumps', 'urllib.parse', 'collections', 'os', 'six', 'absent',
                   'datetime', 'dataclasses', 'sys.stdout', 'io.StringIO', 'random']
        deny = ['math.factorial', 'os.system', 'os.path.join']";
    check(
        session_under(options_or_skip!(), allowlist),
        &[
            (
                "import math; math.isqrt(17), type(math).__name__",
                "(4, 'module')",
            ),
            ("__import__", "denied NameError"),
            ("math.factorial", "denied AttributeError"),
            ("from math import factorial", "denied ImportError"),
            ("math.misspelt", "error AttributeError"),
            ("from math import misspelt", "error ImportError"),
            ("from math import *\nfloor(pi)", "3"),
            ("factorial", "error NameError"),
            ("from json import dumps; dumps([])", "'[]'"),
            ("import json; json.loads", "denied AttributeError"),
            ("import json.decoder", "denied ImportError"),
            ("import random; random._os", "denied AttributeError"),
            ("import urllib.parse; urllib.parse.quote(' ')", "'%20'"),
            (
                "from urllib import parse; import urllib.parse as same; parse is same",
                "True",
            ),
            ("from urllib import request", "denied ImportError"),
            ("import collections.abc", "denied ImportError"),
            ("import os.path; os.path.basename('a/b')", "'b'"),
            ("os.path.join", "denied AttributeError"),
            ("os.system", "denied AttributeError"),
            ("import six; six.PY3", "True"),
            ("import absent", "error ModuleNotFoundError"),
            ("open('file', 'w').write('text')", "4"),
            (
                "import datetime; datetime.datetime.strptime('2001', '%Y').year",
                "2001",
            ),
            (
                "import dataclasses\n@dataclasses.dataclass\nclass P: x: int\nrepr(P(1))",
                "'P(x=1)'",
            ),
            (
                "import io, sys\nreal, sys.stdout = sys.stdout, io.StringIO()\nprint(1)\nsys.stdout.getvalue()",
                "'1\\n'",
            ),
            ("(lambda x: eval(' x + 1'))(1)", "2"),
            ("exec('y = 5'); y", "5"),
            ("eval('compile', {})", "denied NameError"),
            ("eval('__import__')", "denied NameError"),
            ("exec('import socket', {})", "denied ImportError"),
            ("getattr(len, '__self__')", "denied AttributeError"),
            (
                "hasattr(len, '__self__'), getattr(len, '__self__', 1)",
                "(False, 1)",
            ),
            (
                "raise NameError(\"name 'compile' is not defined\")",
                "error NameError",
            ),
            ("raise ImportError('mine')", "error ImportError"),
        ],
    );
}

#[test]
fn unrestricted_can_still_deny() {
    let allowlist = "extends = 'unrestricted'\ndeny = ['open', 'socket', 'os.system']";
    check(
        session_under(options_or_skip!(), allowlist),
        &[
            ("open", "denied NameError"),
            ("import socket", "denied ImportError"),
            ("__import__('socket')", "denied ImportError"),
            ("import os; os.system", "denied AttributeError"),
            ("os.getcwd(), os.path.basename('a/b')", "('/sandbox', 'b')"),
            (
                "import json.decoder; json.decoder.__name__",
                "'json.decoder'",
            ),
            ("class A: pass\nlen.__self__.__name__", "'builtins'"),
        ],
    );
}

#[test]
fn a_denied_name_of_any_length_gets_a_short_hint() {
    let mut session = session_under(options_or_skip!(), "extends = 'stdlib'");
    let outcome = session
        .run(format!("import {}", "a".repeat(100_000)))
        .unwrap();
    assert!(outcome.error().unwrap().hint().unwrap().len() < 3000);
}
