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

use crate::allowlist::Grants;
use bindings::BuiltinSet;
use scopes::Walker;

/// One thing that a snippet asks for, or one reason why it cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Want {
    /// A builtin, or `class`.
    Builtin(String),
    /// That this module can be imported.
    Import(String),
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

#[derive(Clone, Debug)]
pub(super) struct Need {
    pub want: Want,
    pub span: Range<usize>,
    /// It stands in an annotation that nothing evaluates.
    pub dormant: bool,
}

impl Need {
    fn new(want: Want, range: TextRange) -> Self {
        Self {
            want,
            span: range.into(),
            dormant: false,
        }
    }
}

/// What the reading depends on, beside the code.
pub(super) struct Setting<'a> {
    /// Inputs and host functions.
    pub defined: &'a BTreeSet<String>,
    /// Whether annotations are evaluated where they stand, as before Python 3.14.
    pub eager_annotations: bool,
    /// What `import *` brings in. `None` is every public name.
    pub grants: Option<&'a Grants>,
}

/// The needs of a snippet, in the order of its text.
pub(super) fn needs(code: &str, setting: &Setting) -> Vec<Need> {
    let mut needs = parse::with_tree(code, |body| read(code, body, setting));
    needs.sort_by_key(|need| need.span.start);
    needs
}

fn read(code: &str, body: &[Stmt], setting: &Setting) -> Vec<Need> {
    let walk = |deleted| {
        let mut walker = Walker::new(code, setting, deleted);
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
