//! Finds the smallest allowlist under which some snippets run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use super::check::CheckOptions;
use super::checker::{Checker, needs_own_entry};
use super::findings::{Check, Finding, FindingKind};
use super::library_imports::LibraryImports;
use super::needs::{Context, Need, Requirement};
use super::script::Script;
use crate::allowlist::catalogue;
use crate::allowlist::names::{self, Availability};
use crate::config::EntryPoint;
use crate::escape::one_line;
use crate::source::Locator;
use crate::{Allowlist, Limits, Place};

/// What [`suggest`] starts from, and how much it grants at a time.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SuggestOptions {
    check: CheckOptions,
    extends: Option<Allowlist>,
    whole_modules: bool,
}

impl SuggestOptions {
    /// Starts from an empty allowlist, and grants single members where it can.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the snippets will be run, as [`check`](super::check()) would be told.
    pub fn check_options(mut self, options: CheckOptions) -> Self {
        self.check = options;
        self
    }

    /// Starts from `base`, and lists only what it lacks.
    pub fn extends(mut self, base: Allowlist) -> Self {
        self.extends = Some(base);
        self
    }

    /// Grants whole modules in place of the members that are used.
    pub fn whole_modules(mut self, whole: bool) -> Self {
        self.whole_modules = whole;
        self
    }
}

/// What [`suggest`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The allowlist that it starts from.
    pub extends: Option<String>,
    /// The builtins to grant, sorted.
    pub builtins: Vec<Suggested>,
    /// The modules and members to grant, sorted.
    pub modules: Vec<Suggested>,
    /// The `max_source` that the longest snippet needs, if it would be too small.
    pub max_source: Option<u64>,
    /// What would still stop a snippet: a name that needs Docker, a guarded attribute or a syntax
    /// error.
    pub unmet: Vec<Finding>,
}

/// One entry of a [`Suggestion`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggested {
    /// The builtin, or the dotted path.
    pub name: String,
    /// Its first use in each snippet that needs it.
    pub needed_at: Vec<Place>,
}

/// Finds the smallest allowlist under which `scripts` run, as far as their text shows.
pub fn suggest(scripts: &[Script], options: &SuggestOptions) -> Suggestion {
    let base = options.extends.as_ref();
    let empty = Allowlist::empty("suggested", Path::new(""));
    let mut allowlist = options.check.applied_to(base.unwrap_or(&empty));
    let in_docker = options.check.docker || allowlist.needs_docker();
    let context = Context {
        defined: &options.check.defined,
        own_modules: &options.check.own_modules,
        eager_annotations: in_docker,
        grants: None,
    };
    let mut imports = LibraryImports::new(&allowlist.libraries);
    let with_needs = |script: &Script| (script.clone(), imports.needs(script, &context));
    let mut all_needs = Vec::from_iter(scripts.iter().map(with_needs));
    all_needs.extend(imports.into_files(scripts, &context));
    let mut required = Required {
        in_docker,
        prefers_whole: options.whole_modules,
        ..Required::default()
    };
    let base_checker = Checker::new(&allowlist, in_docker);
    for (script, needs) in &all_needs {
        required.add(script, needs, &base_checker);
    }
    let longest = scripts
        .iter()
        .map(|script| script.code().len() as u64)
        .max()
        .unwrap_or_default();
    let mut suggestion = Suggestion {
        extends: base.map(|base| base.name().to_owned()),
        modules: entries(required.smallest_modules()),
        builtins: entries(required.builtins),
        max_source: (longest > allowlist.limits().max_source)
            .then(|| longest.next_multiple_of(1 << 20)),
        unmet: Vec::new(),
    };

    let entry = |entry: &Suggested| (entry.name.clone(), None);
    allowlist
        .builtins
        .extend(suggestion.builtins.iter().map(entry));
    allowlist
        .modules
        .extend(suggestion.modules.iter().map(entry));
    let checker = Checker::new(&allowlist, in_docker);
    let mut check = Check {
        allowlist: String::new(),
        files: 0,
        findings: Vec::new(),
        omitted: 0,
    };
    for (script, needs) in &all_needs {
        checker.review(script, needs, &mut check);
    }
    suggestion.unmet = check.findings;
    for finding in &mut suggestion.unmet {
        let is_missing = finding.kind == FindingKind::Module
            && !allowlist.knows_module(&finding.name, in_docker);
        if matches!(finding.kind, FindingKind::Builtin | FindingKind::Module) && !is_missing {
            let meant =
                names::closest_path(&finding.name).filter(|_| finding.kind == FindingKind::Module);
            let typo = meant.map_or_else(String::new, |meant| format!("Did you mean {meant}? "));
            let name = &finding.name;
            finding.message = format!("no allowlist can grant '{name}' outside Docker");
            let fix = EntryPoint::choose(
                "call CheckOptions::docker(true)",
                "pass --isolation docker",
                "pass isolation='docker'",
            );
            finding.hint = Some(format!("{typo}To include it, {fix}."));
        }
    }
    suggestion
}

type Uses = BTreeMap<String, BTreeSet<Place>>;

#[derive(Default)]
struct Required {
    in_docker: bool,
    prefers_whole: bool,
    builtins: Uses,
    members: Uses,
    whole_modules: Uses,
    imports: Uses,
}

