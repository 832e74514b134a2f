//! Parses source that may be hostile.

use std::thread;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, InterpolatedStringElement, Pattern, PythonVersion, Stmt};
use ruff_python_parser::{Mode, ParseOptions, parse_unchecked};
use ruff_text_size::{Ranged, TextRange};

use super::{Need, Want};
use crate::nesting::could_nest_too_deeply;

/// The deepest tree that the embedded compiler accepts.
const MAX_DEPTH: usize = 1000;
/// Enough to build and to drop any tree that `could_nest_too_deeply` lets through.
const STACK_SIZE: usize = 128 << 20;

const TOO_DEEP: &str = "the code is nested too deeply";

/// Calls `read` with the snippet's statements, unless it has a syntax error.
pub(super) fn with_tree(code: &str, read: impl FnOnce(&[Stmt]) -> Vec<Need> + Send) -> Vec<Need> {
    let fault = |message: &str, range| vec![Need::new(Want::Syntax(message.to_owned()), range)];
    let parse = || {
        if u32::try_from(code.len()).is_err() || could_nest_too_deeply(code) {
            return fault(TOO_DEEP, TextRange::default());
        }
        let options = ParseOptions::from(Mode::Module).with_target_version(PythonVersion::PY314);
        let parsed = parse_unchecked(code, options);
        // Later errors are mostly echoes of the first.
        if let Some(error) = parsed.errors().first() {
            return fault(&error.error.to_string(), error.location);
        }
        if let Some(error) = parsed.unsupported_syntax_errors().first() {
            return fault(&error.to_string(), error.range);
        }
        let body = parsed
            .syntax()
            .as_module()
            .map_or(&[][..], |module| &module.body);
        let mut depth = Depth::default();
        depth.visit_body(body);
        match depth.too_deep {
            Some(range) => fault(TOO_DEEP, TextRange::empty(range.start())),
            None => read(body),
        }
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, parse);
        let reason = match thread.map(|thread| thread.join()) {
            Ok(Ok(needs)) => return needs,
            Ok(Err(_)) => "the parser failed".to_owned(),
            Err(error) => error.to_string(),
        };
        fault(
            &format!("the code could not be read: {reason}"),
            TextRange::default(),
        )
    })
}

#[derive(Default)]
struct Depth {
    depth: usize,
    too_deep: Option<TextRange>,
}

impl Depth {
    fn descend(&mut self, range: TextRange, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.too_deep.get_or_insert(range);
        } else {
            self.depth += 1;
            walk(self);
            self.depth -= 1;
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
