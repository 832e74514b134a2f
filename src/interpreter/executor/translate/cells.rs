//! Does without the cells that only generator expressions read, and that no longer change by then.
//! Such a generator is given the value itself.

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{CodeFlags, Opcode};
use rustpython_vm::{AsObject, Py};

use super::listing::{Listing, Step, instructions, is_loop};
use crate::interpreter::executor::program::body::variable_names;
use crate::interpreter::executor::program::op::Name;

/// Makes plain variables of them, and gives their indexes.
pub fn dissolve(code: &Py<PyCode>, listing: &mut Listing) -> Vec<u32> {
    let is_needless = |(index, name): &(u32, Name)| {
        code.cellvars.contains(name) && is_settled(*index, listing) && is_only_read(name, code)
    };
    let own = (0..)
        .zip(variable_names(code))
        .take(code.localspluskinds.len() - code.freevars.len());
    let dissolved: Vec<_> = own.filter(is_needless).map(|(index, _)| index).collect();
    let has = |flag| u32::from(code.flags.contains(flag));
    let parameters = code.arg_count
        + code.kwonlyarg_count
        + has(CodeFlags::VARARGS)
        + has(CodeFlags::VARKEYWORDS);
    for step in listing
        .steps
        .iter_mut()
        .filter(|step| dissolved.contains(&step.argument))
    {
        step.opcode = match step.opcode {
            Opcode::MakeCell => Opcode::Nop,
            Opcode::StoreDeref => Opcode::StoreFast,
            Opcode::LoadDeref if step.argument < parameters => Opcode::LoadFast,
            Opcode::LoadDeref => Opcode::LoadFastCheck,
            other => other,
        };
    }
    dissolved
}

/// Whether no store to the variable can follow a capture of its cell.
fn is_settled(variable: u32, listing: &Listing) -> bool {
    use Opcode::*;
    let steps = &listing.steps;
    let is = |step: &Step, opcodes: &[Opcode]| {
        step.argument == variable && opcodes.contains(&step.opcode)
    };
    let Some(mut earliest) = steps
        .iter()
        .position(|step| is(step, &[LoadFast, LoadFastCheck]))
    else {
        return false;
    };
    // Going backwards, this meets each step that the new `earliest` lets in.
    for (index, step) in steps.iter().enumerate().rev() {
        if index < earliest {
            break;
        }
        let jump = is_loop(step.opcode).then_some(step.jump);
        let handler = step.catch.map(|catch| listing.catches[catch].handler);
        earliest = jump.into_iter().chain(handler).fold(earliest, usize::min);
    }
    !steps
        .iter()
        .any(|step| is(step, &[DeleteDeref, LoadFastAndClear, StoreFast]))
        && !steps[earliest..].iter().any(|step| is(step, &[StoreDeref]))
}

/// Whether all the inner code that has this variable is generator expressions that leave it alone.
fn is_only_read(name: Name, code: &Py<PyCode>) -> bool {
    use Opcode::*;
    let mut inner = code
        .constants
        .iter()
        .filter_map(|it| it.as_object().downcast_ref::<PyCode>());
    inner.all(|inner| {
        let Some(position) = inner.freevars.iter().position(|free| *free == name) else {
            return true;
        };
        let index = inner.localspluskinds.len() - inner.freevars.len() + position;
        let changes = |(_, opcode, argument): (u32, Opcode, u32)| {
            argument as usize == index
                && matches!(
                    opcode,
                    DeleteDeref | LoadFastAndClear | MakeCell | StoreDeref
                )
        };
        inner.obj_name.as_str() == "<genexpr>"
            && !instructions(inner).any(changes)
            && is_only_read(name, inner)
    })
}
