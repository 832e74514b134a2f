//! Pins what the commands print. `SNAPSHOTS=overwrite` rewrites the files in `snapshots/`.

use std::path::{Path, PathBuf};

use snapbox::{Assert, Data};

use crate::support::{Ran, assert_contains, command};

fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/suite/workbench")
        .join(name)
}

fn run(line: &str) -> Ran {
    command(line.split(' '))
        .current_dir(here("fixtures"))
        .output()
        .unwrap()
        .into()
}

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    // Times, and how many objects an audit visits, change from build to build.
    let mut steady = text.to_owned();
    for label in [
        "finished in ",
        "time=\"",
        "\"duration_ms\": ",
        "\"cpu_ms\": ",
        "\"peak_memory\": ",
        "visited ",
        "_visited\": ",
    ] {
        let mut pieces = steady.split(label);
        let first = pieces.next().unwrap_or_default().to_owned();
        steady = pieces.fold(first, |text, piece| {
            text + label + "N" + piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.')
        });
    }
    let expected = Data::read_from(&here("snapshots").join(format!("{name}.txt")), None);
    Assert::new()
        .action_env("SNAPSHOTS")
        .eq(steady, expected.raw());
}

macro_rules! snapshots {
    ($($name:ident: $line:literal => $code:literal,)*) => {$(
        #[test]
        fn $name() {
            let ran = run($line);
            assert_eq!(ran.code, Some($code), "{ran:?}");
            let stdout = match $line.contains("--json") {
                true => format!("{:#}\n", ran.json()),
                false => ran.stdout,
            };
            let stderr = if ran.stderr.is_empty() { "" } else { "--- stderr\n" };
            assert_snapshot(stringify!($name), &format!("$ snipbox {}\n{stdout}{stderr}{}", $line, ran.stderr));
        }
    )*};
}

snapshots! {
    check: "check invoice.py snoop.py" => 1,
    check_clean: "check -a stdlib --function open --input input=1 invoice.py -c open(input)" => 0,
    check_json: "check --json -a policies/billing.toml invoice.py" => 1,
    check_syntax: "check -c print(" => 1,
    check_missing: "check --json gone.py" => 2,
    audit: "audit minimal" => 0,
    audit_json: "audit --json minimal" => 0,
    audit_needs_docker: "audit unrestricted" => 2,
    suggest: "suggest invoice.py" => 0,
    suggest_unmet: "suggest invoice.py snoop.py" => 1,
    show: "show policies/reports.toml" => 0,
    show_json: "show --json misspelt.toml" => 0,
    diff: "diff minimal policies/billing.toml" => 0,
    diff_json: "diff --json --fail-if-wider policies/billing.toml policies/reports.toml" => 1,
    diff_same: "diff --fail-if-wider minimal untested.toml" => 0,
    test_folder: "test policies" => 0,
    test_needs_docker: "test policies/reports.toml" => 2,
    test_failing: "test failing.toml" => 1,
    test_json: "test --json failing.toml --filter passes" => 0,
    test_no_cases: "test untested.toml" => 1,
    test_no_match: "test minimal --filter nothing" => 1,
}

#[test]
fn junit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results.xml");
    let mut test = command(["test", "failing.toml", "untested.toml", "--junit"]);
    let status = test
        .arg(&path)
        .current_dir(here("fixtures"))
        .output()
        .unwrap()
        .status;
    assert_eq!(status.code(), Some(1));
    assert_snapshot("junit", &std::fs::read_to_string(path).unwrap());
}

#[test]
fn each_command_has_an_example_in_its_help() {
    for name in ["check", "test", "audit", "suggest", "show", "diff"] {
        assert_contains(
            &run(&format!("{name} --help")).stdout,
            &format!("Examples:\n  snipbox {name} "),
        );
    }
}
