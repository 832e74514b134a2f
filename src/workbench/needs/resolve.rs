//! Decides, once every binding is known, what each use of a name refers to.

use std::collections::{BTreeSet, HashMap};

use ruff_text_size::TextRange;

use super::bindings::{BuiltinSet, is_builtin};
use super::scopes::{Evaluated, Kind, MODULE, Meaning, Use, Walker};
use super::{Need, Want};
use crate::allowlist::guarded::{Denied, guarded};
use crate::allowlist::{catalogue, names};

/// Bounds the work on a snippet that imports module after module under one name.
const MAX_MODULES_PER_NAME: usize = 16;

/// What a real module has and a snippet's view of it withholds.
const MODULE_METADATA: &[&str] = &["__version__", "__author__"];

/// What one variable may hold.
#[derive(Clone, Default)]
struct Holds {
    modules: BTreeSet<String>,
    own: bool,
    foreign: bool,
}

impl Holds {
    fn is_own(&self) -> bool {
        self.own && !self.foreign
    }
}

type Variables<'a> = HashMap<(usize, &'a str), Holds>;

impl<'a> Walker<'a> {
    pub fn resolve(mut self) -> Vec<Need> {
        let mut needs = std::mem::take(&mut self.needs);
        let variables = self.variables();
        let at_first_call = self.replaced_at_first_call();
        let nothing = Holds::default();
        for used in &self.uses {
            let dormant = match used.evaluated {
                Evaluated::Yes => false,
                Evaluated::OnDemand => !self.reads_annotations,
                Evaluated::Never => true,
            };
            let mut add = |want, range| {
                needs.push(Need {
                    dormant,
                    ..Need::new(want, range)
                })
            };
            let home = self.home_of(used.scope, used.name);
            let later = used
                .behind
                .map_or(BuiltinSet::NONE, |name| at_first_call[name]);
            if let Some(want) = self.fallback(used, home, later) {
                add(want, used.range);
            }
            let holds = variables.get(&(home, used.name)).unwrap_or(&nothing);
            for module in &holds.modules {
                self.follow_module(module, used, &mut add);
            }
            let mut is_own = holds.is_own();
            for (name, range) in &used.attributes {
                if guarded(name).is_some_and(|guard| guard.denied == Denied::Always || !is_own) {
                    add(Want::Attribute((*name).to_owned()), *range);
                }
                is_own &= self.stays_own(name);
            }
        }
        for (index, scope) in self.scopes.iter().enumerate() {
            for (name, range) in &scope.nonlocals {
                if self.home_of(index, name) == MODULE {
                    let message = format!("no binding for nonlocal '{name}' found");
                    needs.push(Need::new(Want::Syntax(message), *range));
                }
            }
        }
        needs
    }

    /// The scope that holds the variable `name`, seen from `scope`.
    fn home_of(&self, mut scope: usize, name: &str) -> usize {
        // Of the scopes inside a class, only that of type parameters sees its names.
        let mut sees_class = true;
        while scope != MODULE {
            let here = &self.scopes[scope];
            if here.kind != Kind::Class || sees_class {
                if here.globals.contains(name) {
                    return MODULE;
                }
                if here.bound.contains(name) && !here.nonlocals.contains_key(name) {
                    return scope;
                }
            }
            sees_class &= here.kind == Kind::TypeParameters;
            scope = here.parent;
        }
        MODULE
    }

    /// What `used` needs if the snippet may not have bound the name by then.
    fn fallback(&self, used: &Use, home: usize, replaced_later: BuiltinSet) -> Option<Want> {
        let name = used.name;
        match self.scopes[home].kind {
            Kind::Module => {}
            Kind::Class if !used.replaced.in_class.contains(name) => {}
            _ => return None,
        }
        let is_bound = self.scopes[MODULE].bound.contains(name);
        if name == "__builtins__" && !is_bound {
            return Some(Want::Attribute(name.to_owned()));
        }
        if is_builtin(name) {
            let replaced = used.replaced.in_module | (replaced_later - self.deleted);
            let is_replaced = is_bound && (replaced - self.deleted_by_functions).contains(name);
            return (!is_replaced).then(|| Want::Builtin(name.to_owned()));
        }
        // A name that `import *` would have brought in, had it been granted.
        let has_it = |module: &&&str| {
            catalogue::module(module).is_some_and(|it| it.provided.contains(&name))
        };
        let module = self
            .star_imported
            .iter()
            .filter(|_| !is_bound && home == MODULE)
            .find(has_it)?;
        Some(Want::Member {
            module: (*module).to_owned(),
            name: name.to_owned(),
            deeper: Vec::new(),
        })
    }

