//! What one allowlist grants or takes away against another.

use std::collections::BTreeSet;

use serde::Serialize;

use super::checker::needs_own_entry;
use crate::Allowlist;
use crate::allowlist::names::{self, Availability};
use crate::allowlist::{Grants, catalogue};
use crate::config::LimitKey;

/// What [`diff`] returns.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The name of the first allowlist.
    pub old: String,
    /// The name of the second.
    pub new: String,
    /// What only the second allows.
    pub widens: Vec<Change>,
    /// What only the first allows.
    pub narrows: Vec<Change>,
}

/// One difference between two allowlists.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What sort of thing changes.
    pub kind: ChangeKind,
    /// The builtin, the dotted path or the limit's key, or else `unrestricted`.
    pub name: String,
    /// Names inside it that do not change with it.
    pub except: Vec<String>,
    /// A limit's value in the first allowlist.
    pub from: Option<String>,
    /// A limit's value in the second.
    pub to: Option<String>,
}

/// What a [`Change`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The whole of Python.
    Unrestricted,
    /// A builtin, or `class`.
    Builtin,
    /// A module, or a member of one.
    Module,
    /// A limit.
    Limit,
}

/// Compares what two allowlists grant, however each is written.
pub fn diff(old: &Allowlist, new: &Allowlist) -> Diff {
    let (old_grants, new_grants) = (old.grants(), new.grants());
    let (mut widens, mut narrows) = (
        only_in(&new_grants, &old_grants),
        only_in(&old_grants, &new_grants),
    );
    for key in LimitKey::ALL {
        let (from, to) = (key.get(&old.limits()), key.get(&new.limits()));
        if from != to {
            let change = Change::new(ChangeKind::Limit, key.name(), Vec::new());
            let side = if to > from { &mut widens } else { &mut narrows };
            side.push(Change {
                from: Some(key.format(from)),
                to: Some(key.format(to)),
                ..change
            });
        }
    }
    Diff {
        old: old.name().to_owned(),
        new: new.name().to_owned(),
        widens,
        narrows,
    }
}

impl Change {
    fn new(kind: ChangeKind, name: &str, except: Vec<String>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            except,
            from: None,
            to: None,
        }
    }
}

/// What `this` grants and `other` does not. Only a name that one of them lists can differ.
fn only_in(this: &Grants, other: &Grants) -> Vec<Change> {
    let denied = || this.denied.iter().chain(&other.denied);
    let is_builtin = |name: &&String| names::builtin_availability(name) != Availability::Unknown;
    let builtins = this.builtins.iter().chain(denied().filter(is_builtin));
    let paths = this
        .modules
        .iter()
        .chain(&other.modules)
        .chain(denied().filter(|name| !is_builtin(name)));
    let paths: BTreeSet<_> = paths.cloned().collect();

    let mut changes = Vec::new();
    if this.unrestricted && !other.unrestricted {
        let except = this.denied.iter().cloned().collect();
        changes.push(Change::new(
            ChangeKind::Unrestricted,
            "unrestricted",
            except,
        ));
    }
    for name in BTreeSet::from_iter(builtins) {
        if this.has_builtin(name) && !other.has_builtin(name) {
            changes.push(Change::new(ChangeKind::Builtin, name, Vec::new()));
        }
    }
    let is_denied_somewhere =
        |path: &str| this.denied.contains(path) || other.denied.contains(path);
    let gives = |grants: &Grants, path: &str| match path.rsplit_once('.') {
        _ if grants.unrestricted => grants.covers(path),
        // What is not known to be a member may be a submodule, which its parent does not grant.
        Some((module, name))
            if is_member(path) || (is_denied_somewhere(path) && !names::is_module(path)) =>
        {
            grants.has_member(module, name)
        }
        _ => grants.modules.contains(path),
    };
    // Docker gives such a member with its module, and the other levels do not.
    let names_it = |grants: &Grants, path: &str| match grants.unrestricted {
        true => grants.covers(path),
        false => grants.modules.contains(path),
    };
    let differs = |path: &str| {
        (gives(this, path) && !gives(other, path))
            || (needs_own_entry(path) && this.modules.contains(path) && !names_it(other, path))
    };
    for path in paths.iter().filter(|path| differs(path)) {
        let inside = paths.range(names::within(path)).skip(1);
        let except = inside
            .filter(|inner| (is_member(inner) || this.denied.contains(*inner)) && !differs(inner));
        changes.push(Change::new(
            ChangeKind::Module,
            path,
            except.map(ToString::to_string).collect(),
        ));
    }
    changes
}

fn is_member(path: &str) -> bool {
    let has = |(module, name): (&str, &str)| {
        catalogue::module(module)
            .is_some_and(|it| it.provided.contains(&name) || it.docker_only.contains(&name))
    };
    path.rsplit_once('.').is_some_and(has)
}
