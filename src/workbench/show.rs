//! An allowlist once resolved, with the origin of each entry.

use serde::Serialize;

use crate::config::LimitKey;
use crate::{Allowlist, Place};

/// What [`show`] returns.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Resolved {
    /// The preset's name or the file's path.
    pub name: String,
    /// The file's `description`.
    pub description: Option<String>,
    /// The allowlists that it builds on, nearest first.
    pub extends: Vec<String>,
    /// Whether it grants the whole of Python, less `denied`.
    pub unrestricted: bool,
    /// Whether only Docker isolation can run it.
    pub needs_docker: bool,
    /// The builtins that it grants, sorted.
    pub builtins: Vec<Entry>,
    /// The modules and members that it grants, sorted.
    pub modules: Vec<Entry>,
    /// What it takes out of a wider grant, sorted.
    pub denied: Vec<Entry>,
    /// Every limit.
    pub limits: Vec<LimitEntry>,
    /// How many cases it has.
    pub cases: usize,
    /// Entries that look like mistakes.
    pub warnings: Vec<String>,
}

/// A name in a [`Resolved`] allowlist.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The builtin, or the dotted path.
    pub name: String,
    /// The entry that it comes from; `None` if a call or a flag added it.
    pub from: Option<Place>,
}

/// A limit of a [`Resolved`] allowlist.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LimitEntry {
    /// Its key under `[limits]`.
    pub name: String,
    /// As a file would write it.
    pub value: String,
    /// The line that sets it; `None` for a default.
    pub from: Option<Place>,
}

/// What `allowlist` grants, and which file each entry came from.
pub fn show(allowlist: &Allowlist) -> Resolved {
    fn entry((name, from): (impl AsRef<str>, &Option<Place>)) -> Entry {
        Entry {
            name: name.as_ref().to_owned(),
            from: from.clone(),
        }
    }
    let limit = |key: LimitKey| LimitEntry {
        name: key.name().to_owned(),
        value: key.format(key.get(&allowlist.limits())),
        from: allowlist.limit_places.get(&key).cloned(),
    };
    Resolved {
        name: allowlist.name().to_owned(),
        description: allowlist.description().map(str::to_owned),
        extends: allowlist.extends.clone(),
        unrestricted: allowlist.is_unrestricted(),
        needs_docker: allowlist.needs_docker(),
        builtins: allowlist.builtins.iter().map(entry).collect(),
        modules: allowlist.modules.iter().map(entry).collect(),
        denied: allowlist.exceptions().into_iter().map(entry).collect(),
        limits: LimitKey::ALL.map(limit).into(),
        cases: allowlist.cases.len(),
        warnings: allowlist.warnings(),
    }
}
