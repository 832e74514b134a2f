//! Follows branches, loops and jumps, to know what is bound on every path.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, ExceptHandler, Expr, Stmt};
use ruff_text_size::Ranged;

use super::bindings::Shadowed;
use super::scopes::{Kind, Walker};

impl<'a> Walker<'a> {
    /// Walks one of several alternatives, and returns what is shadowed at its end.
    fn branch(&mut self, walk: impl FnOnce(&mut Self)) -> Shadowed {
        let before = self.shadowed;
        walk(self);
        std::mem::replace(&mut self.shadowed, before)
    }

    pub fn branches(&mut self, branches: &'a ast::StmtIf) {
        self.visit_expr(&branches.test);
        let mut after = self.branch(|this| this.visit_body(&branches.body));
        for clause in &branches.elif_else_clauses {
            clause.test.iter().for_each(|test| self.visit_expr(test));
            after = after.meet(self.branch(|this| this.visit_body(&clause.body)));
            if clause.test.is_none() {
                self.shadowed = Shadowed::UNREACHABLE;
            }
        }
        self.shadowed = self.shadowed.meet(after);
    }

    pub fn cases(&mut self, cases: &'a ast::StmtMatch) {
        self.visit_expr(&cases.subject);
        let mut after = Shadowed::UNREACHABLE;
        for case in &cases.cases {
            after = after.meet(self.branch(|this| this.visit_match_case(case)));
            if case.guard.is_none() && case.pattern.is_irrefutable() {
                self.shadowed = Shadowed::UNREACHABLE;
            }
        }
        self.shadowed = self.shadowed.meet(after);
    }

    pub fn for_loop(&mut self, each: &'a ast::StmtFor) {
        self.visit_expr(&each.iter);
        self.forget_deleted();
        let with_target = self.branch(|this| this.visit_expr(&each.target));
        let exhausted = if is_never_empty(&each.iter) {
            with_target
        } else {
            self.shadowed
        };
        self.shadowed = with_target;
        self.finish_loop(&each.body, exhausted.without(self.deleted), &each.orelse);
    }

    pub fn while_loop(&mut self, repeat: &'a ast::StmtWhile) {
        self.forget_deleted();
        self.visit_expr(&repeat.test);
        let is_endless = matches!(&*repeat.test, Expr::BooleanLiteral(test) if test.value);
        let exhausted = if is_endless {
            Shadowed::UNREACHABLE
        } else {
            self.shadowed
        };
        self.finish_loop(&repeat.body, exhausted, &repeat.orelse);
    }

    fn finish_loop(&mut self, body: &'a [Stmt], exhausted: Shadowed, orelse: &'a [Stmt]) {
        let outer = self.exits.at_break.replace(Shadowed::UNREACHABLE);
        self.visit_body(body);
        let at_break = std::mem::replace(&mut self.exits.at_break, outer);
        self.shadowed = exhausted;
        self.visit_body(orelse);
        // A `break` can pass through a `finally` or leave an `except ... as`, which both unbind.
        let at_break = at_break
            .unwrap_or(Shadowed::UNREACHABLE)
            .without(self.deleted);
        self.shadowed = self.shadowed.meet(at_break);
    }

    pub fn try_statement(&mut self, try_statement: &'a ast::StmtTry) {
        let interrupted = self.shadowed.without(self.deleted);
        self.visit_body(&try_statement.body);
        self.visit_body(&try_statement.orelse);
        let mut after = self.shadowed;
        for ExceptHandler::ExceptHandler(handler) in &try_statement.handlers {
            self.shadowed = interrupted;
            handler
                .type_
                .iter()
                .for_each(|class| self.visit_expr(class));
            self.bind_optional(handler.name.as_ref());
            self.visit_body(&handler.body);
            handler.name.iter().for_each(|name| self.unbind(name));
            after = after.meet(self.shadowed);
        }
        if !try_statement.finalbody.is_empty() {
            self.shadowed = interrupted;
            self.visit_body(&try_statement.finalbody);
            after = after.without(self.deleted).with(self.shadowed);
        }
        self.shadowed = after;
    }

    pub fn with(&mut self, with: &'a ast::StmtWith) {
        // Once a context manager is entered, it can swallow an exception and skip the rest.
        let mut interrupted = Shadowed::UNREACHABLE;
        for item in &with.items {
            self.visit_with_item(item);
            if !is_call_of(&item.context_expr, "open") {
                interrupted = interrupted.meet(self.shadowed.without(self.deleted));
            }
        }
        self.visit_body(&with.body);
        self.shadowed = self.shadowed.meet(interrupted);
    }

    pub fn jump(&mut self, stmt: &'a Stmt) {
        visitor::walk_stmt(self, stmt);
        let in_function = matches!(self.kind(), Kind::Function { .. });
        match (stmt, self.exits.at_break) {
            (Stmt::Return(_), _) if !in_function => {
                self.syntax_error("'return' outside function", stmt.range());
            }
            (Stmt::Return(_), _) => self.exits.at_return = self.exits.at_return.meet(self.shadowed),
            (Stmt::Break(_), Some(others)) => {
                self.exits.at_break = Some(others.meet(self.shadowed))
            }
            (Stmt::Break(_), None) => self.syntax_error("'break' outside loop", stmt.range()),
            (Stmt::Continue(_), None) => self.syntax_error("'continue' outside loop", stmt.range()),
            _ => {}
        }
        self.shadowed = Shadowed::UNREACHABLE;
    }
}

fn is_call_of(expr: &Expr, function: &str) -> bool {
    let called = expr
        .as_call_expr()
        .and_then(|call| call.func.as_name_expr());
    called.is_some_and(|name| name.id == function)
}

fn is_never_empty(iterable: &Expr) -> bool {
    match iterable {
        Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
            elts.iter().any(|element| !element.is_starred_expr())
        }
        Expr::StringLiteral(text) => !text.value.is_empty(),
        Expr::Call(call) if is_call_of(iterable, "range") => match &*call.arguments.args {
            [Expr::NumberLiteral(stop)] => stop
                .value
                .as_int()
                .is_some_and(|stop| *stop != ast::Int::ZERO),
            _ => false,
        },
        _ => false,
    }
}
