//! Which names a piece of Python binds and reads.

use std::collections::BTreeSet;
use std::ops::Range;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, Expr, Mod, Parameter, PythonVersion, Stmt};
use ruff_text_size::Ranged;

use crate::parser::with_parsed;

pub type Names = BTreeSet<String>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// `def` or `class`.
    Definition,
    Import,
    Assignment,
    /// Anything else, which is there for its effect.
    #[default]
    Action,
}

/// A statement at the top level.
#[derive(Default)]
pub struct Statement {
    pub range: Range<usize>,
    pub kind: Kind,
    /// It is a function or a class that is still to be written.
    pub is_stub: bool,
    /// It holds nothing but signatures, docstrings, `pass` and `...`.
    pub is_empty: bool,
    /// The globals that it binds.
    pub binds: Names,
    /// The functions and classes among them, and the methods of a class `Solution`.
    pub defines: Names,
    /// What it reads, less what its functions and classes bind for themselves.
    pub reads: Names,
}

/// `None` if `code` is not valid Python.
pub fn statements(code: &str) -> Option<Vec<Statement>> {
    let read = with_parsed(code, PythonVersion::PY314, |parsed| match parsed.syntax() {
        Mod::Module(module) if parsed.errors().is_empty() => {
            Some(module.body.iter().map(statement).collect())
        }
        _ => None,
    });
    read.ok().flatten()
}

/// The globals that `statements` read and do not bind.
pub fn free_names(statements: &[Statement]) -> Names {
    let bound = BTreeSet::from_iter(statements.iter().flat_map(|it| &it.binds));
    let reads = statements.iter().flat_map(|it| &it.reads);
    reads.filter(|it| !bound.contains(it)).cloned().collect()
}

fn statement(node: &Stmt) -> Statement {
    let mut reader = Reader::default();
    reader.visit_stmt(node);
    let Reader { found, locals, .. } = reader;
    Statement {
        range: node.range().into(),
        kind: match node {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => Kind::Definition,
            Stmt::Import(_) | Stmt::ImportFrom(_) => Kind::Import,
            Stmt::Assign(_) | Stmt::AnnAssign(_) => Kind::Assignment,
            _ => Kind::Action,
        },
        is_stub: is_stub(node),
        is_empty: is_empty(node),
        reads: &found.reads - &locals,
        ..found
    }
}

fn is_stub(node: &Stmt) -> bool {
    let body = match node {
        Stmt::FunctionDef(function) => &function.body,
        Stmt::ClassDef(class) => &class.body,
        _ => return false,
    };
    body.last().is_some_and(|last| match last {
        Stmt::Expr(it) => it.value.is_string_literal_expr(),
        Stmt::Return(it) => it.value.is_none(),
        _ => last.is_pass_stmt() || is_stub(last),
    })
}

fn is_empty(node: &Stmt) -> bool {
    match node {
        Stmt::FunctionDef(function) => function.body.iter().all(is_empty),
        Stmt::ClassDef(class) => class.body.iter().all(is_empty),
        Stmt::Expr(it) => it.value.is_literal_expr(),
        _ => node.is_pass_stmt(),
    }
}

#[derive(Default)]
struct Reader {
    found: Statement,
    locals: Names,
    /// How many functions and classes enclose the node.
    depth: usize,
}

impl Reader {
    fn bind(&mut self, name: &str) {
        match self.depth {
            0 => self.found.binds.insert(name.to_owned()),
            _ => self.locals.insert(name.to_owned()),
        };
    }
}

impl<'a> Visitor<'a> for Reader {
    fn visit_stmt(&mut self, node: &'a Stmt) {
        let name = match node {
            Stmt::FunctionDef(function) => &function.name,
            Stmt::ClassDef(class) => &class.name,
            _ => return visitor::walk_stmt(self, node),
        };
        self.bind(name);
        if self.depth == 0 || self.depth == 1 && self.found.defines.contains("Solution") {
            self.found.defines.insert(name.to_string());
        }
        self.depth += 1;
        visitor::walk_stmt(self, node);
        self.depth -= 1;
    }

    fn visit_expr(&mut self, node: &'a Expr) {
        match node {
            Expr::Name(name) if name.ctx.is_store() => self.bind(&name.id),
            Expr::Name(name) => drop(self.found.reads.insert(name.id.to_string())),
            _ => visitor::walk_expr(self, node),
        }
    }

    fn visit_parameter(&mut self, node: &'a Parameter) {
        self.locals.insert(node.name.to_string());
        visitor::walk_parameter(self, node);
    }

    fn visit_alias(&mut self, node: &'a Alias) {
        let name = node.asname.as_ref().unwrap_or(&node.name);
        self.bind(name.split('.').next().unwrap_or_default());
    }
}
