//! Which names test code reads, binds and imports, in any of its scopes.

use std::collections::{BTreeMap, BTreeSet};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, Parameter, Stmt};

use crate::allowlist::libraries::top_level;
use crate::allowlist::names::{is_dotted_name, is_module};

#[derive(Default)]
pub struct Names<'a> {
    pub read: BTreeSet<&'a str>,
    bound: BTreeSet<&'a str>,
    /// The attributes that are read of each name.
    pub attributes: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The strings that could be names.
    pub quoted: BTreeSet<&'a str>,
    /// The imported modules. One that only `from solution import *` names is left out.
    pub modules: BTreeSet<&'a str>,
    /// The dotted path of each name that an import binds.
    imported: BTreeMap<&'a str, String>,
}

impl<'a> Names<'a> {
    pub fn of(statements: &'a [Stmt]) -> Self {
        let mut names = Self::default();
        names.visit_body(statements);
        names
    }

    /// The names that are read and never bound.
    pub fn free(&self) -> impl Iterator<Item = &'a str> {
        self.read.difference(&self.bound).copied()
    }

    pub fn is_imported(&self, name: &str) -> bool {
        self.imported.contains_key(name)
    }

    /// What is imported from outside the standard library, any of which may be a submodule.
    pub fn nonstandard_paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.imported.values().map(String::as_str);
        paths.filter(|path| !is_module(top_level(path)))
    }

    /// What a name or an attribute of one stands for, such as `unittest.main`.
    pub fn path_of(&self, expression: &Expr) -> Option<String> {
        let of_name = |expression: &Expr| {
            let name = expression.as_name_expr()?.id.as_str();
            let free = || (!self.bound.contains(name)).then(|| name.to_owned());
            self.imported.get(name).cloned().or_else(free)
        };
        match expression {
            Expr::Attribute(it) => Some(format!("{}.{}", of_name(&it.value)?, it.attr)),
            _ => of_name(expression),
        }
    }

    fn import(&mut self, name: &'a str, path: String) {
        self.bound.insert(name);
        self.imported.insert(name, path);
    }
}

/// Whether this is `from solution import *`.
pub fn imports_whole_program(statement: &Stmt) -> bool {
    statement.as_import_from_stmt().is_some_and(|import| {
        import.module.as_deref() == Some("solution")
            && import.names.iter().all(|alias| &alias.name == "*")
    })
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => drop(self.bound.insert(&function.name)),
            Stmt::ClassDef(class) => drop(self.bound.insert(&class.name)),
            Stmt::Import(import) => {
                for alias in &import.names {
                    self.modules.insert(&alias.name);
                    let top = alias.name.split('.').next().unwrap_or_default();
                    match &alias.asname {
                        Some(name) => self.import(name, alias.name.to_string()),
                        None => self.import(top, top.to_owned()),
                    }
                }
            }
            Stmt::ImportFrom(import) if !imports_whole_program(statement) => {
                let module = import.module.as_deref().unwrap_or_default();
                self.modules.insert(module);
                for alias in &import.names {
                    let name = alias.asname.as_ref().unwrap_or(&alias.name);
                    self.import(name, format!("{module}.{}", alias.name));
                }
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx.is_load() => drop(self.read.insert(&name.id)),
            Expr::Name(name) => drop(self.bound.insert(&name.id)),
            Expr::StringLiteral(text) if is_dotted_name(text.value.to_str()) => {
                self.quoted.insert(text.value.to_str());
            }
            Expr::Attribute(attribute) => {
                if let Some(owner) = attribute.value.as_name_expr() {
                    let attributes = self.attributes.entry(&owner.id).or_default();
                    attributes.insert(&attribute.attr);
                }
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        self.bound.insert(&parameter.name);
        visitor::walk_parameter(self, parameter);
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(caught) = handler;
        self.bound.extend(caught.name.as_deref());
        visitor::walk_except_handler(self, handler);
    }
}
