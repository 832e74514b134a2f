//! Recognises, by identity, the objects that an allowlist does not grant.

use std::collections::{HashMap, HashSet};

use rustpython_vm::builtins::{PyCode, PyType};
use rustpython_vm::{AsObject, PyObject, PyResult, VirtualMachine};

use crate::allowlist::catalogue;
use crate::interpreter::guards::Policy;
use crate::interpreter::library::changes::current_and_original_members;
use crate::interpreter::library::{Handle, Library};
use crate::interpreter::vm::ownership::is_library_code;
use crate::interpreter::vm::text;

pub struct Forbidden {
    granted: HashSet<usize>,
    builtins: HashMap<usize, String>,
    others: HashMap<usize, String>,
}

impl Forbidden {
    /// Loads every granted module, since one may export a function of another that is not granted.
    pub fn new(library: &Library, policy: &Policy, vm: &VirtualMachine) -> PyResult<Self> {
        let mut granted = Vec::new();
        // The view of `builtins` holds the policy's builtins, never the real module's.
        for name in policy
            .granted_modules()
            .into_iter()
            .filter(|it| it != "builtins")
        {
            for (key, member) in current_and_original_members(&*library.load(&name, vm)?) {
                let key = text::of(&key).unwrap_or_default();
                if catalogue::module(&name).is_some_and(|it| it.provided.contains(&key.as_str()))
                    && policy.grants.gives_member(&name, &key)
                    && !member.downcastable::<Handle>()
                {
                    granted.push(member);
                }
            }
        }
        let mut forbidden = Self {
            granted: granted.iter().map(|object| object.get_id()).collect(),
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
                forbidden
                    .builtins
                    .insert(builtin.get_id(), format!("the builtin {name}"));
            }
        }
        let builtins = policy.builtins.values_vec();
        let builtins = builtins.iter().map(|builtin| builtin.get_id());
        (forbidden.granted).extend(builtins.filter(|id| !forbidden.builtins.contains_key(id)));
        forbidden.others.extend(
            tables
                .iter()
                .map(|table| (table.get_id(), "the table of builtins".to_owned())),
        );
        for (name, module) in library.modules.items_vec() {
            if let Some(name) = text::of(&name) {
                forbidden.add_module(&name, &module);
            }
        }
        Ok(forbidden)
    }

    fn add_module(&mut self, name: &str, module: &PyObject) {
        let Some(members) = module.dict() else { return };
        self.others
            .insert(module.get_id(), format!("the module {name}"));
        self.others
            .entry(members.get_id())
            .or_insert_with(|| format!("the globals of {name}"));
        let is_public = |key: &str| {
            // The members of `builtins` are in `self.builtins` already.
            let entry = catalogue::module(name).filter(|_| name != "builtins");
            let lists = entry.map(|it| [&it.provided, &it.docker_only]);
            lists.is_some_and(|lists| lists.iter().any(|list| list.contains(&key)))
        };
        for (key, member) in current_and_original_members(module) {
            if let Some(key) = text::of(&key)
                && is_function(&member)
                && (is_public(&key) || name == "_snipbox" || name == "sys")
            {
                self.others.insert(member.get_id(), format!("{name}.{key}"));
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
            is_library_code(code).then(|| format!("library code, of {}", code.qualname))
        } else if let Some(handle) = object.downcast_ref::<Handle>() {
            Some(format!("the module {}", handle.name))
        } else {
            self.builtin(object)
                .or_else(|| self.others.get(&object.get_id()).cloned())
        }
    }
}

/// Whether `object` is callable and not a class. A class is reported as implied instead, since it
/// can be the type of a value that a snippet has.
fn is_function(object: &PyObject) -> bool {
    object.is_callable() && !object.downcastable::<PyType>()
}
