//! Decides which of a snippet's needs an allowlist denies, and words each as a finding.

use std::collections::HashMap;
use std::ops::Range;

use super::findings::{Check, Finding, FindingKind};
use super::needs::{Need, Requirement};
use super::script::Script;
use crate::Allowlist;
use crate::allowlist::names::{self, Availability};
use crate::allowlist::{Denial, Grants, catalogue};
use crate::config::Setting;
use crate::source::Locator;

/// Past this many in one snippet, findings are only counted.
const MAX_FINDINGS: usize = 10_000;

/// Checks needs against an allowlist, as the interpreter would.
pub(super) struct Checker<'a> {
    allowlist: &'a Allowlist,
    pub grants: Grants,
    pub in_docker: bool,
}

impl<'a> Checker<'a> {
    pub fn new(allowlist: &'a Allowlist, in_docker: bool) -> Self {
        Self {
            allowlist,
            grants: allowlist.grants(),
            in_docker,
        }
    }

    pub fn review(&self, script: &Script, needs: &[Need], check: &mut Check) {
        let mut locator = Locator::new(script.name(), script.code());
        let mut hints = HashMap::new();
        let max_findings = check.findings.len() + MAX_FINDINGS;
        for need in needs.iter().filter(|need| !need.is_unevaluated) {
            let denial = self.denial(&need.requirement);
            let (kind, name, message) = match (&denial, &need.requirement) {
                (Some(_), Requirement::OwnModule(module)) => {
                    let message = format!("importing your own '{module}' needs the builtin 'open'");
                    (FindingKind::Builtin, "open", message)
                }
                (Some(denial), _) => describe(denial),
                (None, Requirement::Syntax(message)) => {
                    (FindingKind::Syntax, "SyntaxError", message.clone())
                }
                _ => continue,
            };
            if check.findings.len() == max_findings {
                check.omitted += 1;
                continue;
            }
            let hint = denial.as_ref().map(|denial| {
                let hint = hints.entry((kind, name.to_owned()));
                hint.or_insert_with(|| self.allowlist.hint(denial, self.in_docker))
                    .clone()
            });
            let hint = hint.map(|hint| match need.requirement {
                Requirement::OwnModule(_) => format!(
                    "{hint} Or give its folder with {}, which needs no grant.",
                    Setting::Libraries.spell_change()
                ),
                _ => hint,
            });
            let place = locator.place(need.span.start);
            check.findings.push(Finding {
                kind,
                name: name.to_owned(),
                message,
                end_column: place
                    .column
                    .saturating_add(width(script.code(), &need.span)),
                place,
                grant: denial.as_ref().and_then(|denial| self.grant(denial)),
                hint,
            });
        }
    }

    /// Whether the allowlist needs no further entry for `requirement`.
    pub fn already_grants(&self, requirement: &Requirement) -> bool {
        match requirement {
            Requirement::Member { module, name, .. } => {
                self.can_import(module) && !self.lacks(module, name)
            }
            // What the allowlist takes out of a module stays out, until a snippet names it.
            Requirement::WholeModule(module) => {
                let has_all = |known: &catalogue::Module| {
                    known
                        .provided
                        .iter()
                        .filter(|name| !known.explicit_only.contains(name))
                        .all(|name| self.grants.has_member(module, name))
                };
                self.grants.modules.contains(module)
                    || (self.grants.unrestricted && self.grants.covers(module))
                    || (self.can_import(module) && catalogue::module(module).is_some_and(has_all))
            }
            _ => self.denial(requirement).is_none(),
        }
    }

