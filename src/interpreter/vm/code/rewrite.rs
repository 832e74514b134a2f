//! Rewrites a syntax tree where RustPython's compiler or instructions would go wrong.
//!
//! - Its constant folding gives wrong results for `2.0 // 1`, `10**23 / 1000` and complex
//!   arithmetic. We fold them first, with the operators that a run would use.
//! - Its `**` reads a subclass of `dict` through `__getitem__`. We pass the operand through
//!   [`UNPACK`], which returns the stored items.
//! - Its constant folding builds `"" * 10**15` one copy at a time. We pass the count through
//!   [`UNPACK`] too, so that the product is computed at run time.

use std::cell::Cell;

use ruff_text_size::Ranged;
use rustpython_vm::builtins::{PyComplex, PyFloat, PyInt};
use rustpython_vm::compiler::ast::visitor::transformer::{self, Transformer};
use rustpython_vm::compiler::ast::{self, Expr, Mod, Number, Operator, UnaryOp};
use rustpython_vm::compiler::core::SourceFile;
use rustpython_vm::compiler::{self, Mode, parser};
use rustpython_vm::{PyObject, PyObjectRef, VirtualMachine};

/// The name of a hidden method of `...`, which `corrections::dicts` implements. Code can reach that
/// constant with no variable or builtin.
pub const UNPACK: &str = "<unpack>";

/// RustPython's compiler does not fold an integer with more bits than this.
const MAX_FOLDED_BITS: u64 = 128;

/// `None` if there is nothing to change, or the text is not valid.
pub fn rewritten_tree(
    source: &SourceFile,
    mode: Mode,
    max_depth: usize,
    vm: &VirtualMachine,
) -> Option<Mod> {
    compiler::pre_parse_source_error(source).ok()?;
    let mode = match mode {
        Mode::Eval => parser::Mode::Expression,
        _ => parser::Mode::Module,
    };
    let parsed = parser::parse(source.source_text(), mode.into()).ok()?;
    let mut tree = parsed.into_syntax();
    compiler::too_deeply_nested_error(&tree, source, max_depth).ok()?;
    let rewriter = Rewriter {
        is_changed: Cell::new(false),
        vm,
    };
    match &mut tree {
        Mod::Module(module) => rewriter.visit_body(&mut module.body),
        Mod::Expression(expression) => rewriter.visit_expr(&mut expression.body),
    }
    rewriter.is_changed.get().then_some(tree)
}

/// Scans the bytes for anything that might be rewritten, so that most source is parsed only once.
pub fn might_be_needed(text: &[u8]) -> bool {
    const LONG_NUMBER: usize = 13;
    let (mut previous, mut digits) = (b'\n', 0);
    for (at, &byte) in text.iter().enumerate() {
        let is_between_numbers = || {
            let mut after = text[at..].iter().take(200);
            let next = after.find(|byte| !b"/*< \t\r\n\\".contains(byte));
            b"0123456789.)e".contains(&previous)
                && next.is_none_or(|next| b"0123456789.(+-~TF#".contains(next))
        };
        let is_doubled = text.get(at + 1) == Some(&byte);
        let is_suspect = match byte {
            b'/' => is_between_numbers(),
            b'<' => is_doubled && is_between_numbers(),
            b'*' if is_doubled => {
                let begins_line =
                    text[..at].iter().rfind(|it| !b" \t".contains(it)) == Some(&b'\n');
                b"({,".contains(&previous) || begins_line || is_between_numbers()
            }
            b'*' => is_beside_empty_literal(text, at),
            b'j' | b'J' => digits > 0,
            _ => digits >= LONG_NUMBER,
        };
        if is_suspect {
            return true;
        }
        let goes_on = digits > 0 && (byte.is_ascii_hexdigit() || b"._xX".contains(&byte));
        digits = if goes_on || byte.is_ascii_digit() {
            digits + 1
        } else {
            0
        };
        if !byte.is_ascii_whitespace() && byte != b'\\' {
            previous = byte;
        }
    }
    false
}

