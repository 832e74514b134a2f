//! Tells whether the lines typed at a prompt are a whole statement.

use ruff_python_ast::Stmt;
use ruff_python_parser::{ParseError, ParseErrorType};

use super::parser::{statements, with_parsed};

/// Whether a prompt should ask for another line: a bracket, a string or a block of `typed` is still
/// open. An empty line closes a block. Other mistakes are left for the run to report.
///
/// ```
/// use snipbox::workbench::is_unfinished;
///
/// assert!(is_unfinished("for x in [1, 2]:\n    print(x)"));
/// assert!(!is_unfinished("for x in [1, 2]:\n    print(x)\n"));
/// ```
pub fn is_unfinished(typed: &str) -> bool {
    // Of what the lexer can leave open, only what may span lines reaches past this newline.
    let code = format!("{typed}\n");
    let ran_out = |error: &ParseError| {
        matches!(error.error, ParseErrorType::Lexical(_))
            && error.location.end().to_usize() == code.len()
    };
    let last_line = typed.rsplit('\n').next().unwrap_or_default();
    let is_open = with_parsed(&code, |parsed| {
        let ends_in_block = statements(parsed).last().is_some_and(has_block);
        parsed.errors().iter().any(ran_out) || (ends_in_block && !last_line.trim().is_empty())
    });
    is_open.unwrap_or(false)
}

fn has_block(statement: &Stmt) -> bool {
    matches!(
        statement,
        Stmt::FunctionDef(_)
            | Stmt::ClassDef(_)
            | Stmt::For(_)
            | Stmt::While(_)
            | Stmt::If(_)
            | Stmt::With(_)
            | Stmt::Match(_)
            | Stmt::Try(_)
    )
}