    fn denial(&self, requirement: &Requirement) -> Option<Denial> {
        match requirement {
            Requirement::Builtin(name) if !self.grants.has_builtin(name) => {
                Some(Denial::Builtin(name.clone()))
            }
            Requirement::Import(module) if !self.can_import(module) => {
                Some(Denial::Module(module.clone()))
            }
            Requirement::OwnModule(module) if !self.grants.has_builtin("open") => {
                let is_listed = self.in_docker && self.can_import(module);
                (!is_listed).then(|| Denial::Builtin("open".to_owned()))
            }
            Requirement::Member { module, name, .. } if self.lacks(module, name) => {
                let path = format!("{module}.{name}");
                (!self.repeats_import(module, &path)).then_some(Denial::Module(path))
            }
            Requirement::Member {
                module,
                name,
                deeper,
            } if !deeper.is_empty() => {
                let path = format!("{module}.{name}.{}", deeper.join("."));
                let outermost = format!("{module}.{name}").len();
                let mut inner = names::ancestors(&path).take_while(|inner| inner.len() > outermost);
                let denied = inner.find(|inner| self.grants.denied.contains(*inner));
                denied
                    .filter(|_| !self.grants.covers(&path))
                    .map(|inner| Denial::Module(inner.to_owned()))
            }
            Requirement::Attribute(name) if !self.grants.unrestricted => {
                Some(Denial::Attribute(name.clone()))
            }
            _ => None,
        }
    }

    fn can_import(&self, module: &str) -> bool {
        self.grants.opens(module)
    }

    fn has_member(&self, module: &str, name: &str) -> bool {
        match self.in_docker {
            true => self.grants.has_member(module, name),
            false => self.grants.gives_member(module, name),
        }
    }

    /// Whether the finding on its import covers the member at `path`, and would grant it too.
    fn repeats_import(&self, module: &str, path: &str) -> bool {
        let is_withheld_anyway = !self.in_docker
            && catalogue::module(module).is_some()
            && (names::path_availability(path) != Availability::Everywhere
                || needs_own_entry(path));
        !self.can_import(module) && !is_withheld_anyway
    }

    fn lacks(&self, module: &str, name: &str) -> bool {
        let path = format!("{module}.{name}");
        let is_granted = self.grants.has_member(module, name);
        match catalogue::module(module) {
            _ if self.grants.unrestricted => !is_granted && !self.grants.can_import(&path),
            Some(known) if known.provided.contains(&name) => !self.has_member(module, name),
            Some(known) if known.docker_only.contains(&name) => !(is_granted && self.in_docker),
            Some(known) if known.is_open_ended && self.in_docker => {
                !self.grants.covers(&path) && !self.grants.can_import(&path)
            }
            // Whatever else the module holds is withheld, but a misspelling is no denial.
            Some(_) => {
                let may_exist = name.starts_with('_') || names::is_module(name);
                (may_exist || names::closest_path(&path).is_none())
                    && !self.grants.modules.contains(&path)
            }
            None => !self.grants.covers(&path) && !self.grants.can_import(&path),
        }
    }

    fn grant(&self, denial: &Denial) -> Option<String> {
        let (key, name, availability) = match denial {
            Denial::Builtin(name) => ("builtins", name, names::builtin_availability(name)),
            Denial::Module(path) => ("modules", path, names::path_availability(path)),
            Denial::Attribute(_) => return None,
        };
        let can_grant = self.in_docker || availability == Availability::Everywhere;
        (can_grant && names::is_dotted_name(name)).then(|| format!("{key} = [\"{name}\"]"))
    }
}

/// Whether `path` is a member that its module's entry does not give outside Docker.
pub(super) fn needs_own_entry(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(module, name)| {
        catalogue::module(module).is_some_and(|known| known.explicit_only.contains(&name))
    })
}

fn describe(denial: &Denial) -> (FindingKind, &str, String) {
    match denial {
        Denial::Builtin(name) if name == "class" => (
            FindingKind::Builtin,
            name,
            "the class statement is not allowed".to_owned(),
        ),
        Denial::Builtin(name) => (
            FindingKind::Builtin,
            name,
            format!("the builtin '{name}' is not allowed"),
        ),
        Denial::Module(path) if path.contains('.') => (
            FindingKind::Module,
            path,
            format!("'{path}' is not allowed"),
        ),
        Denial::Module(path) => (
            FindingKind::Module,
            path,
            format!("the module '{path}' is not allowed"),
        ),
        Denial::Attribute(name) => (
            FindingKind::Attribute,
            name,
            format!("the attribute '{name}' is guarded"),
        ),
    }
}

/// The characters of `span` that lie on its first line.
fn width(code: &str, span: &Range<usize>) -> u32 {
    let text = code.get(span.clone()).unwrap_or_default();
    text.chars()
        .take_while(|&character| character != '\n')
        .count()
        .try_into()
        .unwrap_or(u32::MAX)
}
