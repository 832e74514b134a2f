//! Everything that an allowlist can grant, and what of it needs Docker.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A module of the embedded interpreter, or its builtins.
#[derive(Debug, Default)]
pub(crate) struct Module {
    /// Public names that work at every isolation level.
    pub provided: Vec<&'static str>,
    /// Public names that only Docker can give.
    pub docker_only: Vec<&'static str>,
}

const BUILTINS: &str = "(builtins)";

static CATALOGUE: LazyLock<BTreeMap<&'static str, Module>> = LazyLock::new(|| {
    let mut catalogue = BTreeMap::<_, Module>::new();
    let mut section = "";
    for line in include_str!("catalogue.txt").lines() {
        if let Some(header) = line.strip_prefix('[') {
            section = header.trim_end_matches(']');
            catalogue.entry(section).or_default();
        } else if !line.starts_with('#') && !line.is_empty() {
            let module = catalogue.entry(section).or_default();
            for name in line.split_ascii_whitespace() {
                match name.strip_prefix('!') {
                    Some(name) => module.docker_only.push(name),
                    None => module.provided.push(name),
                }
            }
        }
    }
    catalogue
});

/// Python's builtins, and `class`.
pub(crate) fn builtins() -> &'static Module {
    &CATALOGUE[BUILTINS]
}

/// The module of this dotted name, if it can be granted outside Docker.
pub(crate) fn module(name: &str) -> Option<&'static Module> {
    CATALOGUE.get(name).filter(|_| name != BUILTINS)
}

/// Every module that can be granted outside Docker.
pub(crate) fn modules() -> impl Iterator<Item = (&'static str, &'static Module)> {
    let all = CATALOGUE.iter().map(|(name, module)| (*name, module));
    all.filter(|(name, _)| *name != BUILTINS)
}
