//! Runs the `console` blocks of a page, in order, in one empty folder.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::support::BINARY;

#[test]
fn its_commands_print_what_it_shows() {
    assert_prints_what_it_shows(include_str!("../../README.md"), 10);
}

#[test]
#[cfg(target_os = "linux")]
fn so_do_those_of_the_manual() {
    assert_prints_what_it_shows(include_str!("../../docs/cli.md"), 4);
    assert_prints_what_it_shows(include_str!("../../docs/modules.md"), 4);
    assert_prints_what_it_shows(include_str!("../../docs/batch.md"), 4);
}

fn assert_prints_what_it_shows(page: &str, least_steps: usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(BINARY).parent().unwrap().display()
    );
    let blocks = page.split("```console").skip(1);
    let steps: Vec<_> = blocks
        .flat_map(|block| block.split("```").next().unwrap().split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() >= least_steps);
    for step in steps {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let line = line.replace("cargo run -q --", "snipbox");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("exec 2>&1; {line}")])
            .current_dir(&folder)
            .env_clear()
            .env("PATH", &path);
        let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        snapbox::assert_data_eq!(printed.trim_end(), shown.trim_end());
    }
}
