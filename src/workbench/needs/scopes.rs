//! What a walk over a snippet records: its scopes, what each binds, and every use of a name.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::Identifier;
use ruff_text_size::TextRange;

use super::bindings::{BuiltinSet, Shadowed};
use super::{Context, Need, Requirement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Module,
    Class,
    Function { is_async: bool },
    Comprehension,
    TypeParameters,
}

pub(super) const MODULE: usize = 0;

pub(super) struct Scope<'a> {
    pub kind: Kind,
    pub parent: usize,
    pub bound: HashSet<&'a str>,
    pub globals: HashSet<&'a str>,
    pub nonlocals: HashMap<&'a str, TextRange>,
}

/// What a name may hold, where the text shows it.
#[derive(Clone)]
pub(super) enum Binding {
    Module(String),
    /// A function or a class that the snippet defines, `self` or `cls`.
    Own,
    /// The value of this use, or of calling it.
    SameAs {
        used: usize,
        called: bool,
    },
}

/// When an expression is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evaluated {
    Yes,
    /// An annotation: only if something reads it.
    OnDemand,
    /// The annotation of a local variable.
    Never,
}

/// A name that is read, with the attributes that follow it.
pub(super) struct Use<'a> {
    pub scope: usize,
    pub name: &'a str,
    pub range: TextRange,
    pub attributes: Vec<(&'a str, TextRange)>,
    pub shadowed: Shadowed,
    pub evaluated: Evaluated,
    /// The top-level function or class that must be named before this line can run.
    pub reached_through: Option<&'a str>,
}

/// Where `break` and `return` lead.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    /// `None` outside a loop.
    pub at_break: Option<Shadowed>,
    pub at_return: Shadowed,
}

impl Exits {
    pub const NONE: Self = Self {
        at_break: None,
        at_return: Shadowed::UNREACHABLE,
    };
}

