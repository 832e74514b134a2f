//! An allowlist that a release accepted grants today what it did then.

use std::collections::BTreeSet;

use snipbox::{Allowlist, Sandbox};

use super::folder;
use crate::support::assert_contains;

const BUILTINS: &str = "(builtins)";

/// The module and name of each entry in a catalogue.
fn entries(catalogue: &str) -> BTreeSet<(&str, &str)> {
    let (mut module, mut entries) = ("", BTreeSet::new());
    for line in catalogue.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            Some((name, _)) => module = name,
            None => entries.extend(
                line.split_whitespace()
                    .map(|name| (module, name.trim_start_matches(['+', '!']))),
            ),
        }
    }
    entries
}

fn released() -> BTreeSet<(&'static str, &'static str)> {
    entries(include_str!("released.txt"))
}

/// Which of the names that today's catalogue knows a snippet can get at.
fn reached(allowlist: Allowlist) -> BTreeSet<(&'static str, &'static str)> {
    let known = Vec::from_iter(entries(include_str!(
        "../../../src/allowlist/catalogue.txt"
    )));
    let sandbox = Sandbox::builder()
        .allowlist(allowlist)
        .timeout(std::time::Duration::from_secs(120))
        .build()
        .unwrap();
    let attempt = |(index, (module, name)): (usize, &(&str, &str))| {
        let statement = match (*module, *name) {
            (BUILTINS, "class") => "class Made: pass".to_owned(),
            (BUILTINS, _) => (*name).to_owned(),
            ("__future__", _) => format!("import __future__; __future__.{name}"),
            _ => format!("from {module} import {name} as found"),
        };
        format!("try:\n {statement}\n print({index})\nexcept: pass\n")
    };
    let code: String = known.iter().enumerate().map(attempt).collect();
    let outcome = sandbox.run(code.as_str()).unwrap();
    assert_eq!(
        outcome.status(),
        snipbox::Status::Ok,
        "{}",
        outcome.summary()
    );
    outcome
        .stdout()
        .lines()
        .map(|index| known[index.parse::<usize>().unwrap()])
        .collect()
}

#[track_caller]
fn assert_reaches(allowlist: Allowlist, was_granted: impl Fn(&str, &str) -> bool) {
    let mut expected = released();
    expected.retain(|(module, name)| was_granted(module, name));
    let mut reached = reached(allowlist);
    // `operator.__add__` is the very function that `operator.add` is.
    reached.retain(|(module, name)| !(*module == "operator" && name.starts_with("__")));
    assert_eq!(
        Vec::from_iter(reached.symmetric_difference(&expected)),
        [&("", ""); 0]
    );
}

#[test]
fn the_released_presets_grant_exactly_what_they_did() {
    let preset = |name| Allowlist::preset(name).unwrap();
    let minimal = [
        "print", "len", "range", "str", "int", "float", "list", "dict",
    ];
    assert_reaches(preset("minimal"), |module, name| {
        module == BUILTINS && minimal.contains(&name)
    });
    assert_reaches(preset("standard"), |module, _| module == BUILTINS);
    assert_reaches(preset("stdlib"), |_, _| true);
}

#[test]
fn the_entry_of_a_released_module_gives_only_the_members_that_it_did() {
    let modules: BTreeSet<_> = released()
        .into_iter()
        .map(|(module, _)| module)
        .filter(|module| *module != BUILTINS)
        .collect();
    assert_reaches(
        Allowlist::preset("standard")
            .unwrap()
            .allow_modules(modules)
            .unwrap(),
        |_, _| true,
    );
}

#[test]
fn every_name_of_the_preset_script_exists() {
    let reached = reached(Allowlist::preset("script").unwrap());
    let catalogue = include_str!("../../../src/allowlist/catalogue.txt");
    let provided: String = catalogue
        .split_inclusive([' ', '\n'])
        .map(|word| match word.starts_with('!') {
            true => &word[word.len() - 1..],
            false => word,
        })
        .collect();
    let expected = entries(&provided);
    assert_eq!(
        Vec::from_iter(reached.symmetric_difference(&expected)),
        [&("", ""); 0]
    );
}

#[test]
fn extending_a_preset_s_name_warns_of_a_file_that_has_it_too() {
    let folder = folder(&[
        ("script", "builtins = ['abs']"),
        ("preset.toml", "extends = 'script'"),
        ("file.toml", "extends = './script'"),
        ("elsewhere/preset.toml", "extends = 'script'"),
    ]);
    let load = |name| Allowlist::load(folder.path().join(name)).unwrap();
    let preset = Allowlist::preset("script").unwrap();
    assert!(load("preset.toml").builtins().eq(preset.builtins()));
    let [warning] = &load("preset.toml").warnings()[..] else {
        panic!("there must be one warning")
    };
    assert_contains(warning, "preset.toml:1:11: 'script' is the preset");
    assert_contains(warning, "write './script'");
    assert_eq!(Vec::from_iter(load("file.toml").builtins()), ["abs"]);
    for name in ["file.toml", "elsewhere/preset.toml"] {
        assert_eq!(load(name).warnings(), [""; 0]);
    }
}
