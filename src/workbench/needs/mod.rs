//! Reads a snippet without running it, and lists what it needs from an allowlist.

mod bindings;
mod control;
mod expressions;
mod parse;
mod resolve;
mod scopes;
mod statements;

use std::collections::BTreeSet;
use std::ops::Range;

use ruff_python_ast::Stmt;
use ruff_python_ast::visitor::Visitor;
use ruff_text_size::TextRange;

use crate::allowlist::{Grants, names};
use bindings::{BuiltinSet, is_builtin};
use scopes::Walker;

/// One thing that a snippet asks for, or one reason why it cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Requirement {
    /// A builtin, or `class`.
    Builtin(String),
    /// That this module can be imported.
    Import(String),
    /// That this module, one of the snippet's own files, can be imported.
    OwnModule(String),
    /// `module.name`, and the attributes taken from it, in case it is a submodule.
    Member {
        module: String,
        name: String,
        deeper: Vec<String>,
    },
    /// A module used as a value or imported with `*`, which hides the members that it uses.
    WholeModule(String),
    /// A guarded attribute, of something that is not plainly the snippet's own.
    Attribute(String),
    /// A syntax error, with its message.
    Syntax(String),
}

/// A requirement, and where the snippet has it.
#[derive(Clone, Debug)]
pub(super) struct Need {
    pub requirement: Requirement,
    pub span: Range<usize>,
    /// The use is in an annotation that nothing evaluates.
    pub is_unevaluated: bool,
}

impl Need {
    fn new(requirement: Requirement, range: TextRange) -> Self {
        Self {
            requirement,
            span: range.into(),
            is_unevaluated: false,
        }
    }
}

/// What the analysis depends on, beside the code.
pub(super) struct Context<'a> {
    /// Inputs and host functions.
    pub defined: &'a BTreeSet<String>,
    /// The names of the files and packages that lie beside the snippet.
    pub own_modules: &'a BTreeSet<String>,
    /// Whether annotations are evaluated where they stand, as before Python 3.14.
    pub eager_annotations: bool,
    /// What `import *` brings in. `None` is every public name.
    pub grants: Option<&'a Grants>,
}

/// The needs of a snippet, in the order of its text.
pub(super) fn needs(code: &str, context: &Context) -> Vec<Need> {
    let found = parse::with_tree(code, |body| analyse(code, body, context));
    let is_own = |module: &str| {
        let top = module.split('.').next().unwrap_or(module);
        context.own_modules.contains(top) && !names::is_module(top)
    };
    let mut needs = Vec::with_capacity(found.len());
    for mut need in found {
        match &need.requirement {
            Requirement::Import(module) if is_own(module) => {
                need.requirement = Requirement::OwnModule(module.clone())
            }
            Requirement::Member { module, .. } | Requirement::WholeModule(module)
                if is_own(module) =>
            {
                continue;
            }
            // The module `builtins` holds only the builtins that are granted.
            Requirement::Member { module, name, .. }
                if module == "builtins" && is_builtin(name) =>
            {
                needs.push(Need {
                    requirement: Requirement::Builtin(name.clone()),
                    ..need.clone()
                });
            }
            _ => {}
        }
        needs.push(need);
    }
    needs.sort_by_key(|need| need.span.start);
    needs
}

fn analyse(code: &str, body: &[Stmt], context: &Context) -> Vec<Need> {
    let walk = |deleted| {
        let mut walker = Walker::new(code, context, deleted);
        walker.visit_body(body);
        walker
    };
    // A loop can delete a name below the line that uses it, which only a second walk knows.
    let first = walk(BuiltinSet::NONE);
    match first.deleted {
        BuiltinSet::NONE => first.resolve(),
        deleted => walk(deleted).resolve(),
    }
}
