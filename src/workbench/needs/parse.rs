//! A snippet's tree, or its syntax error.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, InterpolatedStringElement, Pattern, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::{Need, Requirement};
use crate::nesting;
use crate::workbench::parser::{TOO_DEEP, statements, with_parsed};

/// Calls `read` with the snippet's statements, unless it has a syntax error.
pub(super) fn with_tree(code: &str, read: impl FnOnce(&[Stmt]) -> Vec<Need> + Send) -> Vec<Need> {
    let fault =
        |message: &str, range| vec![Need::new(Requirement::Syntax(message.to_owned()), range)];
    let needs = with_parsed(code, |parsed| {
        // Later errors are mostly echoes of the first.
        if let Some(error) = parsed.errors().first() {
            return fault(&error.error.to_string(), error.location);
        }
        if let Some(error) = parsed.unsupported_syntax_errors().first() {
            return fault(&error.to_string(), error.range);
        }
        let mut depth = Depth {
            remaining: nesting::max_depth(code),
            too_deep: None,
        };
        depth.visit_body(statements(parsed));
        match depth.too_deep {
            Some(range) => fault(TOO_DEEP, TextRange::empty(range.start())),
            None => read(statements(parsed)),
        }
    });
    needs.unwrap_or_else(|message| fault(&message, TextRange::default()))
}

struct Depth {
    remaining: usize,
    too_deep: Option<TextRange>,
}

impl Depth {
    fn descend(&mut self, range: TextRange, walk: impl FnOnce(&mut Self)) {
        if self.remaining == 0 {
            self.too_deep.get_or_insert(range);
        } else {
            self.remaining -= 1;
            walk(self);
            self.remaining += 1;
        }
    }
}

impl<'a> Visitor<'a> for Depth {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.descend(stmt.range(), |this| visitor::walk_stmt(this, stmt));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.descend(expr.range(), |this| visitor::walk_expr(this, expr));
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        self.descend(pattern.range(), |this| visitor::walk_pattern(this, pattern));
    }

    fn visit_interpolated_string_element(&mut self, element: &'a InterpolatedStringElement) {
        self.descend(element.range(), |this| {
            visitor::walk_interpolated_string_element(this, element)
        });
    }
}
