//! What a name in an allowlist refers to, and what a misspelt one was meant to be.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use super::catalogue;

/// Names that every snippet has.
pub(crate) const UNGATED: &[&str] = &["True", "False", "None", "__name__", "__debug__"];

/// Where a builtin or a dotted path exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Availability {
    Everywhere,
    /// Python has it, but the embedded interpreter does not give it.
    DockerOnly,
    /// A third-party package, or a mistake.
    Unknown,
}

fn availability_in(module: &catalogue::Module, name: &str) -> Availability {
    if module.provided.contains(&name) {
        Availability::Everywhere
    } else if module.docker_only.contains(&name) {
        Availability::DockerOnly
    } else {
        Availability::Unknown
    }
}

pub(crate) fn builtin_availability(name: &str) -> Availability {
    availability_in(catalogue::builtins(), name)
}

pub(crate) fn path_availability(path: &str) -> Availability {
    if catalogue::module(path).is_some() {
        return Availability::Everywhere;
    }
    if is_module(path) {
        return Availability::DockerOnly;
    }
    let Some((parent, name)) = path.rsplit_once('.') else {
        return Availability::Unknown;
    };
    let listed = catalogue::module(parent).map(|module| availability_in(module, name));
    if let Some(listed) =
        listed.filter(|it| *it != Availability::Unknown || is_fully_listed(parent))
    {
        return listed;
    }
    // A module of the standard library that is not fully catalogued may have any name, in Docker.
    let lists_inside = |outer| {
        catalogue::modules().any(|(module, _)| is_within(module, outer) && is_fully_listed(module))
    };
    match ancestors(parent).find(|outer| is_module(outer)) {
        Some(outer) if !lists_inside(outer) => Availability::DockerOnly,
        _ => Availability::Unknown,
    }
}

/// Whether the catalogue has every public name of `module`.
pub(crate) fn is_fully_listed(module: &str) -> bool {
    catalogue::module(module).is_some_and(|module| !module.is_open_ended)
}

/// Whether the catalogue has modules inside `package`.
pub(crate) fn has_submodules(package: &str) -> bool {
    catalogue::modules().any(|(module, _)| module != package && is_within(module, package))
}

static STANDARD_MODULES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("standard_modules.txt").lines();
    let listed = lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_ascii_whitespace);
    listed
        .chain(catalogue::modules().map(|(module, _)| module))
        .collect()
});

/// Whether `path` is a module of the standard library.
pub(crate) fn is_module(path: &str) -> bool {
    STANDARD_MODULES.contains(path)
}

fn public_names(module: &'static catalogue::Module) -> impl Iterator<Item = &'static str> {
    module.provided.iter().chain(&module.docker_only).copied()
}

/// `a.b.c`, `a.b`, `a`.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
}

/// Whether `path` is `outer` or lies inside it.
pub(crate) fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The range of a sorted collection that holds `outer` and what lies inside it: `/` follows `.`,
/// and every character of a name follows both.
pub(crate) fn within(outer: &str) -> Range<String> {
    outer.to_owned()..format!("{outer}/")
}

pub(crate) fn is_dotted_name(path: &str) -> bool {
    path.split('.').all(|name| {
        name.starts_with(|c: char| !c.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowered = name.trim().to_lowercase();
    let most = match lowered.chars().count() {
        0..=2 => 0,
        3..=6 => 1,
        7..=100 => 2,
        _ => return None,
    };
    // Each letter of a candidate that `name` lacks costs an edit, which rules most out cheaply.
    let mut lacks = [true; 128];
    lowered
        .bytes()
        .filter(u8::is_ascii)
        .for_each(|byte| lacks[usize::from(byte)] = false);
    let may_be_close = |candidate: &&str| {
        let is_lacking =
            |byte: &u8| lacks.get(usize::from(byte.to_ascii_lowercase())) == Some(&true);
        candidate.len().abs_diff(lowered.len()) <= most
            && candidate.bytes().filter(is_lacking).nth(most).is_none()
            && *candidate != name
    };
    let distance = |candidate: &str| strsim::osa_distance(&lowered, &candidate.to_lowercase());
    candidates
        .into_iter()
        .filter(may_be_close)
        .map(|candidate| (distance(candidate), candidate))
        .filter(|(distance, _)| *distance <= most)
        // Among equals, a dropped letter is likelier than a wrong one: `prnt` is not `int`.
        .min_by_key(|(distance, candidate)| {
            let shared = name
                .chars()
                .zip(candidate.chars())
                .take_while(|(a, b)| a == b);
            (
                *distance,
                usize::MAX - shared.count(),
                usize::MAX - candidate.len(),
            )
        })
        .map(|(_, candidate)| candidate)
}

pub(crate) fn closest_builtin(name: &str) -> Option<&'static str> {
    match name {
        "__build_class__" => Some("class"),
        _ => closest(name, public_names(catalogue::builtins())),
    }
}

/// The submodules and members of each module, sorted. Top-level modules are under `""`.
static CHILDREN: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for module in STANDARD_MODULES.iter() {
        let (parent, name) = module.rsplit_once('.').unwrap_or(("", module));
        children.entry(parent).or_default().push(name);
    }
    for (name, module) in catalogue::modules() {
        children
            .entry(name)
            .or_default()
            .extend(public_names(module));
    }
    children
        .values_mut()
        .for_each(|names| names.sort_unstable());
    children
});

/// The module or member that an unknown dotted path is most likely a misspelling of.
pub(crate) fn closest_path(path: &str) -> Option<String> {
    let mut corrected = String::new();
    for name in path.split('.') {
        let candidates = CHILDREN.get(corrected.as_str());
        let is_unlisted = path_availability(&corrected) == Availability::DockerOnly
            && !has_submodules(&corrected);
        let name = match is_unlisted || candidates?.binary_search(&name).is_ok() {
            true => name,
            false => closest(name, candidates?.iter().copied())?,
        };
        if !corrected.is_empty() {
            corrected.push('.');
        }
        corrected.push_str(name);
    }
    (corrected != path && path_availability(&corrected) != Availability::Unknown)
        .then_some(corrected)
}

/// `; did you mean 'x'?`, or nothing.
pub(crate) fn did_you_mean(candidate: Option<impl AsRef<str>>) -> String {
    candidate.map_or_else(String::new, |name| {
        format!("; did you mean '{}'?", name.as_ref())
    })
}
