//! Lists what an allowlist would deny, without running anything.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::library_imports::{LibraryImports, script_of};
use super::needs::{Context, Need, Requirement};
use crate::allowlist::libraries::Libraries;
use crate::allowlist::names::{self, Availability};
use crate::allowlist::{Denial, Grants, catalogue};
use crate::config::Setting;
use crate::source::{Locator, normalize};
use crate::{Allowlist, Error, Limits, Place};

/// Past this many in one snippet, findings are only counted.
const MAX_FINDINGS: usize = 10_000;

/// A snippet to be read, and the name that reports give it.
#[derive(Clone, Debug)]
pub struct Script {
    name: String,
    code: String,
}

impl Script {
    /// A snippet called `name`, usually its path.
    pub fn new(name: impl Into<String>, code: &str) -> Self {
        Self {
            name: name.into(),
            code: normalize(code),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, with every line ending as `\n`.
    pub fn code(&self) -> &str {
        &self.code
    }
}

/// How the snippets given to [`check`] will be run.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    pub(super) defined: BTreeSet<String>,
    pub(super) own_modules: BTreeSet<String>,
    libraries: Libraries,
    pub(super) docker: bool,
}

impl CheckOptions {
    /// On the embedded interpreter, with no inputs and no host functions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names that the caller provides: inputs, host functions or a session's variables.
    #[must_use]
    pub fn define(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.defined.extend(names.into_iter().map(Into::into));
        self
    }

    /// The files and packages that will lie in `/sandbox`, as `helper` for `helper.py`. Importing
    /// one needs `open`. With `__init__` among them, relative imports are taken as valid.
    #[must_use]
    pub fn own_modules(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.own_modules.extend(names.into_iter().map(Into::into));
        self
    }

    /// Like [`SandboxBuilder::library`](crate::SandboxBuilder::library). The modules that a snippet
    /// imports from it are checked too.
    ///
    /// # Errors
    ///
    /// The folder, or a module in it, cannot be read.
    pub fn library(mut self, folder: impl AsRef<Path>) -> Result<Self, Error> {
        self.libraries.read(folder.as_ref())?;
        Ok(self)
    }

    /// The libraries' files, under the names that findings give them.
    pub fn library_scripts(&self) -> impl Iterator<Item = Script> {
        self.libraries
            .modules()
            .map(|(_, module)| script_of(module))
    }

    /// With these libraries, or else with those of the sandbox that it came from.
    pub(super) fn applied_to(&self, allowlist: &Allowlist) -> Allowlist {
        match self.libraries.is_empty() {
            true => allowlist.clone(),
            false => allowlist.clone().with_libraries(self.libraries.clone()),
        }
    }

    /// Whether they run in Docker, which can grant more and may evaluate annotations at once.
    #[must_use]
    pub fn docker(mut self, docker: bool) -> Self {
        self.docker = docker;
        self
    }
}

/// What [`check`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The allowlist's name.
    pub allowlist: String,
    /// How many snippets were read.
    pub files: usize,
    /// By snippet, in the order of the text.
    pub findings: Vec<Finding>,
    /// How many more there are, past 10,000 in one snippet.
    pub omitted: usize,
}

/// One place where a snippet would be denied, or could not run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The builtin, the dotted path, the attribute or the limit; `SyntaxError` for one of those.
    pub name: String,
    /// What is wrong.
    pub message: String,
    /// Where it starts.
    #[serde(flatten)]
    pub place: Place,
    /// The column just past its end, or past the end of its first line.
    pub end_column: u32,
    /// The allowlist line that would grant it, if one can.
    pub grant: Option<String>,
    /// What to do about it.
    pub hint: Option<String>,
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A builtin, or the `class` statement.
    Builtin,
    /// A module, or a member of one.
    Module,
    /// A guarded attribute.
    Attribute,
    /// A syntax error.
    Syntax,
    /// The snippet is longer than `max_source`.
    Limit,
}

/// Lists every builtin, import and attribute in `scripts` that `allowlist` would deny, and their
/// syntax errors. It cannot see names that a snippet computes.
///
/// An allowlist that needs Docker is checked as it would run there.
pub fn check(allowlist: &Allowlist, scripts: &[Script], options: &CheckOptions) -> Check {
    let allowlist = &options.applied_to(allowlist);
    let mut imports = LibraryImports::new(&allowlist.libraries);
    let checker = Checker::new(allowlist, options.docker || allowlist.needs_docker());
    let context = Context {
        defined: &options.defined,
        own_modules: &options.own_modules,
        eager_annotations: checker.in_docker,
        grants: Some(&checker.grants),
    };
    let mut check = Check {
        allowlist: allowlist.name().to_owned(),
        files: scripts.len(),
        findings: Vec::new(),
        omitted: 0,
    };
    let max_source = allowlist.limits().max_source;
    for script in scripts {
        match script.code.len() as u64 > max_source {
            true => check.findings.push(too_long(script, max_source)),
            false => checker.review(script, &imports.needs(script, &context), &mut check),
        }
    }
    for (script, needs) in imports.into_files(scripts, &context) {
        checker.review(&script, &needs, &mut check);
    }
    check
}

fn too_long(script: &Script, max_source: u64) -> Finding {
    let (size, most) = (script.code.len(), Limits::format_size(max_source));
    Finding {
        kind: FindingKind::Limit,
        name: "max_source".to_owned(),
        message: format!("the snippet has {size} bytes, and max_source is {most}"),
        place: Locator::new(&script.name, "").place(0),
        end_column: 1,
        grant: None,
        hint: Some("Raise max_source under [limits].".to_owned()),
    }
}

/// Checks needs against an allowlist, as the interpreter would.
pub(super) struct Checker<'a> {
    allowlist: &'a Allowlist,
    grants: Grants,
    in_docker: bool,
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
        let mut locator = Locator::new(&script.name, &script.code);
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
                end_column: place.column.saturating_add(width(&script.code, &need.span)),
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
