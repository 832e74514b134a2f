//! Where a snippet's last expression starts, and where a long snippet can be cut.
//!
//! RustPython's compiler takes time that grows with the square of a module's constants, and cannot
//! be interrupted. Compiling a long module in pieces mends both.

use ruff_text_size::Ranged;
use rustpython_vm::compiler::ast::Stmt;
use rustpython_vm::compiler::core::SourceFileBuilder;
use rustpython_vm::compiler::{self, parser};

const PIECE_SIZE: usize = 8 << 10;

/// Byte offsets into a snippet's text.
pub(super) struct Outline {
    pub last_expression: Option<usize>,
    /// Where each piece starts.
    starts: Vec<usize>,
}

impl Outline {
    /// `None` if the text has a syntax error.
    pub fn of(text: &str) -> Option<Self> {
        compiler::pre_parse_source_error(&SourceFileBuilder::new("", text).finish()).ok()?;
        let parsed = parser::parse_module(text).ok()?;
        let statements = &parsed.syntax().body;
        let mut starts = vec![0];
        // A `__future__` import governs the whole module.
        if text.len() > PIECE_SIZE && !text.contains("__future__") {
            for start in statements
                .iter()
                .filter_map(|statement| cut_before(statement, text))
            {
                if starts.last().is_some_and(|last| start - last > PIECE_SIZE) {
                    starts.push(start);
                }
            }
        }
        let last = statements
            .last()
            .filter(|statement| statement.is_expr_stmt());
        Some(Self {
            last_expression: last.map(|last| last.start().to_usize()),
            starts,
        })
    }

    /// Each piece keeps its line numbers. The last assigns its last expression to `result`.
    pub fn pieces<'a>(
        &'a self,
        text: &'a str,
        result: &'a str,
    ) -> impl Iterator<Item = String> + 'a {
        let ends = self.starts[1..].iter().copied().chain([text.len()]);
        let mut lines_before = 0;
        self.starts.iter().zip(ends).map(move |(&start, end)| {
            let mut piece = "\n".repeat(lines_before);
            match self.last_expression.filter(|at| (start..end).contains(at)) {
                Some(at) => piece.extend([&text[start..at], result, "=", &text[at..end]]),
                None => piece.push_str(&text[start..end]),
            }
            lines_before += memchr::memchr_iter(b'\n', &text.as_bytes()[start..end]).count();
            piece
        })
    }
}

/// The statement's start, if it begins a line of its own and would not become a docstring.
fn cut_before(statement: &Stmt, text: &str) -> Option<usize> {
    let start = statement.start().to_usize();
    let begins_line = text[..start]
        .strip_suffix('\n')
        .is_some_and(|before| !before.ends_with('\\'));
    let is_text = statement
        .as_expr_stmt()
        .is_some_and(|statement| statement.value.is_string_literal_expr());
    (begins_line && !is_text).then_some(start)
}
