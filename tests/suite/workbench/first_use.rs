//! The commands as a new user tries them: with folders, the wrong argument, or in a CI job.

use serde_json::json;
use snipbox::Allowlist;
use snipbox::workbench::{self, CheckOptions, Script, SuggestOptions};
use tempfile::TempDir;

use super::allowlist;
use crate::allowlist::folder;
use crate::support::{Ran, assert_contains, command, snipbox};

fn run(folder: &TempDir, line: &str) -> Ran {
    command(line.split(' '))
        .current_dir(folder)
        .output()
        .unwrap()
        .into()
}

#[test]
fn an_allowlist_is_not_taken_for_a_snippet() {
    let folder = folder(&[("agent.toml", "builtins = ['sum']")]);
    for line in ["check agent.toml", "suggest agent.toml"] {
        let ran = run(&folder, line);
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
        assert_contains(&ran.stderr, "-a agent.toml");
    }
}

#[test]
fn check_refuses_what_run_refuses_at_the_level_that_is_named() {
    let folder = folder(&[("a.toml", "modules = ['numpy']")]);
    for level in ["in-process", "process"] {
        let [check, run] = ["check", "run"].map(|name| {
            run(
                &folder,
                &format!("{name} -a a.toml -c 1 --isolation {level}"),
            )
        });
        assert_eq!((check.code, check.stderr), (Some(2), run.stderr));
    }
    for line in [
        "check -a a.toml -c 1",
        "check -a a.toml -c 1 --isolation docker",
    ] {
        assert_eq!(run(&folder, line).code, Some(0));
    }
}

#[test]
fn check_and_suggest_search_folders() {
    let folder = folder(&[
        ("src/a.py", "sum"),
        ("src/deep/b.py", "max"),
        ("src/agent.toml", "builtins = ['sum']"),
        ("src/.hidden/c.py", "min"),
        ("src/venv/pyvenv.cfg", ""),
        ("src/venv/d.py", "min"),
        ("empty/notes.txt", ""),
    ]);
    let check = run(&folder, "check --json src").json();
    assert_eq!(
        (&check["files"], &check["findings"][1]["file"]),
        (&json!(2), &json!("src/deep/b.py"))
    );
    let suggested = allowlist(&run(&folder, "suggest src").stdout);
    assert!(suggested.builtins().eq(["max", "sum"]));
    assert_contains(&run(&folder, "check empty").stderr, "holds no *.py file");
}

#[test]
fn audit_takes_several_allowlists() {
    let folder = folder(&[
        ("all/a.toml", "builtins = ['sum']"),
        ("all/docker/b.toml", "modules = ['numpy']"),
    ]);
    let ran = run(&folder, "audit minimal all");
    assert_eq!(
        (ran.code, ran.stdout.matches("audit result: ok").count()),
        (Some(0), 2)
    );
    assert_contains(&ran.stdout, "skipped all/docker/b.toml");
    let report = run(&folder, "audit --json minimal all").json();
    assert_eq!(report["ok"], true);
    assert_eq!(report["allowlists"][1]["allowlist"], "all/a.toml");
    assert_eq!(report["allowlists"][1]["findings"], json!([]));
    assert_eq!(report["skipped"], json!(["all/docker/b.toml"]));
    assert_eq!(run(&folder, "audit all/docker").code, Some(1));
    assert_eq!(
        run(&folder, "audit minimal all/docker/b.toml").code,
        Some(2)
    );
}

#[test]
fn suggest_starts_from_an_allowlist_and_lists_only_what_it_lacks() {
    let folder = folder(&[
        (
            "it's.toml",
            "extends = 'minimal'\nmodules = ['math']\ndeny = ['math.pi', 'math.e']",
        ),
        (
            "a.py",
            "import io, math, json\nprint(sum([math.pi, math.tau]), json.dumps(1), io, math)",
        ),
    ]);
    let suggest = |flags: &str| {
        let toml = run(&folder, &format!("suggest {flags} a.py")).stdout;
        std::fs::write(folder.path().join("new.toml"), &toml).unwrap();
        assert_eq!(run(&folder, "run -a new.toml a.py").code, Some(0), "{toml}");
        let entries = toml
            .lines()
            .filter_map(|line| line.strip_prefix("    \"")?.split('"').next());
        entries.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(suggest("-a stdlib"), "");
    assert_eq!(suggest("--extends standard"), "io json.dumps math");
    assert_eq!(suggest("-a it's.toml"), "sum io json.dumps math.pi");
    // The denial of `math.e` stays.
    assert_eq!(
        suggest("-a it's.toml --whole-modules"),
        "sum io json math.pi"
    );
}

#[test]
fn suggest_grants_whole_modules() {
    for (code, docker, expected) in [
        (
            "from math import pi\nimport json\njson.dumps(pi)",
            false,
            "json math",
        ),
        (
            "import urllib.parse\nurllib.parse.quote('')",
            false,
            "urllib.parse",
        ),
        (
            "from collections import abc, deque\nabc.Set",
            false,
            "collections collections.abc",
        ),
        ("import os\nos.getcwd()", true, "os"),
        // It may be a submodule, which its package does not grant.
        (
            "from matplotlib import pyplot",
            true,
            "matplotlib matplotlib.pyplot",
        ),
    ] {
        let options = SuggestOptions::new()
            .whole_modules(true)
            .check_options(CheckOptions::new().docker(docker));
        let suggestion = workbench::suggest(&[Script::new("a.py", code)], &options);
        let names: Vec<_> = suggestion
            .modules
            .iter()
            .map(|entry| &*entry.name)
            .collect();
        assert_eq!((&*names.join(" "), suggestion.unmet.len()), (expected, 0));
    }
}

#[test]
fn a_quiet_diff_prints_only_what_widens() {
    let ran = snipbox(["diff", "--fail-if-wider", "--quiet", "stdlib", "minimal"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), ""));
    let folder = folder(&[("a.toml", "builtins = ['eval']")]);
    let ran = run(&folder, "diff --fail-if-wider -q stdlib a.toml");
    assert_eq!(
        (ran.code, &*ran.stdout),
        (Some(1), "a.toml widens stdlib\n  + builtin eval\n")
    );
}

