//! Finds the rows that match nothing, as a new RustPython or a slip of the pen would leave them.

use std::sync::Mutex;

use super::row::{Owners, Replacement, Row};
use crate::allowlist::guarded::GUARDED;

/// A row, or `None` for a guarded attribute; an owner; and a member, or nothing for a slot.
type Match = (Option<&'static Row>, String, String);

static MATCHES: Mutex<Vec<Match>> = Mutex::new(Vec::new());

pub fn note_match(row: Option<&'static Row>, owner: &str, member: &str) {
    MATCHES
        .lock()
        .unwrap()
        .push((row, owner.into(), member.into()));
}

/// Each pair of an owner and a member that a table names in vain. All modules must be loaded.
pub fn unmatched() -> Vec<String> {
    let matches = MATCHES.lock().unwrap();
    let mut unmatched = Vec::new();
    let mut require = |row: Option<&Row>, owner: Option<&str>, member: &str| {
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
