//! Which modules an allowlist lets a snippet import, and which members go into the view of each.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustpython_vm::VirtualMachine;
use rustpython_vm::builtins::PyStrInterned;

use crate::allowlist::names::ancestors;
use crate::allowlist::{Grants, catalogue};

/// The importable modules. The members of each are worked out on its first import.
#[derive(Default)]
pub struct Importable(BTreeMap<&'static str, OnceCell<ViewMembers>>);

/// The granted names of one module.
pub struct ViewMembers {
    pub members: Vec<&'static PyStrInterned>,
}

impl Importable {
    pub fn new(grants: &Grants) -> Self {
        if grants.modules.is_empty() && !grants.unrestricted {
            return Self::default();
        }
        let known = catalogue::modules().flat_map(|(module, _)| ancestors(module));
        let granted = known.filter(|module| grants.opens(module));
        Self(granted.map(|module| (module, OnceCell::new())).collect())
    }

    pub fn has(&self, module: &str) -> bool {
        self.0.contains_key(module)
    }

    pub fn get(&self, module: &str, grants: &Grants, vm: &VirtualMachine) -> Option<&ViewMembers> {
        Some(self.0.get(module)?.get_or_init(|| {
            let provided = catalogue::module(module).map_or(&[][..], |entry| &entry.provided);
            let granted = provided
                .iter()
                .filter(|name| grants.gives_member(module, name));
            ViewMembers {
                members: granted.map(|name| vm.ctx.intern_str(*name)).collect(),
            }
        }))
    }
}
