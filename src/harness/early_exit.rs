//! Tells whether a program that holds its own checks exited before it was done.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, Stmt};
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};

use super::with_statements;

/// Why the exit was early, if it was. `lines` are those of the program's frames, outermost first.
pub fn reason(program: &str, lines: &[usize]) -> Option<String> {
    let is_done = with_statements(program, |code, statements| {
        let ranges: Option<Vec<_>> = lines.iter().map(|line| line_range(code, *line)).collect();
        ranges.is_some_and(|ranges| {
            let is_runner = ranges
                .last()
                .is_some_and(|it| code[*it].contains("unittest.main("));
            ranges
                .first()
                .is_some_and(|top| is_last(statements, *top, is_runner))
                && !ranges
                    .iter()
                    .any(|line| cuts_off_a_check(statements, *line))
        })
    });
    let place = lines.last().map(|line| format!(" on line {line},"));
    let place = place.unwrap_or_default();
    (is_done != Ok(true)).then(|| format!("the program exited{place} before its last statement"))
}

fn line_range(code: &str, number: usize) -> Option<TextRange> {
    let mut lines = code.split_inclusive('\n');
    let start = lines
        .by_ref()
        .take(number.checked_sub(1)?)
        .map(TextLen::text_len)
        .sum();
    Some(TextRange::at(start, lines.next()?.text_len()))
}

fn overlaps(statement: &Stmt, line: TextRange) -> bool {
    statement.start() < line.end() && line.start() < statement.end()
}

/// Whether no statement of `block` follows the one that exited on `line`. After a runner, those
/// that only print a message do not count.
fn is_last(block: &[Stmt], line: TextRange, is_runner: bool) -> bool {
    let messages = block
        .iter()
        .rev()
        .take_while(|it| is_runner && is_message(it));
    let Some((last, earlier)) = block[..block.len() - messages.count()].split_last() else {
        return false;
    };
    // Of several statements on the line, an earlier one may have exited.
    if !overlaps(last, line) || earlier.iter().any(|it| overlaps(it, line) && is_exit(it)) {
        return false;
    }
    let blocks: Vec<&[Stmt]> = match last {
        Stmt::If(it) => {
            let others = it.elif_else_clauses.iter().map(|clause| &clause.body[..]);
            others.chain([&it.body[..]]).collect()
        }
        Stmt::With(it) => vec![&it.body],
        Stmt::Try(it) => {
            let handlers = it.handlers.iter();
            let handlers = handlers.map(|ExceptHandler::ExceptHandler(it)| &it.body[..]);
            handlers
                .chain([&it.body[..], &it.orelse, &it.finalbody])
                .collect()
        }
        _ => Vec::new(),
    };
    let mut blocks = blocks.into_iter();
    let inner = blocks.find(|block| block.iter().any(|it| overlaps(it, line)));
    inner.is_none_or(|block| is_last(block, line, is_runner))
}

fn is_message(statement: &Stmt) -> bool {
    let call = statement
        .as_expr_stmt()
        .and_then(|it| it.value.as_call_expr());
    call.is_some_and(|call| {
        last_name(&call.func) == "print" && call.arguments.args.iter().all(Expr::is_literal_expr)
    })
}

fn is_exit(statement: &Stmt) -> bool {
    let call = statement
        .as_expr_stmt()
        .and_then(|it| it.value.as_call_expr());
    statement.is_raise_stmt()
        || call.is_some_and(|call| ["exit", "main", "quit"].contains(&last_name(&call.func)))
}

fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        Expr::Call(call) => last_name(&call.func),
        _ => "",
    }
}

/// Whether the function or module that was on `line` was in a check, or had one ahead of it.
fn cuts_off_a_check(statements: &[Stmt], line: TextRange) -> bool {
    let mut search = Search {
        line,
        from: line.start(),
        is_found: false,
    };
    search.visit_body(statements);
    search.is_found
}

struct Search {
    line: TextRange,
    /// A check that ends after this has not finished.
    from: TextSize,
    is_found: bool,
}

impl Visitor<'_> for Search {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let is_check = match statement {
            Stmt::FunctionDef(function) => {
                if overlaps(statement, self.line) {
                    self.is_found = cuts_off_a_check(&function.body, self.line);
                    // What follows is of another scope.
                    self.from = TextSize::new(u32::MAX);
                }
                return;
            }
            Stmt::For(_) | Stmt::While(_) if overlaps(statement, self.line) => {
                self.from = self.from.min(statement.start());
                false
            }
            Stmt::Assert(_) => true,
            Stmt::Raise(it) => it
                .exc
                .as_deref()
                .is_some_and(|it| last_name(it) != "SystemExit"),
            Stmt::Expr(it) => last_name(&it.value).starts_with("assert"),
            _ => false,
        };
        self.is_found |= is_check && statement.end() > self.from;
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, _: &Expr) {}
}