fn is_beside_empty_literal(text: &[u8], at: usize) -> bool {
    fn is_next<'a>(bytes: impl Iterator<Item = &'a u8>) -> bool {
        let mut rest = bytes
            .take(200)
            .skip_while(|byte| b"() \t\r\n\\bBfFrRuU".contains(byte));
        rest.next()
            .is_some_and(|quote| b"'\"".contains(quote) && rest.next() == Some(quote))
    }
    is_next(text[..at].iter().rev()) || is_next(text[at + 1..].iter())
}

struct Rewriter<'a> {
    is_changed: Cell<bool>,
    vm: &'a VirtualMachine,
}

impl Transformer for Rewriter<'_> {
    fn visit_expr(&self, expression: &mut Expr) {
        self.rewrite(expression);
    }

    fn visit_keyword(&self, keyword: &mut ast::Keyword) {
        self.rewrite(&mut keyword.value);
        if keyword.arg.is_none() {
            self.unpack(&mut keyword.value);
        }
    }

    // Annotations and patterns must stay as they were written.
    fn visit_annotation(&self, _: &mut Expr) {}
    fn visit_pattern(&self, _: &mut ast::Pattern) {}
}

impl Rewriter<'_> {
    /// Rewrites `expression`, and returns its value if it is a constant number.
    fn rewrite(&self, expression: &mut Expr) -> Option<PyObjectRef> {
        let vm = self.vm;
        match expression {
            Expr::NumberLiteral(literal) => self.value(&literal.value),
            Expr::BooleanLiteral(literal) => Some(vm.new_pyobj(literal.value)),
            Expr::UnaryOp(unary) => {
                let operand = self.rewrite(&mut unary.operand)?;
                match unary.op {
                    UnaryOp::USub => vm._neg(&operand).ok(),
                    UnaryOp::UAdd => vm._pos(&operand).ok(),
                    UnaryOp::Invert => {
                        Some(vm.new_pyobj(!operand.downcast_ref::<PyInt>()?.as_bigint()))
                    }
                    UnaryOp::Not => Some(vm.new_pyobj(!operand.try_to_bool(vm).ok()?)),
                }
            }
            Expr::BinOp(binary) => {
                let (left, right) = (
                    self.rewrite(&mut binary.left),
                    self.rewrite(&mut binary.right),
                );
                if binary.op == Operator::Mult {
                    match (&left, &right) {
                        (None, Some(count)) if is_slow_to_fold(&binary.left, count) => {
                            self.unpack(&mut binary.right)
                        }
                        (Some(count), None) if is_slow_to_fold(&binary.right, count) => {
                            self.unpack(&mut binary.left)
                        }
                        _ => {}
                    }
                }
                let (left, operator, right) = (left?, binary.op, right?);
                let value = self.apply(&left, operator, &right)?;
                if let Some(number) = inexact(&value)
                    && is_misfolded(&left, operator, &right, &number)
                {
                    self.is_changed.set(true);
                    *expression = Expr::NumberLiteral(ast::ExprNumberLiteral {
                        node_index: Default::default(),
                        range: expression.range(),
                        value: number,
                    });
                }
                Some(value)
            }
            _ => {
                transformer::walk_expr(self, expression);
                if let Expr::Dict(dict) = expression {
                    let unpacked = dict.items.iter_mut().filter(|item| item.key.is_none());
                    unpacked.for_each(|item| self.unpack(&mut item.value));
                }
                None
            }
        }
    }

    fn value(&self, number: &Number) -> Option<PyObjectRef> {
        let (vm, types) = (self.vm, &self.vm.ctx.types);
        match *number {
            Number::Int(ref int) => match int.as_u64() {
                Some(small) => Some(vm.new_pyobj(small)),
                None => vm
                    .new_pyobj(types.int_type.to_owned())
                    .call((int.to_string(), 0), vm)
                    .ok(),
            },
            Number::Float(float) => Some(vm.new_pyobj(float)),
            Number::Complex { real, imag } => vm
                .new_pyobj(types.complex_type.to_owned())
                .call((real, imag), vm)
                .ok(),
        }
    }

    fn apply(&self, left: &PyObject, operator: Operator, right: &PyObject) -> Option<PyObjectRef> {
        let vm = self.vm;
        if let (Some(left_bits), Some(right)) = (bits(left), right.downcast_ref::<PyInt>()) {
            let right = right.as_bigint();
            let count =
                u64::try_from(right).unwrap_or(if *right > 0.into() { u64::MAX } else { 0 });
            let result_bits = match operator {
                Operator::Mult => left_bits + right.bits(),
                Operator::Pow => left_bits.saturating_mul(count),
                Operator::LShift => left_bits.saturating_add(count),
                _ => 0,
            };
            (result_bits <= MAX_FOLDED_BITS).then_some(())?;
        }
        let result = match operator {
            Operator::Add => vm._add(left, right),
            Operator::Sub => vm._sub(left, right),
            Operator::Mult => vm._mul(left, right),
            Operator::Div => vm._truediv(left, right),
            Operator::FloorDiv => vm._floordiv(left, right),
            Operator::Mod => vm._mod(left, right),
            Operator::Pow => vm._pow(left, right, &vm.ctx.none()),
            Operator::LShift => vm._lshift(left, right),
            Operator::RShift => vm._rshift(left, right),
            Operator::BitOr => vm._or(left, right),
            Operator::BitXor => vm._xor(left, right),
            Operator::BitAnd => vm._and(left, right),
            Operator::MatMult => return None,
        };
        result.ok()
    }

    fn unpack(&self, operand: &mut Expr) {
        let range = operand.range();
        let ellipsis = Expr::EllipsisLiteral(ast::ExprEllipsisLiteral {
            node_index: Default::default(),
            range,
        });
        let argument = std::mem::replace(operand, ellipsis.clone());
        let method = Expr::Attribute(ast::ExprAttribute {
            node_index: Default::default(),
            range,
            value: Box::new(ellipsis),
            attr: ast::Identifier::new(UNPACK, range),
            ctx: ast::ExprContext::Load,
        });
        *operand = Expr::Call(ast::ExprCall {
            node_index: Default::default(),
            range_start: range.start(),
            func: Box::new(method),
            arguments: ast::Arguments {
                range,
                node_index: Default::default(),
                args: Box::new([argument]),
                keywords: Default::default(),
                runtime_args: None,
                runtime_bases: None,
            },
        });
        self.is_changed.set(true);
    }
}

