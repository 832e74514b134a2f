//! Spots source that is too deep to parse safely.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};

/// Python's own limits.
const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;
/// The deepest syntax tree that we let the parser build.
pub(crate) const MAX_CHAIN: usize = 20_000;

/// The deepest syntax tree that is compiled, whatever `max_recursion` is. Each operator in a chain
/// such as `a + b + c` adds a level.
pub(crate) fn max_depth(code: &str) -> usize {
    // A lower limit for nested lambdas, each of which costs more to compile than the last.
    const FUNCTIONS: usize = 1_000;
    match code.len() > FUNCTIONS && code.matches("lambda").count() > FUNCTIONS {
        true => FUNCTIONS,
        false => MAX_CHAIN / 2,
    }
}

/// An upper bound on the depth of the tree inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// Tokens since the last comma, each of which may add a level.
    chain: usize,
    /// `lambda` and `yield`, which nest across commas.
    carried: usize,
    /// The depth of the deepest closed brackets since the last comma.
    inner: usize,
    deepest: usize,
}

/// Decides from the tokens alone, since the parser spends memory on any depth that it is given.
pub(crate) fn could_nest_too_deeply(code: &str) -> bool {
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
