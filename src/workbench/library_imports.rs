//! Follows snippets' imports into the libraries, whose modules need the same allowlist.

use std::collections::BTreeSet;

use super::needs::{Context, Need, Requirement, needs};
use super::script::Script;
use crate::allowlist::libraries::{Libraries, LibraryModule, top_level};

pub(super) struct LibraryImports<'a> {
    libraries: &'a Libraries,
    /// Top-level names, in the order of their first import.
    imported: Vec<String>,
}

impl<'a> LibraryImports<'a> {
    pub fn new(libraries: &'a Libraries) -> Self {
        let imported = Vec::new();
        Self {
            libraries,
            imported,
        }
    }

    /// The needs of `script` that the libraries do not meet.
    pub fn needs(&mut self, script: &Script, context: &Context) -> Vec<Need> {
        let mut needs = needs(script.code(), context);
        needs.retain_mut(|need| match &need.requirement {
            Requirement::Import(name) | Requirement::OwnModule(name)
                if self.libraries.covers(name) =>
            {
                let (top, is_missing) = (
                    top_level(name).to_owned(),
                    self.libraries.module(name).is_none(),
                );
                if !self.imported.contains(&top) {
                    self.imported.push(top);
                }
                need.requirement = Requirement::Import(name.clone());
                is_missing
            }
            Requirement::Member { module, .. } | Requirement::WholeModule(module) => {
                !self.libraries.covers(module)
            }
            _ => true,
        });
        needs
    }

    /// Each file of the modules and packages that were imported, with its needs, unless it is one
    /// of `scripts`. A package counts whole, since its files may import each other.
    pub fn into_files(mut self, scripts: &[Script], context: &Context) -> Vec<(Script, Vec<Need>)> {
        let (nothing, package) = (BTreeSet::new(), BTreeSet::from(["__init__".to_owned()]));
        let (mut files, mut next) = (Vec::new(), 0);
        while let Some(top) = self.imported.get(next).cloned() {
            for (name, module) in self.libraries.modules_in(&top) {
                let is_in_package = *name != top || module.package().is_some();
                let context = Context {
                    defined: &nothing,
                    own_modules: if is_in_package { &package } else { &nothing },
                    ..*context
                };
                let script = script_of(module);
                if scripts.iter().all(|given| given.name() != script.name()) {
                    let needs = self.needs(&script, &context);
                    files.push((script, needs));
                }
            }
            next += 1;
        }
        files
    }
}

pub(super) fn script_of(module: &LibraryModule) -> Script {
    Script::new(module.host_path.display().to_string(), &module.source)
}
