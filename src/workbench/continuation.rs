//! Tells whether the lines typed at a prompt are a whole statement.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{Mod, Stmt};
use ruff_python_parser::{LexicalErrorType, ParseErrorType, Parsed};
use ruff_text_size::Ranged;

use super::parser::{statements, with_parsed};

/// For a prompt: `None` if `typed` is ready to run, or else the indentation of its next line.
///
/// An open bracket, string or block needs another line, and an empty line closes a block. Other
/// mistakes are left for the run to report.
///
/// ```
/// use snipbox::workbench::continuation;
///
/// assert_eq!(continuation("for x in [1, 2]:").as_deref(), Some("    "));
/// assert_eq!(continuation("for x in [1, 2]:\n    print(x)\n"), None);
/// ```
pub fn continuation(typed: &str) -> Option<String> {
    // With a newline added, only a construct that may span lines can still be open at the end.
    let code = format!("{typed}\n");
    let last_line = typed.rsplit('\n').next().unwrap_or_default();
    let next_line = with_parsed(&code, |parsed| {
        let at_the_end = parsed
            .errors()
            .iter()
            .filter(|error| error.location.end().to_usize() == code.len());
        let left_open: Vec<_> = at_the_end
            .filter_map(|error| match &error.error {
                ParseErrorType::Lexical(error) => Some(error),
                _ => None,
            })
            .collect();
        if left_open
            .iter()
            .any(|error| **error != LexicalErrorType::Eof)
        {
            // Indentation would become part of the string.
            Some(String::new())
        } else if !left_open.is_empty() {
            Some(indentation(last_line).to_owned())
        } else if statements(parsed).last().is_some_and(has_block) && !last_line.trim().is_empty() {
            Some(block_indentation(&code, parsed))
        } else {
            None
        }
    });
    next_line.ok().flatten()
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

/// The indentation of the last logical line, and a level more after a colon.
fn block_indentation(code: &str, parsed: &Parsed<Mod>) -> String {
    let is_code = |token: &&Token| {
        !token.kind().is_trivia() && !matches!(token.kind(), TokenKind::Indent | TokenKind::Dedent)
    };
    let mut backwards = parsed
        .tokens()
        .iter()
        .rev()
        .filter(is_code)
        .skip_while(|token| token.kind() == TokenKind::Newline)
        .take_while(|token| token.kind() != TokenKind::Newline)
        .peekable();
    let opens_block = backwards
        .peek()
        .is_some_and(|last| last.kind() == TokenKind::Colon);
    let start = backwards.last().map_or(0, |first| first.start().to_usize());
    let before = code[..start].rsplit('\n').next().unwrap_or_default();
    indentation(before).to_owned() + if opens_block { "    " } else { "" }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
