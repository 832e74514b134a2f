//! Recognises, by identity, what an allowlist does not grant.

use std::collections::{HashMap, HashSet};

use rustpython_vm::builtins::{PyCode, PyType};
use rustpython_vm::{AsObject, PyObject, VirtualMachine};

use crate::allowlist::{Grants, catalogue};
use crate::interpreter::guards::{EVALUATED_TEXT, live_members};
use crate::interpreter::library::Library;
use crate::interpreter::run::Namespace;
use crate::interpreter::vm::text;

pub struct Forbidden {
    granted: HashSet<usize>,
    builtins: HashMap<usize, String>,
    others: HashMap<usize, String>,
}

impl Forbidden {
    /// Every granted module must have been imported.
    pub fn new(library: &Library, namespace: &Namespace, vm: &VirtualMachine) -> Self {
        let policy = &namespace.views.policy;
        let views = namespace
            .views
            .modules
            .values_vec()
            .into_iter()
            .filter_map(|view| view.dict());
        let views = views.filter(|members| !members.is(&namespace.globals));
        let granted = views
            .chain([policy.builtins.clone()])
            .flat_map(|members| members.values_vec());
        let mut forbidden = Self {
            granted: granted.map(|object| object.get_id()).collect(),
            builtins: HashMap::new(),
            others: HashMap::new(),
        };

        let tables = [
            library.native_builtins.clone(),
            vm.builtins.dict(),
            policy.builtins.clone(),
        ];
        for (name, builtin) in tables.iter().flat_map(|table| table.items_vec()) {
            let name = text::of(&name).unwrap_or_else(|| "behind import or class".to_owned());
            if is_function(&builtin) && !policy.grants.has_builtin(&name) {
                forbidden.granted.remove(&builtin.get_id());
                forbidden
                    .builtins
                    .insert(builtin.get_id(), format!("the builtin {name}"));
            }
        }
        forbidden.others.extend(
            tables
                .iter()
                .map(|table| (table.get_id(), "the table of builtins".to_owned())),
        );
        for (name, module) in library.modules.items_vec() {
            if let Some(name) = text::of(&name) {
                forbidden.add_module(&name, &module, &policy.grants, vm);
            }
        }
        forbidden
    }

    fn add_module(&mut self, name: &str, module: &PyObject, grants: &Grants, vm: &VirtualMachine) {
        let Some(members) = module.dict() else { return };
        self.others
            .insert(module.get_id(), format!("the module {name}"));
        self.others
            .entry(members.get_id())
            .or_insert_with(|| format!("the globals of {name}"));
        for public in catalogue::module(name)
            .iter()
            .flat_map(|entry| entry.provided.iter().chain(&entry.docker_only))
            .filter(|public| !is_granted_and_live(name, public, grants))
        {
            if let Ok(Some(member)) = members.get_item_opt(*public, vm)
                && is_function(&member)
            {
                self.others
                    .insert(member.get_id(), format!("{name}.{public}"));
            }
        }
    }

    pub fn is_granted(&self, object: &PyObject) -> bool {
        self.granted.contains(&object.get_id())
    }

    pub fn builtin(&self, object: &PyObject) -> Option<String> {
        self.builtins.get(&object.get_id()).cloned()
    }

    pub fn describe(&self, object: &PyObject, vm: &VirtualMachine) -> Option<String> {
        if self.is_granted(object) {
            None
        } else if object.class().is(vm.ctx.types.frame_type) {
            Some("a frame".to_owned())
        } else if let Some(code) = object.downcast_ref::<PyCode>() {
            let path = code.source_path().as_str();
            // `timeit` compiles the snippet's own statement under the last name.
            let is_own =
                path.starts_with("<audit>") || [EVALUATED_TEXT, "<timeit-src>"].contains(&path);
            (!is_own).then(|| format!("library code, of {}", code.qualname))
        } else {
            self.builtin(object)
                .or_else(|| self.others.get(&object.get_id()).cloned())
        }
    }
}

/// A class is reported as implied instead: it can be the type of a value that a snippet has.
fn is_function(object: &PyObject) -> bool {
    object.is_callable() && !object.downcastable::<PyType>()
}

/// A view does not hold such a member, but reads it from the module.
fn is_granted_and_live(module: &str, name: &str, grants: &Grants) -> bool {
    live_members::of(module).contains(&name) && grants.gives_member(module, name)
}
