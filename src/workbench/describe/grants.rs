//! Describes an allowlist's grants briefly.

use std::collections::BTreeMap;

use super::listing::Line;
use crate::allowlist::names::{self, Availability};
use crate::allowlist::{Grants, catalogue};

/// More members or submodules than this go under their module's name, once a list is long.
const MAX_SIBLINGS_LISTED: usize = 3;
/// The bytes up to which a list of members or submodules is spelt out.
const MAX_UNFOLDED_BYTES: usize = 300;

pub(super) fn lines(grants: &Grants) -> Vec<Line> {
    let denied = Line::list("Denied:", denied(grants));
    if grants.unrestricted {
        let all =
            Line::Text("Every builtin and the whole standard library are available.".to_owned());
        return [all].into_iter().chain(denied).collect();
    }
    let class = if grants.has_builtin("class") {
        "allowed"
    } else {
        "not allowed"
    };
    let (modules, members) = modules_and_members(grants);
    let is_capitalised = |name: &str| name.starts_with(char::is_uppercase);
    let lines = [
        Some(Line::Text(format!(
            "Only the names below are available. The class statement is {class}."
        ))),
        Some(Line::list_or_none("Modules:", modules)),
        Line::list("Parts of modules:", members),
        Some(builtins("Builtins:", grants, |name| {
            !is_capitalised(name) && name != "class"
        })),
        Some(builtins("Exception types:", grants, |name| {
            is_capitalised(name) && !is_constant(name)
        })),
        denied,
    ];
    lines.into_iter().flatten().collect()
}

/// A long list of what only Docker has would leave no room for the modules.
fn denied(grants: &Grants) -> Vec<&str> {
    let all = || grants.denied.iter().map(String::as_str);
    let (of_the_host, mut others): (Vec<_>, Vec<_>) =
        all().partition(|path| names::path_availability(path) == Availability::DockerOnly);
    if grants.unrestricted || of_the_host.concat().len() <= MAX_UNFOLDED_BYTES {
        return all().collect();
    }
    others.push("members that reach the host");
    others
}

fn is_constant(name: &str) -> bool {
    matches!(name, "Ellipsis" | "NotImplemented")
}

/// The builtins that are granted or those that are not, whichever are fewer.
fn builtins(label: &str, grants: &Grants, is_of_kind: impl Fn(&str) -> bool) -> Line {
    let known = catalogue::builtins();
    let mut all: Vec<_> = known
        .provided
        .iter()
        .chain(&known.docker_only)
        .filter(|name| is_of_kind(name))
        .collect();
    all.sort_unstable();
    let (granted, absent): (Vec<&str>, Vec<&str>) =
        all.into_iter().partition(|name| grants.has_builtin(name));
    if granted.len() <= absent.len() {
        return Line::list_or_none(label, granted);
    }
    Line::list(&format!("{label} all but"), absent)
        .unwrap_or_else(|| Line::Text(format!("{label} all.")))
}

fn modules_and_members(grants: &Grants) -> (Vec<String>, Vec<String>) {
    let (mut modules, mut submodules, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for path in &grants.modules {
        match path.rsplit_once('.') {
            None => modules.push(path.clone()),
            Some((parent, _)) if names::is_module(path) => submodules.push((parent, path)),
            Some((parent, _)) if !grants.modules.contains(parent) => members.push((parent, path)),
            // If the image's package is granted whole, an entry inside it must be a submodule.
            Some((parent, _)) if !names::is_module(parent) => submodules.push((parent, path)),
            Some(_) => {}
        }
    }
    modules.extend(fold(&submodules, ".*"));
    modules.sort_unstable();
    (modules, fold(&members, ""))
}

/// The paths, or in a long list their parent and `suffix` for those that have many siblings.
fn fold(paths: &[(&str, &String)], suffix: &str) -> Vec<String> {
    let is_long = paths.iter().map(|(_, path)| path.len()).sum::<usize>() > MAX_UNFOLDED_BYTES;
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (parent, path) in paths {
        families.entry(*parent).or_default().push((*path).clone());
    }
    let folded = families.into_iter().map(|(parent, paths)| {
        match is_long && paths.len() > MAX_SIBLINGS_LISTED {
            true => vec![format!("{parent}{suffix}")],
            false => paths,
        }
    });
    folded.flatten().collect()
}
