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
    /// Those of `provided` that the module's own entry does not give outside Docker, since it did
    /// not when it was released.
    pub by_own_entry: Vec<&'static str>,
    /// Allowlists could name anything in it before it was listed here, so no name is a mistake.
    pub is_open_ended: bool,
}

const BUILTINS: &str = "(builtins)";

static CATALOGUE: LazyLock<BTreeMap<&'static str, Module>> = LazyLock::new(|| {
    let mut catalogue = BTreeMap::<_, Module>::new();
    let mut section = "";
    for line in include_str!("catalogue.txt").lines() {
        if let Some(header) = line.strip_prefix('[') {
            let mark;
            (section, mark) = header.split_once(']').unwrap_or_default();
            catalogue.entry(section).or_default().is_open_ended = !mark.is_empty();
        } else if !line.starts_with('#') && !line.is_empty() {
            let module = catalogue.entry(section).or_default();
            for name in line.split_ascii_whitespace() {
                if let Some(name) = name.strip_prefix('!') {
                    module.docker_only.push(name);
                } else if let Some(name) = name.strip_prefix('+') {
                    module.provided.push(name);
                    module.by_own_entry.push(name);
                } else {
                    module.provided.push(name);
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

/// The member that `name` is another name for, as `operator.__and__` is for `operator.and_`.
pub(crate) fn original(module: &str, name: &str) -> Option<&'static str> {
    let plain = name.strip_prefix("__")?.strip_suffix("__")?;
    let entry = CATALOGUE.get(module).filter(|_| module == "operator")?;
    let mut names = entry.provided.iter().copied();
    names.find(|name| name.trim_end_matches('_') == plain)
}
