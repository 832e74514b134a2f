//! Elides a variable's cell if only generator expressions capture it, and the variable no longer
//! changes by then. The generator gets a copy of the value, and both read it without a cell.

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::{CodeFlags, Opcode};
use rustpython_vm::{AsObject, Py};

use super::decode::{DecodedCode, Instruction, is_loop, raw_instructions};
use crate::interpreter::executor::program::body::variable_names;
use crate::interpreter::executor::program::op::Name;

/// Rewrites the instructions on such cells as ones on plain variables, and gives the variables.
pub fn elide(code: &Py<PyCode>, decoded: &mut DecodedCode) -> Vec<u32> {
    let is_needless = |(index, name): &(u32, Name)| {
        code.cellvars.contains(name)
            && is_final_when_captured(*index, decoded)
            && is_only_read(name, code)
    };
    let own = (0..)
        .zip(variable_names(code))
        .take(code.localspluskinds.len() - code.freevars.len());
    let elided_cells: Vec<_> = own.filter(is_needless).map(|(index, _)| index).collect();
    let has = |flag| u32::from(code.flags.contains(flag));
    let parameters = code.arg_count
        + code.kwonlyarg_count
        + has(CodeFlags::VARARGS)
        + has(CodeFlags::VARKEYWORDS);
    for instruction in decoded
        .instructions
        .iter_mut()
        .filter(|instruction| elided_cells.contains(&instruction.argument))
    {
        instruction.opcode = match instruction.opcode {
            Opcode::MakeCell => Opcode::Nop,
            Opcode::StoreDeref => Opcode::StoreFast,
            Opcode::LoadDeref if instruction.argument < parameters => Opcode::LoadFast,
            Opcode::LoadDeref => Opcode::LoadFastCheck,
            other => other,
        };
    }
    elided_cells
}

/// Whether no store to the variable can follow a capture of its cell.
fn is_final_when_captured(variable: u32, decoded: &DecodedCode) -> bool {
    use Opcode::*;
    let instructions = &decoded.instructions;
    let is = |instruction: &Instruction, opcodes: &[Opcode]| {
        instruction.argument == variable && opcodes.contains(&instruction.opcode)
    };
    // A `LoadFast` of a cell variable loads the cell itself, for a closure.
    let Some(mut earliest) = instructions
        .iter()
        .position(|instruction| is(instruction, &[LoadFast, LoadFastCheck]))
    else {
        return false;
    };
    // Extend `earliest` to all that a loop or a handler can reach from there. Walking backwards
    // visits the instructions that each extension adds.
    for (index, instruction) in instructions.iter().enumerate().rev() {
        if index < earliest {
            break;
        }
        let jump = is_loop(instruction.opcode).then_some(instruction.jump);
        let handler = instruction
            .catch
            .map(|catch| decoded.exception_entries[catch].handler);
        earliest = jump.into_iter().chain(handler).fold(earliest, usize::min);
    }
    !instructions
        .iter()
        .any(|instruction| is(instruction, &[DeleteDeref, LoadFastAndClear, StoreFast]))
        && !instructions[earliest..]
            .iter()
            .any(|instruction| is(instruction, &[StoreDeref]))
}

/// Whether all the nested code that captures the variable is generator expressions that only read
/// it.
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
            && !raw_instructions(inner).any(changes)
            && is_only_read(name, inner)
    })
}
