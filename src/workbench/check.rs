//! Lists what an allowlist would deny, without running anything.

use std::collections::BTreeSet;
use std::path::Path;

use super::checker::Checker;
use super::findings::{Check, Finding, FindingKind};
use super::library_imports::{LibraryImports, script_of};
use super::needs::Context;
use super::script::Script;
use crate::allowlist::libraries::Libraries;
use crate::source::Locator;
use crate::{Allowlist, Error, Limits};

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
        match script.code().len() as u64 > max_source {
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
    let (size, most) = (script.code().len(), Limits::format_size(max_source));
    Finding {
        kind: FindingKind::Limit,
        name: "max_source".to_owned(),
        message: format!("the snippet has {size} bytes, and max_source is {most}"),
        place: Locator::new(script.name(), "").place(0),
        end_column: 1,
        grant: None,
        hint: Some("Raise max_source under [limits].".to_owned()),
    }
}
