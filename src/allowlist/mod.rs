//! The allowlist: its file format, and what it grants once resolved.

pub(crate) mod catalogue;
pub(crate) mod guarded;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a snippet may use, and its limits.
#[derive(Clone, Debug)]
pub struct Allowlist {}

/// Why an allowlist cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AllowlistError(String);

/// How much a run may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// Wall-clock time, host functions included.
    pub timeout: Duration,
    /// Bytes of memory.
    pub max_memory: u64,
    /// Bytes of stdout and stderr together.
    pub max_output: u64,
    /// Bytes of source.
    pub max_source: u64,
    /// Depth of Python calls.
    pub max_recursion: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(5),
            max_memory: 256 << 20,
            max_output: 1 << 20,
            max_source: 1 << 20,
            max_recursion: 1000,
        }
    }
}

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
        self.builtins.contains(name)
    }

    /// Whether `import module` works: it, or something inside it, is granted.
    pub fn can_import(&self, module: &str) -> bool {
        let inside = |path: &String| {
            path.strip_prefix(module)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.modules.iter().any(inside)
    }

    /// Whether `name`, a public name of `module`, is granted.
    pub fn has_member(&self, module: &str, name: &str) -> bool {
        let path = format!("{module}.{name}");
        !self.denied.contains(&path)
            && (self.modules.contains(module) || self.modules.contains(&path))
    }
}
