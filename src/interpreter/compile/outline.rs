//! Prepares a snippet's text for the compiler: finds its last expression, and splits a long
//! snippet.
//!
//! RustPython's compiler takes time that grows with the square of a module's constants, and cannot
//! be interrupted. Compiling a long module in pieces fixes both.

use ruff_text_size::Ranged;
use rustpython_vm::bytecode::{CodeUnit, Instruction};
use rustpython_vm::compiler::ast::Stmt;
use rustpython_vm::compiler::core::SourceFileBuilder;
use rustpython_vm::compiler::{self, CodeObject, parser};

use super::loop_variables;

/// RustPython's own mode for a last expression drops annotations and `__future__` imports, so we
/// compile an assignment to this name, and then turn that one store into a return.
pub const RESULT: &str = "__result__";

const PIECE_SIZE: usize = 8 << 10;
const MAX_SMALL_PIECES: usize = 256;

pub struct Outline {
    /// The byte offset at which the last expression starts.
    pub last_expression: Option<usize>,
    pieces: Vec<Piece>,
}

struct Piece {
    /// The byte offset at which this piece ends, and the next one starts.
    end: usize,
    declaration: Option<String>,
}

impl Outline {
    /// `None` if the text has a syntax error. `is_fine` cuts before nearly every statement.
    pub fn of(text: &str, is_fine: bool) -> Option<Self> {
        compiler::pre_parse_source_error(&SourceFileBuilder::new("", text).finish()).ok()?;
        let parsed = parser::parse_module(text).ok()?;
        let statements = &parsed.syntax().body;
        let piece = |statements, end| Piece {
            end,
            declaration: loop_variables::declaration(statements, RESULT),
        };
        let (mut pieces, mut first, mut start) = (Vec::new(), 0, 0);
        if is_fine || text.len() > PIECE_SIZE {
            for (index, statement) in statements.iter().enumerate() {
                // Each piece is padded with the lines before it, so there must not be very many.
                let is_small = is_fine && pieces.len() < MAX_SMALL_PIECES && index > first;
                if let Some(cut) =
                    cut_before(statement, text).filter(|at| is_small || at - start > PIECE_SIZE)
                {
                    pieces.push(piece(&statements[first..index], cut));
                    (first, start) = (index, cut);
                }
            }
        }
        pieces.push(piece(&statements[first..], text.len()));
        let last = statements
            .last()
            .filter(|statement| statement.is_expr_stmt());
        Some(Self {
            last_expression: last.map(|last| last.start().to_usize()),
            pieces,
        })
    }

    /// The line on which each piece starts, from 1.
    pub fn first_lines(&self, text: &str) -> impl Iterator<Item = u32> {
        self.pieces.iter().scan((0, 1), |(start, line), piece| {
            let lines = memchr::memchr_iter(b'\n', &text.as_bytes()[*start..piece.end]).count();
            *start = piece.end;
            Some(std::mem::replace(line, *line + lines as u32))
        })
    }

    /// The text of each piece, padded so that it keeps its line numbers. The last piece assigns its
    /// last expression to [`RESULT`].
    pub fn pieces<'a>(&'a self, text: &'a str) -> impl Iterator<Item = PieceText> + 'a {
        let (mut next, mut lines_before) = (0, 0);
        self.pieces.iter().map(move |Piece { end, declaration }| {
            let (start, end) = (std::mem::replace(&mut next, *end), *end);
            let mut piece = "\n".repeat(lines_before);
            let insertion = self.last_expression.filter(|at| (start..end).contains(at));
            let result = insertion.map(|at| lines_before + at - start);
            match insertion {
                Some(at) => piece.extend([&text[start..at], RESULT, "=", &text[at..end]]),
                None => piece.push_str(&text[start..end]),
            }
            piece.extend(declaration.as_deref());
            lines_before += memchr::memchr_iter(b'\n', &text.as_bytes()[start..end]).count();
            PieceText {
                text: piece,
                result,
            }
        })
    }
}

pub struct PieceText {
    pub text: String,
    /// The byte offset at which [`RESULT`] was inserted.
    result: Option<usize>,
}

impl PieceText {
    /// Turns the store to [`RESULT`] in this piece's `code` into a return, so that the variable
    /// never exists.
    pub fn return_result(&self, code: &mut CodeObject) {
        let Some(at) = self.result else { return };
        let before = &self.text.as_bytes()[..at];
        let line = memchr::memchr_iter(b'\n', before).count();
        let column = at - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let units = code.instructions.iter().zip(&code.locations);
        let units = units.map(|(unit, (start, _))| match unit.op {
            Instruction::StoreName { .. } | Instruction::StoreGlobal { .. }
                if start.line.to_zero_indexed() == line
                    && start.character_offset.to_zero_indexed() == column =>
            {
                CodeUnit::new(Instruction::ReturnValue, 0.into())
            }
            _ => *unit,
        });
        code.instructions = units.collect();
    }
}

/// The statement's start, if it begins a line of its own and means the same at the top of a piece.
/// Text would become a docstring there, and a misplaced `__future__` import would become valid.
fn cut_before(statement: &Stmt, text: &str) -> Option<usize> {
    let start = statement.start().to_usize();
    let begins_line = text[..start]
        .strip_suffix('\n')
        .is_some_and(|before| !before.ends_with('\\'));
    let is_text = statement
        .as_expr_stmt()
        .is_some_and(|statement| statement.value.is_string_literal_expr());
    let is_future = statement
        .as_import_from_stmt()
        .is_some_and(|import| import.module.as_deref() == Some("__future__"));
    (begins_line && !is_text && !is_future).then_some(start)
}
