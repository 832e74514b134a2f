//! What an interpreter is told of an allowlist, and what it answers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::{ancestors, within};

/// What the allowlist refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Denial {
    /// A builtin, or `class`.
    Builtin(String),
    /// A module (`os`) or a member of one (`math.factorial`).
    Module(String),
    /// A guarded attribute.
    Attribute(String),
}

/// An allowlist's names once resolved: all that an interpreter needs to know of it.
///
/// The longest entry that covers a name decides, and a grant wins a tie.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grants {
    /// Everything, less `denied`.
    pub unrestricted: bool,
    /// Builtins, and `class`.
    pub builtins: BTreeSet<String>,
    /// Dotted paths: modules and members.
    pub modules: BTreeSet<String>,
    /// What is taken out of a wider grant.
    pub denied: BTreeSet<String>,
}

impl Grants {
    pub fn has_builtin(&self, name: &str) -> bool {
        self.builtins.contains(name) || (self.unrestricted && !self.denied.contains(name))
    }

    /// Whether `import module` works: it, or something inside it, is granted.
    pub fn can_import(&self, module: &str) -> bool {
        self.modules.range(within(module)).next().is_some()
            || (self.unrestricted && self.covers(module))
    }

    /// Whether `name`, a public name of `module`, is granted.
    pub fn has_member(&self, module: &str, name: &str) -> bool {
        let path = format!("{module}.{name}");
        let in_reach =
            self.unrestricted || self.modules.contains(module) || self.modules.contains(&path);
        in_reach && self.covers(&path)
    }

    /// Whether the longest entry at or above `path` is a grant.
    pub fn covers(&self, path: &str) -> bool {
        ancestors(path)
            .find(|path| self.modules.contains(*path) || self.denied.contains(*path))
            .map_or(self.unrestricted, |path| self.modules.contains(path))
    }
}
