//! Speeds up loops that stand outside any function.
//!
//! There RustPython finds a name by a general lookup, and a builtin only after raising and catching
//! `KeyError`. A name that is declared `global` has a cached lookup, and in a module means the same.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, Expr, Stmt};

/// Code to append to `statements`, which declares the names in their loops `global`. It never runs.
///
/// In RustPython a declaration in any function counts for the module too, so no line or column has
/// to move.
pub fn declaration(statements: &[Stmt], unused_name: &str) -> Option<String> {
    let mut names = Names::default();
    names.visit_body(statements);
    let declared: Vec<_> = names.repeated.difference(&names.private).copied().collect();
    (!declared.is_empty()).then(|| {
        let declared = declared.join(",");
        format!("\nif 0:\n def {unused_name}():\n  global {declared}\n")
    })
}

#[derive(Default)]
struct Names<'a> {
    repeated: BTreeSet<&'a str>,
    /// The targets of comprehensions. RustPython would let a declared one leak into the module.
    private: BTreeSet<&'a str>,
    in_loop: bool,
    in_target: bool,
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let outer = self.in_loop;
        self.in_loop |= matches!(statement, Stmt::For(_) | Stmt::While(_));
        match statement {
            // Only a function's decorators and parameters are evaluated at module level.
            Stmt::FunctionDef(function) => {
                for decorator in &function.decorator_list {
                    self.visit_decorator(decorator);
                }
                self.visit_parameters(&function.parameters);
            }
            _ => visitor::walk_stmt(self, statement),
        }
        self.in_loop = outer;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let outer = self.in_loop;
        match expression {
            Expr::Name(name) if self.in_target => drop(self.private.insert(&name.id)),
            Expr::Name(name) if self.in_loop && is_plain(name) => {
                self.repeated.insert(&name.id);
            }
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) => self.in_loop = true,
            _ => {}
        }
        visitor::walk_expr(self, expression);
        self.in_loop = outer;
    }

    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        let outer = std::mem::replace(&mut self.in_target, true);
        self.visit_expr(&comprehension.target);
        self.in_target = outer;
        self.visit_expr(&comprehension.iter);
        for condition in &comprehension.ifs {
            self.visit_expr(condition);
        }
    }
}

/// Excludes a name that starts with `__`, which the compiler treats specially, and one that Unicode
/// normalisation has changed, perhaps into a keyword.
fn is_plain(name: &ruff_python_ast::ExprName) -> bool {
    !name.id.starts_with("__") && name.id.len() == name.range.len().to_usize()
}
