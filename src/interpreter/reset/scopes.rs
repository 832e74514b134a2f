//! Finds the part of the snapshot that a run could have changed.

use std::collections::{BTreeSet, HashMap};

use super::snapshot::{Scope, Snapshot};
use crate::interpreter::guards::attributes::ABSTRACT_MODULES;
use crate::interpreter::library::Library;

/// Native code uses these modules without an import.
const ALWAYS: &[&str] = &["builtins", "sys"];
const MAX_KEPT: usize = 64;

/// Caches the scope for each set of modules that a run has used.
#[derive(Default)]
pub struct Scopes(HashMap<BTreeSet<String>, Scope>);

impl Scopes {
    pub fn of(&mut self, used: BTreeSet<String>, snapshot: &Snapshot, library: &Library) -> &Scope {
        if self.0.len() == MAX_KEPT && !self.0.contains_key(&used) {
            self.0.clear();
        }
        self.0.entry(used).or_insert_with_key(|used| {
            let mut names = library.usage.with_imports(used);
            // Through `abc`, a run can reach these modules' classes without importing them.
            let found = ABSTRACT_MODULES.iter().filter(|_| names.contains("abc"));
            let more: Vec<_> = ALWAYS
                .iter()
                .chain(found)
                .map(|name| (*name).to_owned())
                .collect();
            names.extend(more);
            snapshot.scope_of(&names)
        })
    }
}
