//! Turns RustPython's bytecode, which works on a stack, into operations on registers.

mod calls;
mod cells;
mod flow;
mod listing;
mod pass;
mod stack;
mod steps;
pub mod survey;

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py};

use super::program::assembly;
use super::program::body::{Body, Place, StandIns};
use super::program::op::{Op, Register};
use crate::interpreter::vm::ownership::{Part, part_of};
use listing::Listing;
use pass::Pass;
pub use pass::Setting;
use stack::{Hints, Stack};

/// Nearly all code settles in two or three.
const MAX_PASSES: usize = 12;

/// `None` leaves the code to RustPython.
pub fn translate(code: &Py<PyCode>, setting: Setting<'_>) -> Option<Body> {
    let Setting { globals, vm, .. } = setting;
    let variables = code.localspluskinds.len();
    let registers = variables + code.max_stackdepth as usize + 1;
    let is_async =
        CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR | CodeFlags::ITERABLE_COROUTINE;
    let is_redefined = |name| matches!(globals.dict.inner_getitem_opt(name, vm), Ok(Some(_)));
    if registers > usize::from(Register::MAX)
        || code.flags.intersects(is_async)
        || survey::reads_own_variables(code, is_redefined)
    {
        return None;
    }
    let mut listing = Listing::of(code)?;
    listing.dissolved = cells::dissolve(code, &mut listing);
    let mut hints = Hints::new(listing.steps.len(), variables);
    for _ in 0..MAX_PASSES {
        let mut pass = start(code, &listing, setting, &mut hints);
        pass.walk()?;
        if !pass.hints.have_changed {
            return finish(pass, registers);
        }
    }
    None
}

fn start<'a>(
    code: &'a Py<PyCode>,
    listing: &'a Listing,
    setting: Setting<'a>,
    hints: &'a mut Hints,
) -> Pass<'a> {
    hints.have_changed = false;
    let mut pass = Pass {
        code,
        listing,
        setting,
        hints,
        stack: Stack::new(code.localspluskinds.len()),
        current: 0,
        next: 0,
        place: Place {
            instruction: 0,
            handler: None,
        },
        ops: Vec::with_capacity(listing.steps.len()),
        places: Vec::with_capacity(listing.steps.len()),
        constants: Vec::new(),
        arrivals: Default::default(),
        labels: Default::default(),
        pending: Default::default(),
        comprehensions: Default::default(),
    };
    if code.flags.contains(CodeFlags::GENERATOR) {
        pass.emit(Op::Start);
    }
    pass
}

fn finish(mut pass: Pass<'_>, registers: usize) -> Option<Body> {
    let (code, Setting { globals, vm, .. }) = (pass.code, pass.setting);
    let handlers = pass.link()?;
    let owner = assembly::function(assembly::stand_in(code, vm), &globals.dict, vm).ok()?;
    // A snippet can put other builtins among its globals.
    part_of(owner.as_object(), Part::Builtins, vm).filter(|it| it.is(&globals.builtins))?;
    let is_plain = code.kwonlyarg_count == 0
        && !code
            .flags
            .intersects(CodeFlags::VARARGS | CodeFlags::VARKEYWORDS);
    Some(Body {
        code: code.to_owned(),
        ops: pass.ops.into(),
        places: pass.places.into(),
        handlers: handlers.into(),
        constants: pass.constants.into(),
        variables: code.localspluskinds.len(),
        registers,
        plain_arguments: is_plain.then_some(code.arg_count as usize),
        defaults: Default::default(),
        is_generator: code.flags.contains(CodeFlags::GENERATOR),
        stand_ins: StandIns::new(owner),
    })
}
