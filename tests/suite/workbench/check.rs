use snipbox::workbench::{self, CheckOptions, FindingKind, Script};
use snipbox::{Allowlist, Status};

use super::{allowlist, findings, sandbox};
use crate::support::assert_contains;

const LIST: &str = "extends = 'minimal'
builtins = ['class', 'Exception', 'getattr']
modules = ['math', 'json.dumps', 'collections', 'contextlib', 'dataclasses', 'sys', 'urllib.parse.quote']
deny = ['math.factorial']";

/// Each snippet, and the names that `check` finds in it under `LIST`.
const SCOPES: &[(&str, &str)] = &[
    (
        "def f(open, *sum, max=1, **min): return open, sum, max, min\nf(1)",
        "",
    ),
    ("def f(open=open): pass", "open"),
    ("(lambda abs: abs)(1), [sum for sum in [1]]", ""),
    ("[sum for sum in [1]], sum", "sum"),
    ("[sum for sum in sum]", "sum"),
    (
        "def f():\n max = 1\n def g(): return max\n return g()\nf()",
        "",
    ),
    (
        "def f():\n max = 1\n def g():\n  nonlocal max\n  max += 1\n g()\nf()",
        "",
    ),
    (
        "def f():\n max = 1\n def g():\n  global max\n  return max\n g()\nf()",
        "max",
    ),
    ("def f():\n global max\n max = 1\nf()\nmax", ""),
    ("def f():\n global max\n max = 1\nmax", "max"),
    ("def f():\n global max\n max = 1\n yield\nf()\nmax", "max"),
    ("max = 1\ndef f():\n global max\n del max\nf()\nmax", "max"),
    ("class A:\n id = 1\n b = id", ""),
    ("class A:\n id = id", "id"),
    ("class A:\n id = 1\n def f(self): return id\nA().f()", "id"),
    ("class A:\n id = 1\n b = [id for _ in [1]]", "id"),
    ("def f(id):\n class A:\n  id = id\nf(1)", "id"),
    ("class A:\n def f(): return id\n f()\nid = 1", "id"),
    ("class A:\n def f(self): return id\nid = 1\nA().f()", ""),
    ("class A:\n b = [*(id for _ in [1])]\nid = 1", "id"),
    ("class A:\n @(lambda f: f())\n def f(): id\nid = 1", "id"),
    ("def f(id):\n class A:\n  id: int\n  b = id\nf(1)", "id"),
    ("sum = sum([1])", "sum"),
    ("sum += 1", "sum"),
    ("sum = 0\nsum += 1", ""),
    ("sum: int\nsum", "sum"),
    (
        "def main(): return filter(1)\ndef filter(x): pass\nmain()",
        "",
    ),
    (
        "def a(): return b()\ndef b(): return filter\na()\nfilter = 1",
        "filter",
    ),
    (
        "def main(): return input\nif True:\n input = 1\n main()",
        "",
    ),
    ("if []: max = 1\nmax", "max"),
    (
        "if []: max = 1\nelif 1: max = 2\nelse: raise Exception\nmax",
        "",
    ),
    ("for id in []: pass\nid", "id"),
    ("for id in range(2): pass\nid", ""),
    ("while True:\n id = 1\n break\nid", ""),
    ("id = 1\nid\ndel id", ""),
    ("id = 1\nfor n in [0, 1]:\n id\n del id", "id"),
    ("try: 1 / 0\nexcept Exception as id: id", ""),
    ("id = 1\ntry: 1 / 0\nexcept Exception as id: pass\nid", "id"),
    ("try: id = 1 / 0\nexcept Exception: pass\nid", "id"),
    (
        "import contextlib\nwith contextlib.suppress(Exception): id = 1 / 0\nid",
        "id",
    ),
    ("(id := 1) and id", ""),
    ("0 and (id := 1)\nid", "id"),
    ("def f():\n [id := n for n in [1]]\n return id\nf()", ""),
    (
        "match [1, {}]:\n case [id, {**max}, *min]: id, max, min",
        "",
    ),
    ("match 1:\n case bool(): pass", "bool"),
    ("def f[set](x: set): return set\nf(1)", ""),
    ("f'{1:{abs(2)}}'", "abs"),
    ("ａｂｓ(1)", "abs"),
    ("dict(open=1), {'sum': 1}.get('open')  # eval", ""),
    ("True, None, __name__, __debug__, ...", ""),
    ("def f(x: bool) -> set:\n y: tuple = 1\nf(1)", ""),
    ("def f(x: bool): pass\nf.__annotations__", "bool"),
    ("__import__('math')", "__import__"),
];