impl Required {
    fn add(&mut self, script: &Script, needs: &[Need], base: &Checker) {
        let mut locator = Locator::new(script.name(), script.code());
        let in_docker = self.in_docker;
        let can_grant = |availability| in_docker || availability == Availability::Everywhere;
        for need in needs
            .iter()
            .filter(|need| !base.already_grants(&need.requirement))
        {
            let (uses, name) = match &need.requirement {
                Requirement::Builtin(name)
                    if !need.is_unevaluated && can_grant(names::builtin_availability(name)) =>
                {
                    (&mut self.builtins, name.clone())
                }
                Requirement::OwnModule(_) => (&mut self.builtins, "open".to_owned()),
                Requirement::Import(module) => (&mut self.imports, module.clone()),
                Requirement::WholeModule(module) => (&mut self.whole_modules, module.clone()),
                Requirement::Member { module, name, .. } => {
                    let path = format!("{module}.{name}");
                    let is_misspelt = names::path_availability(&path) == Availability::Unknown
                        && catalogue::module(module).is_some();
                    if is_misspelt {
                        continue;
                    }
                    if self.prefers_whole
                        && !names::is_module(&path)
                        && can_grant(names::path_availability(&path))
                        && names::is_dotted_name(module)
                        && !base.already_grants(&Requirement::WholeModule(module.clone()))
                    {
                        let places = self.whole_modules.entry(module.clone()).or_default();
                        places.insert(locator.place(need.span.start));
                    }
                    (&mut self.members, path)
                }
                _ => continue,
            };
            let is_builtin = matches!(
                need.requirement,
                Requirement::Builtin(_) | Requirement::OwnModule(_)
            );
            if is_builtin
                || (names::is_dotted_name(&name) && can_grant(names::path_availability(&name)))
            {
                uses.entry(name)
                    .or_default()
                    .insert(locator.place(need.span.start));
            }
        }
    }

    /// Members where they are enough, and a module only where nothing smaller imports it.
    fn smallest_modules(&self) -> Uses {
        let mut modules = self.whole_modules.clone();
        for (path, places) in &self.members {
            let module = path.rsplit_once('.').map(|(module, _)| module);
            // Of a module that is not catalogued, a member may be a submodule, and need its entry.
            let is_known = |module: &str| match self.prefers_whole {
                true => names::is_module(module) && !names::is_module(path),
                false => catalogue::module(module).is_some(),
            };
            let whole = module
                .filter(|it| modules.contains_key(*it) && is_known(it) && !needs_own_entry(path));
            modules
                .entry(whole.unwrap_or(path).to_owned())
                .or_default()
                .extend(places.iter().cloned());
        }
        // In reverse, so that `a.b` comes before the `a` that it makes needless.
        for (module, places) in self.imports.iter().rev() {
            let next = modules.range(module.clone()..).next();
            if !next.is_some_and(|(path, _)| names::is_within(path, module)) {
                modules.insert(module.clone(), places.clone());
            }
        }
        modules
    }
}

fn entries(uses: Uses) -> Vec<Suggested> {
    let entry = |(name, places): (String, BTreeSet<Place>)| {
        let mut needed_at = Vec::from_iter(places);
        needed_at.dedup_by(|later, first| later.file == first.file);
        Suggested { name, needed_at }
    };
    uses.into_iter().map(entry).collect()
}

impl Suggestion {
    /// The text of an allowlist file, each entry commented with where it is needed.
    pub fn to_toml(&self) -> String {
        let mut toml = "version = 1\n".to_owned();
        if let Some(base) = &self.extends {
            let _ = writeln!(toml, "extends = {}", toml::Value::from(base.as_str()));
        }
        for (key, entries) in [("builtins", &self.builtins), ("modules", &self.modules)] {
            let Some(width) = entries
                .iter()
                .map(|entry| entry.name.chars().count().min(40) + 3)
                .max()
            else {
                continue;
            };
            let _ = writeln!(toml, "\n{key} = [");
            for Suggested { name, needed_at } in entries {
                // A line break in a file's name would end the comment and start a line of TOML.
                let item = format!("\"{name}\",");
                let _ = writeln!(toml, "    {item:width$} # {}", one_line(&places(needed_at)));
            }
            toml.push_str("]\n");
        }
        if let Some(size) = self.max_source {
            let _ = writeln!(
                toml,
                "\n[limits]\nmax_source = \"{}\"",
                Limits::format_size(size)
            );
        }
        let mut seen = BTreeSet::new();
        for finding in &self.unmet {
            let Finding {
                name,
                place,
                message,
                ..
            } = finding;
            let label = if finding.kind == FindingKind::Syntax {
                "SyntaxError: "
            } else {
                ""
            };
            if seen.is_empty() {
                toml.push_str("\n# Not granted:\n");
            }
            if seen.insert((&place.file, name)) {
                let _ = writeln!(
                    toml,
                    "#   {}",
                    one_line(&format!("{}:{}: {label}{message}", place.file, place.line))
                );
            }
        }
        toml
    }
}

fn places(places: &[Place]) -> String {
    const SHOWN: usize = 3;
    let shown = places
        .iter()
        .take(SHOWN)
        .map(|place| format!("{}:{}", place.file, place.line));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match places.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
