//! Finds the overrides that match nothing, as after a typo or an upgrade of RustPython.

use std::sync::Mutex;

use super::row::{Override, Owners, Replacement};
use crate::allowlist::guarded::GUARDED;

/// What was installed: the override, or `None` for a guarded attribute; the type or module; and the
/// member, which is empty for a slot.
type Match = (Option<&'static Override>, String, String);

static MATCHES: Mutex<Vec<Match>> = Mutex::new(Vec::new());

pub fn record_match(row: Option<&'static Override>, owner: &str, member: &str) {
    MATCHES
        .lock()
        .unwrap()
        .push((row, owner.into(), member.into()));
}

/// Each member that a table names and that does not exist. Load all modules first.
pub fn unmatched() -> Vec<String> {
    let matches = MATCHES.lock().unwrap();
    let mut unmatched = Vec::new();
    let mut require = |row: Option<&Override>, owner: Option<&str>, member: &str| {
        let is_it = |(known_row, known_owner, known_member): &Match| {
            known_row.map(std::ptr::from_ref) == row.map(std::ptr::from_ref)
                && owner.is_none_or(|owner| owner == known_owner)
                && member == known_member
        };
        if !matches.iter().any(is_it) {
            let (members, reason) =
                row.map_or((&[][..], "guarded"), |row| (row.members, row.reason));
            unmatched.push(format!(
                "{}.{member} of {members:?}: {reason}",
                owner.unwrap_or("*")
            ));
        }
    };
    for row in super::rows() {
        let owners = match row.owners {
            Owners::Types(names) => names.iter().copied().map(Some).collect(),
            Owners::Module(name) => vec![Some(name)],
            Owners::Where(_) => vec![None],
        };
        let members = match row.replacement {
            Replacement::Slots(_) => &[""],
            _ => row.members,
        };
        for owner in owners {
            members
                .iter()
                .for_each(|member| require(Some(row), owner, member));
        }
    }
    for guarded in GUARDED {
        for owner in guarded.types {
            require(None, Some(owner), guarded.name);
        }
    }
    unmatched
}