pub(super) struct Walker<'a> {
    pub code: &'a str,
    pub context: &'a Context<'a>,
    pub scopes: Vec<Scope<'a>>,
    pub uses: Vec<Use<'a>>,
    /// The scope that binds, the name, and what it is bound to, in the order of the text.
    pub bindings: Vec<(usize, &'a str, Binding)>,
    pub needs: Vec<Need>,
    /// The modules that `import` statements name.
    pub imported: HashSet<&'a str>,
    pub star_imported: Vec<&'a str>,
    /// The functions and methods that no decorator replaces.
    pub own_functions: HashSet<&'a str>,
    /// Builtins that a `del` or an `except ... as` unbinds somewhere.
    pub deleted: BuiltinSet,
    /// Builtins that a function unbinds in the module, which can happen at any time.
    pub deleted_by_functions: BuiltinSet,
    /// What a call of each top-level function is sure to bind in the module.
    pub bound_by_calling: HashMap<&'a str, BuiltinSet>,
    /// Top-level classes whose own body may call their functions, and what is shadowed by then.
    pub called_early: Vec<(&'a str, BuiltinSet)>,
    pub eager_annotations: bool,
    pub reads_annotations: bool,
    /// How many `yield`s and `await`s the walk has met.
    pub yields: usize,

    // Where the walk is.
    pub scope: usize,
    pub shadowed: Shadowed,
    pub exits: Exits,
    pub evaluated: Evaluated,
    /// The top-level definition being walked, if only its name leads to its functions.
    pub definition: Option<&'a str>,
    pub reached_through: Option<&'a str>,
    /// In a class whose decorator or base may read its annotations, as `dataclass` does.
    pub in_derived_class: bool,
}

impl<'a> Walker<'a> {
    pub fn new(code: &'a str, context: &'a Context<'a>, deleted: BuiltinSet) -> Self {
        let mut walker = Self {
            code,
            context,
            scopes: Vec::new(),
            uses: Vec::new(),
            bindings: Vec::new(),
            needs: Vec::new(),
            imported: HashSet::new(),
            star_imported: Vec::new(),
            own_functions: HashSet::new(),
            deleted,
            deleted_by_functions: BuiltinSet::NONE,
            bound_by_calling: HashMap::new(),
            called_early: Vec::new(),
            eager_annotations: context.eager_annotations,
            reads_annotations: false,
            yields: 0,
            scope: MODULE,
            shadowed: Shadowed::UNREACHABLE.without(BuiltinSet::ALL),
            exits: Exits::NONE,
            evaluated: Evaluated::Yes,
            definition: None,
            reached_through: None,
            in_derived_class: false,
        };
        walker.open_scope(Kind::Module);
        context.defined.iter().for_each(|name| walker.bind(name));
        walker
    }

    pub fn kind(&self) -> Kind {
        self.scopes[self.scope].kind
    }

    fn open_scope(&mut self, kind: Kind) {
        self.scopes.push(Scope {
            kind,
            parent: self.scope,
            bound: HashSet::new(),
            globals: HashSet::new(),
            nonlocals: HashMap::new(),
        });
        self.scope = self.scopes.len() - 1;
    }

    pub fn in_scope(&mut self, kind: Kind, walk: impl FnOnce(&mut Self)) {
        let outer = self.scope;
        self.open_scope(kind);
        walk(self);
        self.scope = outer;
    }

    /// Walks code that may not run.
    pub fn maybe(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.shadowed;
        walk(self);
        self.shadowed = self.shadowed.meet(before);
    }

    /// Walks code that runs later, if ever. Returns what it is sure to have shadowed by its end.
    pub fn later(&mut self, walk: impl FnOnce(&mut Self)) -> Shadowed {
        let (shadowed, exits) = (self.shadowed, self.exits);
        self.exits = Exits::NONE;
        self.forget_deleted();
        walk(self);
        let at_end = self.shadowed.meet(self.exits.at_return);
        (self.shadowed, self.exits) = (shadowed, exits);
        at_end
    }

    /// For a point that can be reached from almost anywhere, such as the top of a loop.
    pub fn forget_deleted(&mut self) {
        self.shadowed = self.shadowed.without(self.deleted);
    }

    /// The scope whose variable a binding of `name` here sets, `nonlocal` aside.
    fn binding_scope(&self, name: &str) -> usize {
        if self.scopes[self.scope].globals.contains(name) {
            MODULE
        } else {
            self.scope
        }
    }

    pub fn bind(&mut self, name: &'a str) {
        let home = self.binding_scope(name);
        self.scopes[home].bound.insert(name);
        self.bound_by_calling.remove(name);
        let added = BuiltinSet::of(name);
        match self.scopes[home].kind {
            Kind::Module => self.shadowed.in_module = self.shadowed.in_module | added,
            Kind::Class => self.shadowed.in_class = self.shadowed.in_class | added,
            _ => {}
        }
    }

    pub fn bind_as(&mut self, name: &'a str, binding: Binding) {
        self.bind(name);
        self.bindings.push((self.scope, name, binding));
    }

    pub fn bind_optional(&mut self, name: Option<&'a Identifier>) {
        if let Some(name) = name {
            self.bind(name);
        }
    }

    pub fn unbind(&mut self, name: &'a str) {
        self.bind(name);
        let (home, removed) = (self.binding_scope(name), BuiltinSet::of(name));
        match self.scopes[home].kind {
            Kind::Module => self.shadowed.in_module = self.shadowed.in_module - removed,
            Kind::Class => self.shadowed.in_class = self.shadowed.in_class - removed,
            _ => return,
        }
        self.deleted = self.deleted | removed;
        if home != self.scope {
            self.deleted_by_functions = self.deleted_by_functions | removed;
        }
    }

    pub fn read(&mut self, name: &'a str, range: TextRange, attributes: Vec<(&'a str, TextRange)>) {
        self.uses.push(Use {
            scope: self.scope,
            name,
            range,
            attributes,
            shadowed: self.shadowed,
            evaluated: self.evaluated,
            reached_through: self.reached_through,
        });
        // A class body can call the functions that it has just defined.
        if let (Kind::Class, Some(class)) = (self.kind(), self.definition)
            && self.scopes[self.scope].bound.contains(name)
        {
            self.called_early.push((class, self.shadowed.in_module));
        }
    }

    pub fn need(&mut self, requirement: Requirement, range: TextRange) {
        self.needs.push(Need::new(requirement, range));
    }

    pub fn syntax_error(&mut self, message: &str, range: TextRange) {
        self.need(Requirement::Syntax(message.to_owned()), range);
    }
}
