//! Size checks on parsing and compiling, which take hundreds of times the size of the text.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};
use rustpython_vm::PyResult;

use super::calls::Call;
use crate::interpreter::limits::estimate;
use crate::interpreter::limits::memory::fits;

/// What the source is turned into. Each value is a low estimate of the bytes that this takes for
/// each name, literal or bracket.
#[derive(Clone, Copy)]
pub enum Product {
    Tree = 64,
    Code = 200,
    TreeOfObjects = 800,
}

pub fn size(text: &str, product: Product) -> u64 {
    const MAX_MEMORY_PER_BYTE: u64 = 2048;
    if fits(text.len() as u64 * MAX_MEMORY_PER_BYTE) {
        return 0;
    }
    let mut lexer = lexer::lex(text, Mode::Module);
    let tokens = std::iter::repeat_with(|| lexer.next_token());
    let is_operand = |token: &TokenKind| {
        use TokenKind::{Float, Int, Lbrace, Lpar, Lsqb, Name, String};
        matches!(token, Name | Int | Float | String | Lbrace | Lpar | Lsqb)
    };
    let operands = tokens
        .take_while(|token| *token != TokenKind::EndOfFile)
        .filter(is_operand);
    operands.count() as u64 * product as u64
}

/// The size of the result of the builtin `compile`, which `ast.parse` and `ast.literal_eval` use.
pub fn compiled_size(call: &mut Call<'_>) -> PyResult<u64> {
    const ONLY_AST: u64 = 0x400;
    let product = match call.index(3, "flags")? & ONLY_AST {
        0 => Product::Code,
        _ => Product::TreeOfObjects,
    };
    let size = |text: &[u8]| size(&String::from_utf8_lossy(text), product);
    let text = call.argument(0, "source");
    Ok(text
        .and_then(|text| estimate::with_bytes(text, size))
        .unwrap_or(0))
}