const MODULES: &[(&str, &str)] = &[
    ("import os, math, re\nos.system", "os re os.system"),
    ("import io\nio.StringIO, io.open", "io io.open"),
    ("import json\njson.codecs", "json.codecs"),
    (
        "import json\njson.encoder.re",
        "json.encoder json.encoder.re",
    ),
    ("from collections import _sys", "collections._sys"),
    ("import json\njson.__version__", "json.__version__"),
    (
        "import urllib.parse\nurllib.request.urlopen",
        "urllib.request",
    ),
    ("from os import path", "os os.path"),
    ("from __future__ import annotations", "__future__"),
    (
        "import math as m\nm.sqrt(4), m.factorial(3), m.__name__",
        "math.factorial",
    ),
    (
        "import math\nm = math\ndef f(): return m.factorial\nf()",
        "math.factorial",
    ),
    ("import math\ngetattr(math, 'factorial')", "math.factorial"),
    ("import math\ngetattr(math, 'factorial', None)", ""),
    (
        "import math\nclass A: factorial = 1\n(lambda math: math.factorial)(A)",
        "",
    ),
    ("from json import dumps, loads as dumps", "json.loads"),
    ("from math import *\npow(2, 2)", ""),
    (
        "import urllib.parse\nurllib.parse.quote, urllib.parse.urljoin",
        "urllib.parse.urljoin",
    ),
    ("from urllib import parse\nparse.quote", ""),
    ("from collections import abc", "collections.abc"),
    ("import collections\ncollections.abc.Set", "collections.abc"),
    ("import sys\nsys.maxsize, sys.modules", "sys.modules"),
];

const ATTRIBUTES: &[(&str, &str)] = &[
    ("len.__self__.eval", "__self__"),
    ("__builtins__", "__builtins__"),
    (
        "import collections\nclass A(collections.Counter): pass\nA.update.__code__",
        "__code__",
    ),
    (
        "import json\n@(lambda f: json.dumps)\ndef f(): pass\nf.__code__",
        "__code__",
    ),
    ("x = len\nx.__self__", "__self__"),
    ("().__class__.__base__.__subclasses__()", "__subclasses__"),
    (
        "class A: pass\nA.__base__.__subclasses__()",
        "__subclasses__",
    ),
    (
        "class A:\n def f(self): pass\na = A()\nA.__subclasses__(), a.f.__self__",
        "",
    ),
    ("def f(x=1): pass\nf.__defaults__, f.__code__", ""),
    ("def f(): pass\nf.__globals__", "__globals__"),
    ("import json\njson.dumps.__code__", "__code__"),
    ("(n for n in [1]).gi_frame", "gi_frame"),
    ("getattr(len, '__self__')", "__self__"),
];

fn names(allowlist: &Allowlist, code: &str) -> String {
    let names: Vec<_> = findings(allowlist, code)
        .into_iter()
        .map(|finding| finding.name)
        .collect();
    names.join(" ")
}

fn table() -> impl Iterator<Item = (&'static str, &'static str)> {
    [SCOPES, MODULES, ATTRIBUTES].concat().into_iter()
}

#[test]
fn finds_what_would_be_denied() {
    let allowlist = allowlist(LIST);
    let found = table().map(|(code, expected)| (code, expected, names(&allowlist, code)));
    assert_eq!(
        found
            .filter(|(_, expected, found)| expected != found)
            .collect::<Vec<_>>(),
        []
    );
}

#[test]
fn the_interpreter_agrees() {
    let sandbox = sandbox(&allowlist(LIST));
    let disagreements = table().filter_map(|(code, expected)| {
        let outcome = sandbox.run(code).unwrap();
        let status = if expected.is_empty() {
            Status::Ok
        } else {
            Status::Denied
        };
        (outcome.status() != status).then(|| (code, outcome.status(), outcome.summary().to_owned()))
    });
    assert_eq!(disagreements.collect::<Vec<_>>(), []);
}

#[test]
fn a_misspelt_name_is_no_denial() {
    assert_eq!(names(&allowlist(LIST), "import math\npirnt(math.sqr)"), "");
}

