//! Builds the few code objects that the executor needs of its own.
//!
//! RustPython trusts bytecode, so nothing here may depend on a snippet, apart from names and counts
//! that RustPython's own compiler chose.

use rustpython_vm::builtins::{PyCode, PyDict, PyFunction};
use rustpython_vm::bytecode::{
    CO_FAST_CELL, CO_FAST_LOCAL, CodeFlags, CodeObject, CodeUnit, ExceptionTableEntry, OpArg,
    Opcode, encode_exception_table,
};
use rustpython_vm::compiler::core::SourceLocation;
use rustpython_vm::{AsObject, Py, PyPayload, PyRef, PyResult, VirtualMachine};

use super::op::Name;
use crate::interpreter::limits::depth;

/// The file name of this code. Its frames are removed from tracebacks.
const PATH: &str = "<executor>";

#[derive(Default)]
pub struct Assembler {
    units: Vec<CodeUnit>,
    handlers: Vec<ExceptionTableEntry>,
}

impl Assembler {
    /// The index of the next instruction.
    pub fn here(&self) -> u32 {
        self.units.len() as u32
    }

    pub fn add(&mut self, opcode: Opcode, argument: u32) {
        let unit = |opcode: Opcode, byte| CodeUnit::new(opcode.as_instruction(), byte);
        let (high, low) = OpArg::new(argument).split();
        self.units
            .extend(high.map(|byte| unit(Opcode::ExtendedArg, byte)));
        self.units.push(unit(opcode, low));
        self.units
            .extend((0..opcode.cache_entries()).map(|_| unit(Opcode::Cache, 0.into())));
    }

    pub fn add_all(&mut self, instructions: &[(Opcode, u32)]) {
        instructions
            .iter()
            .for_each(|(opcode, argument)| self.add(*opcode, *argument));
    }

    pub fn jump_back(&mut self, target: u32) {
        let after = self.here() + 1 + Opcode::JumpBackward.cache_entries() as u32;
        self.add(Opcode::JumpBackward, after - target);
    }

    /// Sends an exception at `instruction` to `handler`, with nothing else on the stack.
    pub fn catch(&mut self, instruction: u32, handler: u32) {
        self.handlers.push(ExceptionTableEntry::new(
            instruction,
            instruction + 1,
            handler,
            0,
            false,
        ));
    }

    /// The pair is the number of arguments and the depth of the stack. `name` is the one name that
    /// the instructions may refer to.
    pub fn finish(
        self,
        flags: CodeFlags,
        (arguments, stack): (usize, usize),
        name: Option<Name>,
        vm: &VirtualMachine,
    ) -> PyRef<PyCode> {
        let path = vm.ctx.intern_str(PATH);
        let nowhere = (SourceLocation::default(), SourceLocation::default());
        let code = CodeObject {
            locations: vec![nowhere; self.units.len()].into(),
            instructions: self.units.into(),
            flags,
            posonlyarg_count: 0,
            arg_count: arguments as u32,
            kwonlyarg_count: 0,
            source_path: path,
            first_line_number: None,
            max_stackdepth: stack as u32,
            obj_name: path,
            qualname: path,
            constants: [].into_iter().collect(),
            names: name.into_iter().collect(),
            varnames: vec![path; arguments].into(),
            cellvars: Box::default(),
            freevars: Box::default(),
            localspluskinds: vec![CO_FAST_LOCAL; arguments].into(),
            linetable: Box::default(),
            exceptiontable: encode_exception_table(&self.handlers),
        };
        PyCode::new(code).into_ref(&vm.ctx)
    }
}

/// A generator's code with the names, instructions and lines of `code`, for `PlaceholderFrames`. It
/// has no stack and no constants, so it must never be started.
pub fn placeholder_code(code: &Py<PyCode>, vm: &VirtualMachine) -> PyRef<PyCode> {
    let kinds = code.localspluskinds.iter().take(code.varnames.len());
    let copy = CodeObject {
        instructions: code.instructions.clone(),
        locations: code.locations.clone(),
        flags: code.flags & (CodeFlags::OPTIMIZED | CodeFlags::NEWLOCALS) | CodeFlags::GENERATOR,
        posonlyarg_count: 0,
        arg_count: 0,
        kwonlyarg_count: 0,
        source_path: code.source_path(),
        first_line_number: code.first_line_number,
        max_stackdepth: 0,
        obj_name: code.obj_name,
        qualname: code.qualname,
        constants: [].into_iter().collect(),
        names: code.names.clone(),
        varnames: code.varnames.clone(),
        cellvars: Box::default(),
        freevars: Box::default(),
        localspluskinds: kinds.map(|kind| kind & !CO_FAST_CELL).collect(),
        linetable: code.linetable.clone(),
        exceptiontable: Box::default(),
    };
    PyCode::new(copy).into_ref(&vm.ctx)
}

/// Makes a function of `code`. It gets the snippet's builtins, unless `globals` names others.
pub fn function(
    code: PyRef<PyCode>,
    globals: &Py<PyDict>,
    vm: &VirtualMachine,
) -> PyResult<PyRef<PyFunction>> {
    // The guard on this constructor uses a frame, which must not count toward the snippet's limit.
    let limit = depth::limit(vm);
    depth::set_limit(u32::MAX as usize, vm);
    let function = vm
        .ctx
        .types
        .function_type
        .as_object()
        .call((code, globals.to_owned()), vm);
    depth::set_limit(limit, vm);
    function?.try_downcast(vm)
}