/// Whether the compiler might find `repeated` to be an empty constant, and `count` is large.
fn is_slow_to_fold(repeated: &Expr, count: &PyObject) -> bool {
    const QUICK_BITS: u64 = 12;
    bits(count).is_some_and(|bits| bits > QUICK_BITS) && might_be_empty_constant(repeated)
}

fn might_be_empty_constant(expression: &Expr) -> bool {
    match expression {
        Expr::StringLiteral(text) => text.value.is_empty(),
        Expr::BytesLiteral(bytes) => bytes.value.is_empty(),
        Expr::FString(_) => true,
        Expr::BinOp(_) | Expr::Subscript(_) => has_only_literals(expression),
        _ => false,
    }
}

fn has_only_literals(expression: &Expr) -> bool {
    match expression {
        Expr::BinOp(binary) => has_only_literals(&binary.left) && has_only_literals(&binary.right),
        Expr::Subscript(item) => has_only_literals(&item.value),
        Expr::Tuple(_) | Expr::UnaryOp(_) | Expr::FString(_) => true,
        _ => expression.is_literal_expr(),
    }
}

fn bits(number: &PyObject) -> Option<u64> {
    Some(number.downcast_ref::<PyInt>()?.as_bigint().bits())
}

/// A float or a complex number as a literal.
fn inexact(value: &PyObject) -> Option<Number> {
    if let Some(float) = value.downcast_ref::<PyFloat>() {
        return Some(Number::Float(float.to_f64()));
    }
    let complex = value.downcast_ref::<PyComplex>()?.as_complex();
    Some(Number::Complex {
        real: complex.re,
        imag: complex.im,
    })
}

fn is_misfolded(left: &PyObject, operator: Operator, right: &PyObject, result: &Number) -> bool {
    let is_rounded =
        |number| bits(number).is_some_and(|bits| bits > u64::from(f64::MANTISSA_DIGITS));
    matches!(result, Number::Complex { .. })
        || matches!(operator, Operator::FloorDiv | Operator::Pow)
        || is_rounded(left)
        || is_rounded(right)
}