#[test]
fn a_finding_has_its_span_and_the_line_to_add() {
    let found = findings(
        &Allowlist::default(),
        "x = 1\r\nprint('é', sum([]), help)\r\n@x\r\nclass   A: pass",
    );
    let summary: Vec<_> = found
        .iter()
        .map(|it| {
            (
                it.place.line,
                it.place.column,
                it.end_column,
                it.grant.as_deref(),
            )
        })
        .collect();
    assert_eq!(
        summary,
        [
            (2, 12, 15, Some("builtins = [\"sum\"]")),
            (2, 21, 25, None),
            (4, 1, 10, Some("builtins = [\"class\"]"))
        ]
    );
}

#[test]
fn inputs_and_host_functions_are_no_findings() {
    let scripts = [Script::new("a.py", "def f(): return open(input), id")];
    let options = CheckOptions::new().define(["open", "input"]);
    let found = workbench::check(&Allowlist::default(), &scripts, &options).findings;
    assert_eq!(
        found
            .iter()
            .map(|finding| &finding.name)
            .collect::<Vec<_>>(),
        ["id"]
    );
}

#[test]
fn docker_evaluates_annotations_and_grants_more() {
    let docker = allowlist(
        "modules = ['os', 'io', 'numpy', '__future__']\ndeny = ['os.system', 'numpy.linalg.inv']",
    );
    assert_eq!(
        names(
            &docker,
            "import io, os.path, numpy as np\nio.open, os.path.join, np.linalg.det"
        ),
        ""
    );
    assert_eq!(
        names(&docker, "import os\nos.system\ndef f(x: bool): pass"),
        "os.system bool"
    );
    assert_eq!(
        names(&docker, "import numpy as np\nnp.linalg.inv"),
        "numpy.linalg.inv"
    );
    assert_eq!(
        names(
            &docker,
            "from __future__ import annotations\ndef f(x: bool): pass"
        ),
        ""
    );
    let most = allowlist("extends = 'unrestricted'\ndeny = ['eval', 'socket']");
    assert_eq!(
        names(&most, "import pandas, socket\nopen, eval, len.__self__"),
        "socket eval"
    );
}

#[test]
fn syntax_errors_are_findings() {
    for (code, line) in [
        ("x = 1\nprint(", 2),
        ("\nreturn", 2),
        ("def f():\n nonlocal x", 2),
        ("break", 1),
        ("await x\ndef f(): await x", 2),
    ] {
        let found = findings(&Allowlist::default(), code);
        assert_eq!(
            found
                .iter()
                .map(|it| (it.kind, it.place.line))
                .collect::<Vec<_>>(),
            [(FindingKind::Syntax, line)],
            "{code}"
        );
    }
}

#[test]
fn survives_source_of_any_depth() {
    let fill = |piece: &str, size: usize| piece.repeat((size - 1) / piece.len()) + "1";
    let pieces = [
        "1+",
        "-",
        "(",
        "[",
        "not ",
        "a.",
        "f()",
        "2**",
        "lambda a,b:",
        "yield a,",
        "1 if a else ",
        "f'{",
        "{1:",
        "[x for x in ",
        "await ",
        "*",
        "if a:",
        "x[0],(",
        "(]",
    ];
    for piece in pieces {
        for size in [19_000, 1 << 20] {
            let found = findings(&Allowlist::default(), &fill(piece, size));
            let is_valid = size == 19_000 && ["1+", "not ", "2**", "1 if a else "].contains(&piece);
            assert_eq!(
                found.iter().map(|it| it.kind).collect::<Vec<_>>(),
                Vec::from_iter((!is_valid).then_some(FindingKind::Syntax)),
                "{piece}"
            );
        }
    }
    let indented: String = (0..1000)
        .map(|depth| format!("{}if 1:\n", " ".repeat(depth)))
        .collect();
    assert_contains(
        &findings(&Allowlist::default(), &indented)[0].message,
        "nested too deeply",
    );
}

#[test]
fn long_flat_source_is_read_whole() {
    let code = format!(
        "x = {}1\ny = [{}]",
        "1+".repeat(500),
        "abs(-1),".repeat(30_000)
    );
    let check = workbench::check(
        &Allowlist::default(),
        &[Script::new("a.py", &code)],
        &CheckOptions::new(),
    );
    assert_eq!((check.findings.len(), check.omitted), (10_000, 20_000));
    assert_eq!(names(&allowlist("limits.max_source = 5"), "x = 1"), "");
    assert_eq!(
        names(&allowlist("limits.max_source = 5"), "x = 12"),
        "max_source"
    );
}
