//! The names that the preset `script` brings: files, stdin and members that need their own entry.

use std::fs;
use std::path::Path;

use snipbox::workbench::{self, TestOptions};
use snipbox::{Allowlist, Sandbox, Snippet, Status};

use super::{allowlist, findings, sandbox, suggestion};
use crate::allowlist::folder;
use crate::support::{PATIENCE, Ran, assert_contains, command};

fn script() -> Allowlist {
    Allowlist::preset("script").unwrap()
}

#[test]
fn check_finds_what_the_interpreter_denies() {
    let (stdlib, script) = (Allowlist::preset("stdlib").unwrap(), script());
    let modules = allowlist("modules = ['sys', 'io', 're', 'os', 'builtins']");
    for (allowlist, code, expected) in [
        (&stdlib, "open", "open"),
        (&stdlib, "import unittest", "unittest"),
        (&stdlib, "import re\nre.Scanner", "re.Scanner"),
        (&modules, "import sys\nsys.stdout, sys.stdin", "sys.stdin"),
        (&modules, "from io import StringIO, open", "io.open"),
        (&modules, "import os.path\nos.path.join('a')", ""),
        (&modules, "import builtins\nbuiltins.eval", "eval"),
        (&script, "import sys, re\nsys.stdin, re.Scanner, open", ""),
        (&script, "import asyncio\nawait asyncio.sleep(0)", ""),
        (&script, "import os\nos.system('true')", "os.system"),
        (&script, "import sqlite3", "sqlite3"),
    ] {
        let found = findings(allowlist, code).into_iter().map(|it| it.name);
        assert_eq!(Vec::from_iter(found).join(" "), expected, "{code}");
        let status = sandbox(allowlist).run(code).unwrap().status();
        let is_denied = !expected.is_empty();
        let wanted = if is_denied {
            Status::Denied
        } else {
            Status::Ok
        };
        assert_eq!(status, wanted, "{code}");
    }
}

#[test]
fn a_finding_names_the_preset_and_not_docker() {
    let found = findings(&Allowlist::preset("stdlib").unwrap(), "open\nimport os");
    assert_eq!(found.len(), 2);
    for finding in found {
        let hint = finding.hint.unwrap();
        assert_contains(&hint, "The preset 'script' has it.");
        assert!(
            finding.grant.is_some() && !hint.contains("Docker"),
            "{hint}"
        );
    }
}

#[test]
fn ordinary_scripts_pass_check_and_run_under_what_suggest_printed() {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snippets/scripts");
    for name in [
        "algo_aoc_open0",
        "algo_grid_bfs",
        "async_gather",
        "cli_argparse",
        "config_toml_ini",
        "json_version",
        "logging_pipeline",
        "re_scanner",
        "report_markdown",
        "report_zip",
        "test_unittest",
        "tools_threadpool",
        "tz_meeting",
        "xml_rss",
    ] {
        let read = |extension| fs::read_to_string(scripts.join(name).with_extension(extension));
        let code = read("py").unwrap();
        let found = findings(&script(), &code);
        assert!(found.is_empty(), "{name}: {found:#?}");

        let suggested = allowlist(&suggestion(&code).to_toml());
        let sandbox = Sandbox::builder().allowlist(suggested).timeout(PATIENCE);
        let snippet = Snippet::new(code).stdin(read("stdin").unwrap_or_default());
        let outcome = sandbox.build().unwrap().run(snippet).unwrap();
        assert_eq!(outcome.status(), Status::Ok, "{name}: {outcome:#?}");
        assert_eq!(outcome.stdout(), read("out").unwrap(), "{name}");
    }
}

#[test]
fn a_file_beside_the_snippet_is_imported_with_open() {
    let folder = folder(&[
        ("main.py", "import helper, shapes.round\nprint(helper.N)"),
        ("helper.py", "N = 7"),
        ("shapes/__init__.py", "from . import round"),
        ("shapes/round.py", ""),
    ]);
    let run = |line: &str| {
        let mut command = command(line.split(' '));
        Ran::from(command.current_dir(&folder).output().unwrap())
    };
    assert_eq!(run("check -a script .").code, Some(0));
    assert_contains(
        &run("check -a stdlib main.py").stdout,
        "importing your own 'helper' needs the builtin 'open'",
    );
    let suggested = run("suggest main.py").stdout;
    assert!(allowlist(&suggested).builtins().eq(["open", "print"]));
    fs::write(folder.path().join("new.toml"), suggested).unwrap();
    assert_eq!(run("run -a new.toml --workspace . main.py").stdout, "7\n");
}

#[test]
fn a_case_has_its_own_stdin_and_files() {
    let cases = allowlist(
        r#"
extends = "script"

[[case]]
code = "input() + open('data/in.txt').read()"
stdin = "a\n"
files = { "data/in.txt" = "b" }
value = "ab"

[[case]]
code = "import os, sys\nsys.stdin.read(), os.listdir()"
value = ["", []]
"#,
    );
    let report = workbench::test(&sandbox(&cases), &TestOptions::new(), |_| {}).unwrap();
    assert!(report.passed() && report.cases.len() == 2, "{report:#?}");
}

#[test]
fn a_mistake_in_a_case_s_files_has_its_place() {
    for (key, cause) in [
        ("stdin = 1", "3:9: stdin must be a string"),
        ("files = ['a']", "3:9: files must be a table of paths"),
        ("files = { in.csv = '' }", "a path with a dot needs quotes"),
    ] {
        let error = Allowlist::from_toml(&format!("[[case]]\ncode = '1'\n{key}")).unwrap_err();
        assert_contains(&error.to_string(), cause);
    }
    let outside = allowlist("[[case]]\ncode = '1'\nfiles = { '../a' = '' }");
    let error = workbench::test(&sandbox(&outside), &TestOptions::new(), |_| {}).unwrap_err();
    assert_contains(&error.to_string(), "<toml>:1:1: ");
    assert_contains(&error.to_string(), "../a");
}
