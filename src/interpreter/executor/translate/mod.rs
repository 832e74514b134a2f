//! Turns RustPython's bytecode, which works on a stack, into operations on registers.
//!
//! `decode` first simplifies the bytecode. A [`Pass`] then walks it with a model of the stack, and
//! emits operations. A pass may learn something that changes earlier operations, such as how a
//! result is used. It records that in [`Hints`], and passes repeat until the hints stop changing.

pub mod analysis;
mod calls;
mod cells;
mod decode;
mod flow;
mod instructions;
mod pass;
mod stack;

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py};

use super::program::assembler;
use super::program::body::{Body, OpOrigin, PlaceholderFrames};
use super::program::op::{Op, Register};
use crate::interpreter::vm::ownership::{Part, part_of};
use decode::DecodedCode;
use pass::Pass;
pub use pass::TranslationContext;
use stack::{Hints, Stack};

/// Nearly all code needs two or three.
const MAX_PASSES: usize = 12;

/// `None` leaves the code to RustPython.
pub fn translate(code: &Py<PyCode>, context: TranslationContext<'_>) -> Option<Body> {
    let TranslationContext { globals, vm, .. } = context;
    let variables = code.localspluskinds.len();
    let registers = variables + code.max_stackdepth as usize + 1;
    let is_async =
        CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR | CodeFlags::ITERABLE_COROUTINE;
    let is_redefined = |name| matches!(globals.dict.inner_getitem_opt(name, vm), Ok(Some(_)));
    if registers > usize::from(Register::MAX)
        || code.flags.intersects(is_async)
        || analysis::reads_own_variables(code, is_redefined)
    {
        return None;
    }
    let mut decoded = DecodedCode::of(code)?;
    decoded.elided_cells = cells::elide(code, &mut decoded);
    let mut hints = Hints::new(decoded.instructions.len(), variables);
    for _ in 0..MAX_PASSES {
        let mut pass = start(code, &decoded, context, &mut hints);
        pass.walk()?;
        if !pass.hints.have_changed {
            return finish(pass, registers);
        }
    }
    None
}

fn start<'a>(
    code: &'a Py<PyCode>,
    decoded: &'a DecodedCode,
    context: TranslationContext<'a>,
    hints: &'a mut Hints,
) -> Pass<'a> {
    hints.have_changed = false;
    let mut pass = Pass {
        code,
        decoded,
        context,
        hints,
        stack: Stack::new(code.localspluskinds.len()),
        current: 0,
        next: 0,
        op_origin: OpOrigin {
            offset: 0,
            handler: None,
        },
        ops: Vec::with_capacity(decoded.instructions.len()),
        origins: Vec::with_capacity(decoded.instructions.len()),
        constants: Vec::new(),
        entry_stacks: Default::default(),
        labels: Default::default(),
        pending: Default::default(),
        generator_expressions: Default::default(),
    };
    if code.flags.contains(CodeFlags::GENERATOR) {
        pass.emit(Op::Start);
    }
    pass
}

fn finish(mut pass: Pass<'_>, registers: usize) -> Option<Body> {
    let (code, TranslationContext { globals, vm, .. }) = (pass.code, pass.context);
    let handlers = pass.link()?;
    let owner =
        assembler::function(assembler::placeholder_code(code, vm), &globals.dict, vm).ok()?;
    // A snippet can set `__builtins__` among its globals, and the cache does not have those.
    part_of(owner.as_object(), Part::Builtins, vm).filter(|it| it.is(&globals.builtins))?;
    let is_plain = code.kwonlyarg_count == 0
        && !code
            .flags
            .intersects(CodeFlags::VARARGS | CodeFlags::VARKEYWORDS);
    Some(Body {
        code: code.to_owned(),
        ops: pass.ops.into(),
        origins: pass.origins.into(),
        handlers: handlers.into(),
        constants: pass.constants.into(),
        variables: code.localspluskinds.len(),
        registers,
        plain_arguments: is_plain.then_some(code.arg_count as usize),
        defaults: Default::default(),
        is_generator: code.flags.contains(CodeFlags::GENERATOR),
        placeholders: PlaceholderFrames::new(owner),
    })
}
