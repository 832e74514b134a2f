//! Everything that an allowlist can grant, and what of it needs Docker.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::allocator;

/// A module of the embedded interpreter, or its builtins.
#[derive(Debug, Default)]
pub(crate) struct Module {
    /// Public names that work at every isolation level.
    pub provided: Vec<&'static str>,
    /// Public names that only Docker can give.
    pub docker_only: Vec<&'static str>,
    /// Those of `provided` that, outside Docker, an entry for the whole module does not grant. They
    /// were added after the module was released, and a stored allowlist must not come to grant
    /// more.
    pub explicit_only: Vec<&'static str>,
    /// Allowlists could name anything in this module before it was catalogued, so an unknown name
    /// is taken to need Docker, not to be a mistake.
    pub is_open_ended: bool,
}

/// The default allowlist needs only the first section, and reading the rest would slow its start.
static BUILTINS: LazyLock<Module> = LazyLock::new(|| read(sections().next().unwrap_or_default()).1);
/// Uncounted, since a run may be the first to ask, and must not be stopped at its memory limit
/// while other threads wait for the lock.
static MODULES: LazyLock<BTreeMap<&str, Module>> =
    LazyLock::new(|| allocator::uncounted(|| sections().skip(1).map(read).collect()));

fn sections() -> impl Iterator<Item = &'static str> {
    include_str!("catalogue.txt").split("\n[").skip(1)
}

fn read(section: &'static str) -> (&'static str, Module) {
    let mut lines = section.lines().filter(|line| !line.starts_with('#'));
    let header = lines.next().and_then(|header| header.split_once(']'));
    let (title, mark) = header.unwrap_or_default();
    let mut module = Module {
        is_open_ended: !mark.is_empty(),
        ..Module::default()
    };
    for name in lines.flat_map(str::split_ascii_whitespace) {
        if let Some(name) = name.strip_prefix('!') {
            module.docker_only.push(name);
        } else if let Some(name) = name.strip_prefix('+') {
            module.provided.push(name);
            module.explicit_only.push(name);
        } else {
            module.provided.push(name);
        }
    }
    (title, module)
}

/// Python's builtins, and `class`.
pub(crate) fn builtins() -> &'static Module {
    &BUILTINS
}

/// The module of this dotted name, if it can be granted outside Docker.
pub(crate) fn module(name: &str) -> Option<&'static Module> {
    MODULES.get(name)
}

/// Every module that can be granted outside Docker.
pub(crate) fn modules() -> impl Iterator<Item = (&'static str, &'static Module)> {
    MODULES.iter().map(|(name, module)| (*name, module))
}

/// The member that `name` is an alias of, as `operator.__and__` is of `operator.and_`.
pub(crate) fn original(module: &str, name: &str) -> Option<&'static str> {
    let plain = name.strip_prefix("__")?.strip_suffix("__")?;
    let entry = MODULES.get(module).filter(|_| module == "operator")?;
    let mut names = entry.provided.iter().copied();
    names.find(|name| name.trim_end_matches('_') == plain)
}
