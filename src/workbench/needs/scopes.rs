//! What a walk over a snippet records: its scopes, what each binds, and every use of a name.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::Identifier;
use ruff_text_size::TextRange;

use super::bindings::{BuiltinSet, Replaced};
use super::{Need, Setting, Want};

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
pub(super) enum Meaning {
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
    pub replaced: Replaced,
    pub evaluated: Evaluated,
    /// The top-level function or class that must be named before this line can run.
    pub behind: Option<&'a str>,
}

/// Where `break` and `return` lead.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    /// `None` outside a loop.
    pub at_break: Option<Replaced>,
    pub at_return: Replaced,
}

impl Exits {
    pub const NONE: Self = Self {
        at_break: None,
        at_return: Replaced::UNREACHABLE,
    };
}

pub(super) struct Walker<'a> {
    pub code: &'a str,
    pub setting: &'a Setting<'a>,
    pub scopes: Vec<Scope<'a>>,
    pub uses: Vec<Use<'a>>,
    /// The scope that binds, the name, and what it is bound to, in the order of the text.
    pub meanings: Vec<(usize, &'a str, Meaning)>,
    pub needs: Vec<Need>,
    /// The modules that `import` statements name.
    pub imported: HashSet<&'a str>,
    pub star_imported: Vec<&'a str>,
    /// The functions and methods that no decorator replaces.
    pub own_functions: HashSet<&'a str>,
    /// Builtins that a `del` or an `except ... as` unbinds somewhere.
    pub deleted: BuiltinSet,
    /// Those that a function unbinds in the module, which can happen at any time.
    pub deleted_by_functions: BuiltinSet,
    /// What a call of each top-level function is sure to bind in the module.
    pub bound_by_calling: HashMap<&'a str, BuiltinSet>,
    /// Top-level classes whose own body may call their functions, and what is replaced by then.
    pub called_early: Vec<(&'a str, BuiltinSet)>,
    pub eager_annotations: bool,
    pub reads_annotations: bool,
    /// How many `yield`s and `await`s the walk has met.
    pub yields: usize,

    // Where the walk is.
    pub scope: usize,
    pub replaced: Replaced,
    pub exits: Exits,
    pub evaluated: Evaluated,
    /// The top-level definition being walked, if only its name leads to its functions.
    pub definition: Option<&'a str>,
    pub behind: Option<&'a str>,
    /// In a class whose decorator or base may read its annotations, as `dataclass` does.
    pub in_derived_class: bool,
}

impl<'a> Walker<'a> {
    pub fn new(code: &'a str, setting: &'a Setting<'a>, deleted: BuiltinSet) -> Self {
        let mut walker = Self {
            code,
            setting,
            scopes: Vec::new(),
            uses: Vec::new(),
            meanings: Vec::new(),
            needs: Vec::new(),
            imported: HashSet::new(),
            star_imported: Vec::new(),
            own_functions: HashSet::new(),
            deleted,
            deleted_by_functions: BuiltinSet::NONE,
            bound_by_calling: HashMap::new(),
            called_early: Vec::new(),
            eager_annotations: setting.eager_annotations,
            reads_annotations: false,
            yields: 0,
            scope: MODULE,
            replaced: Replaced::UNREACHABLE.without(BuiltinSet::ALL),
            exits: Exits::NONE,
            evaluated: Evaluated::Yes,
            definition: None,
            behind: None,
            in_derived_class: false,
        };
        walker.open_scope(Kind::Module);
        setting.defined.iter().for_each(|name| walker.bind(name));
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
        let before = self.replaced;
        walk(self);
        self.replaced = self.replaced.meet(before);
    }

    /// Walks code that runs later, if ever. Returns what it is sure to have replaced by its end.
    pub fn later(&mut self, walk: impl FnOnce(&mut Self)) -> Replaced {
        let (replaced, exits) = (self.replaced, self.exits);
        self.exits = Exits::NONE;
        self.forget_deleted();
        walk(self);
        let at_end = self.replaced.meet(self.exits.at_return);
        (self.replaced, self.exits) = (replaced, exits);
        at_end
    }

    /// For a point that can be reached from almost anywhere, such as the top of a loop.
    pub fn forget_deleted(&mut self) {
        self.replaced = self.replaced.without(self.deleted);
    }

    /// The scope whose variable a binding of `name` here sets, `nonlocal` aside.
    fn home(&self, name: &str) -> usize {
        if self.scopes[self.scope].globals.contains(name) {
            MODULE
        } else {
            self.scope
        }
    }

    pub fn bind(&mut self, name: &'a str) {
        let home = self.home(name);
        self.scopes[home].bound.insert(name);
        self.bound_by_calling.remove(name);
        let added = BuiltinSet::of(name);
        match self.scopes[home].kind {
            Kind::Module => self.replaced.in_module = self.replaced.in_module | added,
            Kind::Class => self.replaced.in_class = self.replaced.in_class | added,
            _ => {}
        }
    }

    pub fn bind_as(&mut self, name: &'a str, meaning: Meaning) {
        self.bind(name);
        self.meanings.push((self.scope, name, meaning));
    }

    pub fn bind_optional(&mut self, name: Option<&'a Identifier>) {
        if let Some(name) = name {
            self.bind(name);
        }
    }

    pub fn unbind(&mut self, name: &'a str) {
        self.bind(name);
        let (home, removed) = (self.home(name), BuiltinSet::of(name));
        match self.scopes[home].kind {
            Kind::Module => self.replaced.in_module = self.replaced.in_module - removed,
            Kind::Class => self.replaced.in_class = self.replaced.in_class - removed,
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
            replaced: self.replaced,
            evaluated: self.evaluated,
            behind: self.behind,
        });
        // A class body can call the functions that it has just defined.
        if let (Kind::Class, Some(class)) = (self.kind(), self.definition)
            && self.scopes[self.scope].bound.contains(name)
        {
            self.called_early.push((class, self.replaced.in_module));
        }
    }

    pub fn need(&mut self, want: Want, range: TextRange) {
        self.needs.push(Need::new(want, range));
    }

    pub fn syntax_error(&mut self, message: &str, range: TextRange) {
        self.need(Want::Syntax(message.to_owned()), range);
    }
}
