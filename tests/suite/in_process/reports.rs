use snipbox::{Allowlist, Sandbox, Status};

use super::{builder, run};
use crate::support::assert_contains;

#[test]
fn the_default_grants_eight_builtins_in_every_kind_of_scope() {
    let granted = "print(len(list(range(2))), str(int(float(1))), dict())";
    assert_eq!(run(Sandbox::builder(), granted).stdout(), "2 1 {}\n");
    let with_class =
        || Sandbox::builder().allowlist(Allowlist::default().allow(["class"]).unwrap());
    for code in [
        "abs",
        "(lambda: abs)()",
        "[abs for _ in 'a']",
        "list(abs for _ in 'a')",
        "class A: b = abs",
    ] {
        let outcome = run(with_class(), code);
        assert_eq!(
            (outcome.status(), outcome.summary()),
            (Status::Denied, "Error: name 'abs' is not defined"),
            "{code}"
        );
    }
}

#[test]
fn only_what_a_grant_would_mend_is_denied() {
    for code in [
        "pritn(1)",
        "del max",
        "def g():\n (lambda: id)()\n id = 1\ng()",
        "import math\nmath.sqr",
        "from math import sqr",
        "from . import a",
        "().__globals__",
    ] {
        let allowlist = Allowlist::default().allow_modules(["math"]).unwrap();
        assert_eq!(
            run(Sandbox::builder().allowlist(allowlist), code).status(),
            Status::Error,
            "{code}"
        );
    }
}

#[test]
fn a_traceback_shows_only_the_snippets_frames() {
    let code = "import json\ndef load():\n    try:\n        json.loads('{')\n    except ValueError as error:\n        raise KeyError('é') from error\n'é' and load()";
    let outcome = run(builder(), code);
    let error = outcome.error().unwrap();
    assert_eq!(
        (error.type_name(), error.message(), error.line()),
        ("KeyError", "'é'", Some(6))
    );
    let files: Vec<_> = error
        .traceback()
        .lines()
        .filter(|line| line.starts_with("  File"))
        .collect();
    assert_eq!(
        files,
        [
            r#"  File "<snippet>", line 4, in load"#,
            r#"  File "<snippet>", line 7, in <module>"#,
            r#"  File "<snippet>", line 6, in load"#
        ]
    );
    assert_contains(error.traceback(), "json.decoder.JSONDecodeError: Expecting");
}

#[test]
fn columns_count_characters_of_the_text_as_written() {
    for (code, columns) in [
        ("'éé' and missing", (10, 17)),
        ("x = 'éé' and missing", (14, 21)),
        ("missing; 1", (1, 8)),
    ] {
        let outcome = run(builder(), code);
        let error = outcome.error().unwrap();
        assert_eq!(
            (error.column(), error.end_column()),
            (Some(columns.0), Some(columns.1)),
            "{code}"
        );
    }
}

#[test]
fn exit_ends_the_snippet_alone() {
    let exit = |code| {
        run(
            builder(),
            &format!("import sys\nsys.exit({code})\nprint('not reached')"),
        )
    };
    assert_eq!(
        [exit("").status(), exit("0").status(), exit("3").status()],
        [Status::Ok, Status::Ok, Status::Error]
    );
    assert_eq!(exit("0").stdout(), "");
}

#[test]
fn an_endless_or_huge_exception_gives_a_short_report() {
    let code = "first, second = KeyError('a' * 10**7), KeyError()\nfirst.__cause__, second.__cause__ = second, first\nraise first";
    let outcome = run(builder(), code);
    assert!(outcome.error().unwrap().traceback().len() < 100_000);
}

#[test]
fn a_granted_submodule_is_an_attribute_of_its_parent() {
    let code =
        "import collections, urllib\nprint(collections.abc.Set.__name__, urllib.parse.quote(' '))";
    assert_eq!(run(builder(), code).stdout(), "Set %20\n");
}

#[test]
fn a_long_snippet_runs_as_one_module() {
    let lines: String = (0..3000)
        .map(|n| format!("'text'\n@id\ndef f(): ...\nv{n} = {n}; \\\nlast = v{n}\n"))
        .collect();
    let outcome = run(
        builder(),
        &format!("'doc'\n{lines}print(__doc__)\nv0 + last"),
    );
    assert_eq!(
        (outcome.stdout(), outcome.value().to_string().as_str()),
        ("doc\n", "2999")
    );
    let failed = run(builder(), &format!("{lines}1 / 0"));
    assert_eq!(failed.error().unwrap().line(), Some(15_001));
    let unparsed = run(builder(), &format!("print(1)\n{lines}return"));
    assert_eq!(
        (unparsed.stdout(), unparsed.error().unwrap().line()),
        ("", Some(15_002))
    );
}

#[test]
fn nothing_reaches_the_real_streams() {
    let code = "import sys, warnings\nwarnings.filters, sys.stderr, sys.stdout = [], None, None\n\
        async def forgotten(): ...\nclass Noisy:\n    def __del__(self): 1 / 0\nforgotten(), Noisy(), ~True\n1";
    let ran = crate::support::snipbox(["run", "--json", "-a", "stdlib", "-c", code]);
    assert_eq!(
        (ran.json()["value"].as_i64(), ran.stderr.as_str()),
        (Some(1), "")
    );
}
