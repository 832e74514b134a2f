use snipbox::workbench::{self, CheckOptions, Script, SuggestOptions, Suggested, Suggestion};
use snipbox::{Allowlist, Status};

use super::{allowlist, sandbox, suggestion};

fn granted(suggestion: &Suggestion) -> Vec<&str> {
    let entries = suggestion.builtins.iter().chain(&suggestion.modules);
    entries
        .map(|Suggested { name, .. }| name.as_str())
        .collect()
}

#[test]
fn every_entry_is_needed_and_together_they_are_enough() {
    for (code, expected) in [
        ("x = 1", ""),
        (
            "class E(ValueError): pass\ntry: raise E\nexcept (KeyError, E): print()",
            "KeyError ValueError class print",
        ),
        (
            "import math as m\nfrom json import dumps\ndumps(m.sqrt(4))",
            "json.dumps math.sqrt",
        ),
        ("import math", "math"),
        ("import math\n(lambda m: m.pi)(math), math.e", "math"),
        ("from math import *\npow(2, floor(2))", "math"),
        (
            "import urllib, urllib.parse\nurllib.parse.quote('a')",
            "urllib.parse.quote",
        ),
        (
            "from collections import abc\nabc.Set",
            "collections.abc.Set",
        ),
        (
            "import typing\ndef f(x: typing.List[bool]): pass",
            "typing.List",
        ),
        ("eval('1')", "eval"),
        ("import sys\n[sys][0].maxsize, sys.stdin", "sys sys.stdin"),
        ("from io import *\nStringIO, FileIO", "io io.FileIO"),
        ("from io import *\nopen, BytesIO", "open io"),
        ("import operator\noperator.__add__", "operator.__add__"),
        ("import builtins\nbuiltins.abs", "abs builtins.abs"),
        ("import os\nos.path.join('a')", "os.path.join"),
        ("import asyncio\nawait asyncio.sleep(0)", "asyncio.sleep"),
    ] {
        let suggestion = suggestion(code);
        assert_eq!(granted(&suggestion).join(" "), expected, "{code}");
        let status = |toml: &str| sandbox(&allowlist(toml)).run(code).unwrap().status();
        let toml = suggestion.to_toml();
        assert_eq!(status(&toml), Status::Ok, "{toml}");
        for entry in toml.lines().filter(|line| line.starts_with("    ")) {
            // A name that `import *` did not bring is merely undefined.
            let without = status(&toml.replace(entry, ""));
            assert!(
                without == Status::Denied || (without == Status::Error && code.contains('*')),
                "{entry} in {toml}"
            );
        }
    }
}

#[test]
fn what_needs_docker_is_reported_and_not_granted() {
    let scripts = [Script::new(
        "a.py",
        "import socket, numpy as np\nprint(help(socket.AF_INET), np.linalg.inv, len.__self__)",
    )];
    let unmet = |suggestion: &Suggestion| {
        suggestion
            .unmet
            .iter()
            .map(|it| it.name.clone())
            .collect::<Vec<_>>()
    };
    let embedded = workbench::suggest(&scripts, &SuggestOptions::new());
    assert_eq!(granted(&embedded), ["len", "print"]);
    assert_eq!(unmet(&embedded), ["socket", "numpy", "help", "__self__"]);
    assert!(!allowlist(&embedded.to_toml()).needs_docker());

    let docker = workbench::suggest(
        &scripts,
        &SuggestOptions::new().check_options(CheckOptions::new().docker(true)),
    );
    assert_eq!(
        granted(&docker),
        ["help", "len", "print", "numpy.linalg", "socket.AF_INET"]
    );
    assert_eq!(unmet(&docker), ["__self__"]);
}

#[test]
fn a_file_name_cannot_add_a_line() {
    let scripts = [Script::new("a\n\"eval\", #\r\x1b.py", "abs(help)")];
    let toml = workbench::suggest(&scripts, &SuggestOptions::new()).to_toml();
    assert_eq!(allowlist(&toml).builtins().collect::<Vec<_>>(), ["abs"]);
}

#[test]
fn a_long_snippet_raises_max_source() {
    let toml = suggestion(&"#".repeat((1 << 20) + 1)).to_toml();
    assert_eq!(
        Allowlist::from_toml(&toml).unwrap().limits().max_source,
        2 << 20
    );
}
