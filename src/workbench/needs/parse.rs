//! Parses source that may be hostile.

use std::thread;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, InterpolatedStringElement, Pattern, PythonVersion, Stmt};
use ruff_python_parser::{Mode, ParseOptions, lexer, parse_unchecked};
use ruff_text_size::{Ranged, TextRange};

use super::{Need, Want};

/// Python's own limits.
const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;
/// The deepest tree that the embedded compiler accepts.
const MAX_DEPTH: usize = 1000;
/// The deepest tree that is safe to build and to drop on a stack of `STACK_SIZE`.
const MAX_CHAIN: usize = 20_000;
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

/// An upper bound on the depth of the tree inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// Tokens since the last comma, each of which may add a level.
    chain: usize,
    /// `lambda` and `yield`, which nest across commas.
    carried: usize,
    /// The deepest brackets since the last comma.
    inner: usize,
    deepest: usize,
}

/// Tells from the tokens alone, since the parser spends memory on any depth that it is given.
fn could_nest_too_deeply(code: &str) -> bool {
    let mut tokens = lexer::lex(code, Mode::Module);
    let mut group = Group::default();
    let mut outer = Vec::new();
    let mut indents = 0_usize;
    loop {
        match tokens.next_token() {
            TokenKind::EndOfFile => return false,
            TokenKind::Indent => indents += 1,
            TokenKind::Dedent => indents = indents.saturating_sub(1),
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                outer.push(std::mem::take(&mut group));
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => {
                if let Some(around) = outer.pop() {
                    let closed = std::mem::replace(&mut group, around);
                    group.inner = group.inner.max(closed.deepest);
                    group.chain += 1;
                }
            }
            TokenKind::Newline | TokenKind::Semi => group = Group::default(),
            TokenKind::Comma => (group.chain, group.inner) = (0, 0),
            TokenKind::Lambda | TokenKind::Yield => group.carried += 1,
            token if token.is_operator() || token.is_keyword() => group.chain += 1,
            _ => {}
        }
        group.deepest = group.deepest.max(group.chain + group.carried + group.inner);
        let around = || {
            outer
                .iter()
                .map(|group: &Group| group.chain + group.carried)
                .sum::<usize>()
        };
        let too_long =
            group.deepest > MAX_CHAIN / MAX_BRACKETS && group.deepest + around() > MAX_CHAIN;
        if too_long || outer.len() > MAX_BRACKETS || indents > MAX_INDENTS {
            return true;
        }
    }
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
