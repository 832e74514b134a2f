//! Spots a case that is denied for a misspelt module, and so tests nothing.

use std::collections::BTreeSet;

use super::needs::{Context, Requirement, needs};
use crate::allowlist::names::{self, Availability};
use crate::source::{Locator, normalize};
use crate::{Allowlist, Outcome, Status};

/// The module that `code` was denied, and the one that it most likely meant.
pub(super) fn misspelt_module(
    allowlist: &Allowlist,
    code: &str,
    outcome: &Outcome,
) -> Option<(String, String)> {
    let error = outcome.error().filter(|error| {
        outcome.status() == Status::Denied
            && ["ImportError", "ModuleNotFoundError"].contains(&error.type_name())
    })?;
    let (code, grants) = (normalize(code), allowlist.grants());
    let context = Context {
        defined: &BTreeSet::new(),
        own_modules: &BTreeSet::new(),
        eager_annotations: false,
        grants: None,
    };
    let mut locator = Locator::new("", &code);
    let on_its_line = needs(&code, &context)
        .into_iter()
        .filter(|need| Some(locator.place(need.span.start).line) == error.line());
    let denied = on_its_line
        .filter_map(|need| match need.requirement {
            Requirement::Import(module) => Some(module),
            Requirement::Member { module, name, .. } if !grants.has_member(&module, &name) => {
                Some(format!("{module}.{name}"))
            }
            _ => None,
        })
        .find(|path| !grants.can_import(path))?;

    let listed = || {
        allowlist
            .modules
            .keys()
            .chain(allowlist.denied_modules.keys())
    };
    let is_real = names::path_availability(&denied) != Availability::Unknown
        || listed().any(|entry| names::is_within(&denied, entry) && !names::is_module(entry));
    if is_real {
        return None;
    }
    let meant = names::closest(&denied, listed().map(String::as_str)).map(str::to_owned);
    let meant = meant.or_else(|| names::closest_path(&denied))?;
    Some((denied, meant))
}
