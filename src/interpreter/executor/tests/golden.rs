//! Compares the translation of each program in `tests/suite/executor/golden` with the `.txt` file
//! beside it. `SNAPSHOTS=overwrite` rewrites those files.

use std::fs;
use std::path::PathBuf;

use snapbox::{Assert, Data};

use super::listing::listing;
use super::{python_files, translations};
use crate::interpreter::tests::{preset, with_new_engine};

/// Each program's path, and the listing of all the code that running it translated.
fn listings() -> Vec<(PathBuf, String)> {
    with_new_engine(preset("stdlib"), |engine| {
        let list = |path: PathBuf| {
            let source = fs::read_to_string(&path).unwrap();
            let parts = translations(engine, &source, |name, body| match body {
                Some(body) => listing(body, &source),
                None => format!("{name}: left to RustPython\n"),
            });
            (path, parts.join("\n"))
        };
        let programs = python_files("tests/suite/executor/golden");
        programs.into_iter().map(list).collect()
    })
}

#[test]
fn translations_match_their_golden_files() {
    for (path, listing) in listings() {
        let expected = Data::read_from(&path.with_extension("txt"), None);
        Assert::new()
            .action_env("SNAPSHOTS")
            .eq(listing, expected.raw());
    }
}

#[test]
fn the_golden_programs_cover_every_operation() {
    // Read from the source, so that a new operation needs no entry in a second list.
    let (_, variants) = include_str!("../program/op.rs")
        .split_once("pub enum Op {")
        .unwrap();
    let lines = variants.lines().take_while(|line| *line != "}");
    let operations: Vec<_> = lines
        .filter_map(|line| line.strip_prefix("    ")?.split([' ', '(', ',']).next())
        .filter(|word| word.starts_with(char::is_uppercase))
        .collect();
    assert!(operations.contains(&"Start") && operations.contains(&"Fallback"));

    let all: String = listings().into_iter().map(|(_, listing)| listing).collect();
    let is_listed = |name: &str| {
        all.lines().any(|line| {
            let mut words = line.split_whitespace();
            words.next().is_some_and(|it| it.parse::<u32>().is_ok()) && words.next() == Some(name)
        })
    };
    let missing: Vec<_> = operations
        .into_iter()
        .filter(|name| !is_listed(name))
        .collect();
    assert!(missing.is_empty(), "no golden program has {missing:?}");
}