    /// For each top-level definition, what is replaced whenever its functions could be called.
    /// That lets `main` use a `filter` that the snippet defines further down.
    fn replaced_at_first_call(&self) -> HashMap<&'a str, BuiltinSet> {
        let mut replaced = HashMap::new();
        let mut inner_uses = HashMap::<&str, Vec<&Use>>::new();
        let mut pending = self.called_early.clone();
        for used in &self.uses {
            match used.behind {
                Some(definition) => {
                    replaced.insert(definition, BuiltinSet::ALL);
                    inner_uses.entry(definition).or_default().push(used);
                }
                None => pending.push((used.name, used.replaced.in_module)),
            }
        }
        while let Some((name, at_use)) = pending.pop() {
            if let Some(known) = replaced.get_mut(name)
                && *known & at_use != *known
            {
                *known = *known & at_use;
                let inner = inner_uses[name].iter();
                pending.extend(inner.map(|used| (used.name, *known | used.replaced.in_module)));
            }
        }
        replaced
    }

    fn variables(&self) -> Variables<'a> {
        let mut variables = Variables::new();
        for (scope, name, meaning) in &self.meanings {
            let (modules, own) = match meaning {
                Meaning::Module(module) => (vec![module.clone()], false),
                Meaning::Own => (Vec::new(), true),
                Meaning::SameAs { used, called } => {
                    let used = &self.uses[*used];
                    let source = variables.get(&(self.home_of(used.scope, used.name), used.name));
                    let modules = source
                        .iter()
                        .flat_map(|source| &source.modules)
                        .filter(|_| !called);
                    let mut same = Vec::new();
                    for module in modules {
                        self.follow_module(module, used, |want, _| {
                            if let Want::WholeModule(module) = want {
                                same.push(module);
                            }
                        });
                    }
                    let own = source.is_some_and(Holds::is_own)
                        && used.attributes.iter().all(|(name, _)| self.stays_own(name));
                    (same, own)
                }
            };
            let holds = variables
                .entry((self.home_of(*scope, name), *name))
                .or_default();
            let room = MAX_MODULES_PER_NAME.saturating_sub(holds.modules.len());
            holds.modules.extend(modules.into_iter().take(room));
            holds.own |= own;
            holds.foreign |= !own;
        }
        variables
    }

    /// Follows `module.a.b` through submodules, to a member or to a module used as a value.
    fn follow_module(&self, module: &str, used: &Use, mut add: impl FnMut(Want, TextRange)) {
        let (mut module, mut range) = (module.to_owned(), used.range);
        let mut attributes = used.attributes.iter();
        while let Some(&(name, name_range)) = attributes.next() {
            let path = format!("{module}.{name}");
            range = range.cover(name_range);
            match name {
                "__dict__" => break,
                _ if every_module_has(&module, name) => return,
                _ if self.imported.contains(path.as_str()) => {}
                _ if names::is_module(&path) => add(Want::Import(path.clone()), range),
                _ => {
                    let deeper = attributes.map(|(name, _)| (*name).to_owned()).collect();
                    let name = name.to_owned();
                    return add(
                        Want::Member {
                            module,
                            name,
                            deeper,
                        },
                        range,
                    );
                }
            }
            module = path;
        }
        add(Want::WholeModule(module), range);
    }

    /// Whether this attribute of the snippet's own object is its own too. A base, or a method
    /// that it inherits, may not be.
    fn stays_own(&self, attribute: &str) -> bool {
        self.own_functions.contains(attribute)
            || matches!(attribute, "__class__" | "__func__" | "__self__")
    }
}

/// Whether `name` is one such as `__doc__`, and not a member such as `sys.__stdout__`.
fn every_module_has(module: &str, name: &str) -> bool {
    let is_member = |known: &catalogue::Module| {
        known.provided.contains(&name) || known.docker_only.contains(&name)
    };
    name.starts_with("__")
        && name.ends_with("__")
        && !MODULE_METADATA.contains(&name)
        && !catalogue::module(module).is_some_and(is_member)
}