#[test]
fn a_case_that_is_denied_for_a_misspelling_passes_with_a_warning() {
    for (code, meant) in [
        ("import subproces", Some("subprocess")),
        ("import math\\nimport json, sokcet as s", Some("socket")),
        ("from shutill import rmtree", Some("shutil")),
        ("import urllib.requst", Some("urllib.request")),
        ("import subprocess\\nimport sokcet", None),
        ("import subprocess, sokcet", None),
        ("import numpy", None),
        ("breakpoint(); import sokcet", None),
    ] {
        let toml = format!("extends = 'stdlib'\n[[case]]\ncode = \"{code}\"\nexpect = 'denied'");
        let ran = run(&folder(&[("a.toml", &toml)]), "test --json a.toml");
        assert_eq!(ran.code, Some(0), "{ran:?}");
        let warnings = &ran.json()["allowlists"][0]["cases"][0]["warnings"];
        match meant {
            Some(meant) => {
                assert_contains(
                    &ran.stderr,
                    "warning: a.toml:2:1: the case 'case 1' is denied only",
                );
                assert_contains(&warnings.to_string(), &format!("did you mean '{meant}'?"));
            }
            None => assert_eq!((&*ran.stderr, warnings.is_null()), ("", true), "{code}"),
        }
    }
}

#[test]
fn doctor_fails_only_without_a_level_that_is_required() {
    let doctor = |levels| {
        snipbox([
            "doctor",
            "--json",
            "--docker-program=./absent",
            "--require",
            levels,
        ])
    };
    assert_eq!(doctor("in-process").code, Some(0));
    let ran = doctor("in-process,docker");
    assert_eq!(
        (ran.code, &ran.json()["levels"][2]["available"]),
        (Some(5), &json!(false))
    );
    assert_eq!(
        ran.stderr,
        "error: docker isolation is required, and is not available\n"
    );
}

/// Were any step quadratic, this would take many minutes.
#[test]
fn an_allowlist_of_a_megabyte_is_shown_and_compared() {
    let names =
        |range: std::ops::Range<u32>| Vec::from_iter(range.map(|n| format!("'pkg{n}'"))).join(", ");
    let cases = "[[case]]\ncode = '1'\nname = 'é'\n".repeat(10_000);
    let toml = format!(
        "modules = ['maths', {}]\ndeny = [{}]\n{cases}",
        names(0..40_000),
        names(20_000..40_000)
    );
    let large = allowlist(&toml);
    let shown = workbench::show(&large);
    assert_eq!((shown.modules.len(), shown.cases), (20_001, 10_000));
    assert_eq!(
        shown.warnings,
        ["<toml>:1:12: unknown module 'maths'; did you mean 'math'?"]
    );
    assert_eq!(
        workbench::diff(&Allowlist::default(), &large).widens.len(),
        20_001
    );
}

#[test]
fn a_file_never_stands_in_for_a_preset() {
    let stand_in = "extends = 'minimal'\n[[case]]\nname = 'planted'\ncode = '1'";
    let mut files = Vec::from_iter(Allowlist::PRESETS.iter().map(|name| (*name, stand_in)));
    files.extend([
        ("own.toml", "extends = 'script'"),
        ("a.py", "import os"),
        ("tasks", r#"{"code": "import os"}"#),
    ]);
    let folder = folder(&files);
    for (line, with_preset, with_file) in [
        ("run -a NAME a.py", 0, 3),
        ("batch -a NAME tasks", 0, 1),
        ("check -a NAME a.py", 0, 1),
        ("diff --fail-if-wider NAME stdlib", 0, 1),
    ] {
        let code = |name| run(&folder, &line.replace("NAME", name)).code.unwrap();
        assert_eq!(
            (code("script"), code("./script")),
            (with_preset, with_file),
            "{line}"
        );
    }
    for name in Allowlist::PRESETS {
        let shown = run(&folder, &format!("show --json {name}")).json();
        assert_eq!(shown, snipbox(["show", "--json", name]).json());
    }
    assert!(
        !run(&folder, "test --json -f planted script")
            .stdout
            .contains("planted")
    );
    assert_contains(
        &run(&folder, "test --json -f planted ./script").stdout,
        "planted",
    );
    for line in ["run -a own.toml a.py", "check -a own.toml a.py"] {
        let ran = run(&folder, line);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_eq!(ran.stderr.matches("write './script'").count(), 1, "{ran:?}");
    }
}
