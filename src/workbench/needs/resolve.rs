//! Decides, once every binding is known, what each use of a name refers to.

use std::collections::{BTreeSet, HashMap};

use ruff_text_size::TextRange;

use super::bindings::{BuiltinSet, is_builtin};
use super::scopes::{Binding, Evaluated, Kind, MODULE, Use, Walker};
use super::{Need, Requirement};
use crate::allowlist::guarded::{Denied, guarded};
use crate::allowlist::{catalogue, names};

/// Bounds the work on a snippet that imports module after module under one name.
const MAX_MODULES_PER_NAME: usize = 16;

/// What a real module has and a snippet's view of it withholds.
const MODULE_METADATA: &[&str] = &["__version__", "__author__"];

/// What one variable may hold.
#[derive(Clone, Default)]
struct PossibleValues {
    modules: BTreeSet<String>,
    /// A function, class or instance that the snippet defines.
    own: bool,
    /// Anything else.
    foreign: bool,
}

impl PossibleValues {
    fn is_own(&self) -> bool {
        self.own && !self.foreign
    }
}

type Variables<'a> = HashMap<(usize, &'a str), PossibleValues>;

impl<'a> Walker<'a> {
    pub fn resolve(mut self) -> Vec<Need> {
        let mut needs = std::mem::take(&mut self.needs);
        let variables = self.variables();
        let at_first_call = self.shadowed_at_first_call();
        let nothing = PossibleValues::default();
        for used in &self.uses {
            let is_unevaluated = match used.evaluated {
                Evaluated::Yes => false,
                Evaluated::OnDemand => !self.reads_annotations,
                Evaluated::Never => true,
            };
            let mut add = |requirement, range| {
                needs.push(Need {
                    is_unevaluated,
                    ..Need::new(requirement, range)
                })
            };
            let home = self.defining_scope(used.scope, used.name);
            let later = used
                .reached_through
                .map_or(BuiltinSet::NONE, |name| at_first_call[name]);
            if let Some(requirement) = self.fallback(used, home, later) {
                add(requirement, used.range);
            }
            let holds = variables.get(&(home, used.name)).unwrap_or(&nothing);
            for module in &holds.modules {
                self.follow_module(module, used, &mut add);
            }
            let mut is_own = holds.is_own();
            for (name, range) in &used.attributes {
                if guarded(name).is_some_and(|guard| guard.denied == Denied::Always || !is_own) {
                    add(Requirement::Attribute((*name).to_owned()), *range);
                }
                is_own &= self.is_own_attribute(name);
            }
        }
        for (index, scope) in self.scopes.iter().enumerate() {
            for (name, range) in &scope.nonlocals {
                if self.defining_scope(index, name) == MODULE {
                    let message = format!("no binding for nonlocal '{name}' found");
                    needs.push(Need::new(Requirement::Syntax(message), *range));
                }
            }
        }
        needs
    }

    /// The scope that holds the variable `name`, seen from `scope`.
    fn defining_scope(&self, mut scope: usize, name: &str) -> usize {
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
    fn fallback(&self, used: &Use, home: usize, shadowed_later: BuiltinSet) -> Option<Requirement> {
        let name = used.name;
        match self.scopes[home].kind {
            Kind::Module => {}
            Kind::Class if !used.shadowed.in_class.contains(name) => {}
            _ => return None,
        }
        let is_bound = self.scopes[MODULE].bound.contains(name);
        if name == "__builtins__" && !is_bound {
            return Some(Requirement::Attribute(name.to_owned()));
        }
        if is_builtin(name) {
            let shadowed = used.shadowed.in_module | (shadowed_later - self.deleted);
            let is_shadowed = is_bound && (shadowed - self.deleted_by_functions).contains(name);
            return (!is_shadowed).then(|| Requirement::Builtin(name.to_owned()));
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
        Some(Requirement::Member {
            module: (*module).to_owned(),
            name: name.to_owned(),
            deeper: Vec::new(),
        })
    }

    /// For each top-level definition, what is shadowed whenever its functions could be called.
    /// That lets `main` use a `filter` that the snippet defines further down.
    fn shadowed_at_first_call(&self) -> HashMap<&'a str, BuiltinSet> {
        let mut shadowed = HashMap::new();
        let mut inner_uses = HashMap::<&str, Vec<&Use>>::new();
        let mut pending = self.called_early.clone();
        for used in &self.uses {
            match used.reached_through {
                Some(definition) => {
                    shadowed.insert(definition, BuiltinSet::ALL);
                    inner_uses.entry(definition).or_default().push(used);
                }
                None => pending.push((used.name, used.shadowed.in_module)),
            }
        }
        while let Some((name, at_use)) = pending.pop() {
            if let Some(known) = shadowed.get_mut(name)
                && *known & at_use != *known
            {
                *known = *known & at_use;
                let inner = inner_uses[name].iter();
                pending.extend(inner.map(|used| (used.name, *known | used.shadowed.in_module)));
            }
        }
        shadowed
    }

    fn variables(&self) -> Variables<'a> {
        let mut variables = Variables::new();
        for (scope, name, binding) in &self.bindings {
            let (modules, own) = match binding {
                Binding::Module(module) => (vec![module.clone()], false),
                Binding::Own => (Vec::new(), true),
                Binding::SameAs { used, called } => {
                    let used = &self.uses[*used];
                    let source =
                        variables.get(&(self.defining_scope(used.scope, used.name), used.name));
                    let modules = source
                        .iter()
                        .flat_map(|source| &source.modules)
                        .filter(|_| !called);
                    let mut same = Vec::new();
                    for module in modules {
                        self.follow_module(module, used, |requirement, _| {
                            if let Requirement::WholeModule(module) = requirement {
                                same.push(module);
                            }
                        });
                    }
                    let own = source.is_some_and(PossibleValues::is_own)
                        && used
                            .attributes
                            .iter()
                            .all(|(name, _)| self.is_own_attribute(name));
                    (same, own)
                }
            };
            let holds = variables
                .entry((self.defining_scope(*scope, name), *name))
                .or_default();
            let remaining = MAX_MODULES_PER_NAME.saturating_sub(holds.modules.len());
            holds.modules.extend(modules.into_iter().take(remaining));
            holds.own |= own;
            holds.foreign |= !own;
        }
        variables
    }

    /// Follows `module.a.b` through submodules, to a member or to a module used as a value.
    fn follow_module(&self, module: &str, used: &Use, mut add: impl FnMut(Requirement, TextRange)) {
        let (mut module, mut range) = (module.to_owned(), used.range);
        let mut attributes = used.attributes.iter();
        while let Some(&(name, name_range)) = attributes.next() {
            let path = format!("{module}.{name}");
            range = range.cover(name_range);
            match name {
                "__dict__" => break,
                _ if every_module_has(&module, name) => return,
                _ if self.imported.contains(path.as_str()) => {}
                _ if names::is_module(&path) => add(Requirement::Import(path.clone()), range),
                _ => {
                    let deeper = attributes.map(|(name, _)| (*name).to_owned()).collect();
                    let name = name.to_owned();
                    return add(
                        Requirement::Member {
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
        add(Requirement::WholeModule(module), range);
    }

    /// Whether this attribute of the snippet's own object is its own too. A base, or a method
    /// that it inherits, may not be.
    fn is_own_attribute(&self, attribute: &str) -> bool {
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
