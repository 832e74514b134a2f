//! The resolved names that an interpreter enforces, and the denials that it reports.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::catalogue;
use super::libraries::Libraries;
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
    /// The caller's own modules, which the other fields say nothing of.
    pub libraries: Libraries,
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
        let in_reach = self.unrestricted
            || self.modules.contains(module)
            || self.modules.contains(&path)
            || self.is_opened_by_parent(module);
        in_reach && self.covers(&path)
    }

    /// Whether a snippet in the embedded interpreter gets `module.name`, which must be one of the
    /// catalogue's `provided` names.
    pub fn gives_member(&self, module: &str, name: &str) -> bool {
        if self.modules.is_empty() && !self.unrestricted {
            // Reading the catalogue would slow the start under the default allowlist.
            return false;
        }
        let needs_entry =
            catalogue::module(module).is_some_and(|it| it.explicit_only.contains(&name));
        match needs_entry && !self.unrestricted {
            true => {
                let path = format!("{module}.{name}");
                let has_original = |original| self.has_member(module, original);
                self.modules.contains(&path)
                    || (!self.denied.contains(&path)
                        && catalogue::original(module, name).is_some_and(has_original))
            }
            false => self.has_member(module, name),
        }
    }

    /// Whether the embedded interpreter lets a snippet import `module`. As in Docker, a package's
    /// entry also opens a submodule that is one of its public names, such as `os.path`.
    pub fn opens(&self, module: &str) -> bool {
        self.can_import(module) || self.is_opened_by_parent(module)
    }

    fn is_opened_by_parent(&self, module: &str) -> bool {
        module.rsplit_once('.').is_some_and(|(parent, name)| {
            catalogue::module(parent).is_some_and(|it| it.provided.contains(&name))
                && catalogue::module(module).is_some()
                && self.gives_member(parent, name)
        })
    }

    /// Whether the longest entry at or above `path` is a grant.
    pub fn covers(&self, path: &str) -> bool {
        ancestors(path)
            .find(|path| self.modules.contains(*path) || self.denied.contains(*path))
            .map_or(self.unrestricted, |path| self.modules.contains(path))
    }
}

/// The modules whose purpose is files.
const FILE_MODULES: &[&str] = &[
    "bz2",
    "filecmp",
    "fileinput",
    "glob",
    "gzip",
    "lzma",
    "os",
    "pathlib",
    "shutil",
    "tarfile",
    "tempfile",
    "zipfile",
];

/// Other modules can open a file too, such as `logging`, but only if `reaches_files` holds.
impl Grants {
    pub fn reaches_files(&self) -> bool {
        self.can_open() || FILE_MODULES.iter().any(|module| self.can_import(module))
    }

    pub fn reaches_stdin(&self) -> bool {
        let has_stream = |name: &&str| self.gives_member("sys", name);
        self.has_builtin("input")
            || ["stdin", "__stdin__"].iter().any(has_stream)
            || self.reaches_files()
    }

    fn can_open(&self) -> bool {
        self.has_builtin("open")
            || ["open", "FileIO"]
                .iter()
                .any(|name| self.gives_member("io", name))
    }
}
