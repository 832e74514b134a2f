//! The builtins that a snippet supplies itself, as in `eval(text, {"__builtins__": {}})`.
//!
//! Native code imports its helpers through the innermost frame's `__import__`, and trusts what it
//! gets. Given a false `sys`, RustPython prints on the host's real stdout. So no frame has a
//! snippet's own table: it has a wrapper, which answers native code itself.

use rustpython_vm::builtins::{PyCode, PyDictRef};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::{Either, FuncArgs, PySetterValue};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::builtins::is_loading_a_variable;
use super::policy::Policy;
use crate::interpreter::library::corrections::classes::{Blueprint, Members, native_class};
use crate::interpreter::library::{Import, Library};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::current_instruction;
use crate::interpreter::vm::ownership::{Part, part_of, set_part};
use crate::interpreter::vm::wrappers::slot_wrapper;
use crate::interpreter::vm::{modules, text};

/// What RustPython cannot do without: it panics if one of these imports fails.
const NEEDED: &[(&str, &str)] = &[
    ("lzma", "LZMAError"),
    ("sys", "unraisablehook"),
    ("zlib", "error"),
];

#[derive(Debug)]
struct GivenBuiltins(PyObjectRef);

native_class!(
    GivenBuiltins,
    Blueprint::new("given_builtins", define),
    holds | it | [&it.0]
);

fn table(wrapper: &PyObject, vm: &VirtualMachine) -> PyResult {
    Ok(wrapper.try_downcast_ref::<GivenBuiltins>(vm)?.0.clone())
}

/// In all else it acts as the table does, since the snippet finds it in its globals.
fn define(class: Members) {
    let (slots, mapping) = (class.slots(), &class.slots().as_mapping);
    mapping.subscript.store(Some(|it, key, vm| {
        match key.is(vm.ctx.names.__import__) && !is_loading_a_variable(vm) {
            true => Ok(vm.new_function("__import__", import).into()),
            false => table(it.obj, vm)?.get_item(key, vm),
        }
    }));
    mapping
        .ass_subscript
        .store(Some(|it, key, value, vm| match value {
            Some(value) => table(it.obj, vm)?.set_item(key, value, vm),
            None => table(it.obj, vm)?.del_item(key, vm),
        }));
    (mapping.length).store(Some(|it, vm| table(it.obj, vm)?.length(vm)));
    slots.as_sequence.contains.store(Some(|it, key, vm| {
        table(it.obj, vm)?.sequence_unchecked().contains(key, vm)
    }));
    (slots.iter).store(Some(|it, vm| Ok(table(&it, vm)?.get_iter(vm)?.into())));
    (slots.repr).store(Some(|it, vm| table(it, vm)?.repr(vm)));
    (slots.getattro).store(Some(|it, name, vm| table(it, vm)?.get_attr(name, vm)));
    slots
        .setattro
        .store(Some(|it, name, value: PySetterValue, vm| {
            table(it, vm)?.call_set_attr(vm, name, value)
        }));
    slots.richcompare.store(Some(|it, other, op, vm| {
        let compared = table(it, vm)?.rich_compare(other.to_owned(), op, vm);
        compared.map(Either::A)
    }));
}

fn import(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let name = arguments.clone().bind::<Import>(vm)?.name;
    let missing = || vm.new_import_error("__import__ not found", name.clone());
    if let Some(Instruction::ImportName { .. }) = current_instruction(vm) {
        let builtins = rustpython_vm::frame::current_builtins().ok_or_else(missing)?;
        let own = table(&builtins, vm)?.get_item(vm.ctx.names.__import__, vm);
        return own.map_err(|_| missing())?.call(arguments, vm);
    }
    let name = text::lossy(&name);
    let (module, member) = *NEEDED.iter().find(|it| it.0 == name).ok_or_else(missing)?;
    let (real, members) = (Library::of(vm)?.load(module, vm)?, vm.ctx.new_dict());
    members.set_item(member, real.get_attr(member, vm)?, vm)?;
    modules::new(module, members, vm)
}

/// Whether a frame of this function would have builtins that a snippet can put `__import__` in.
pub fn has_foreign_builtins(function: &PyObject, vm: &VirtualMachine) -> bool {
    part_of(function, Part::Builtins, vm).is_some_and(|builtins| {
        !(builtins.is(&vm.builtins.dict())
            || builtins.downcastable::<GivenBuiltins>()
            || Policy::current().is_none_or(|policy| builtins.is(&policy.builtins)))
    })
}

/// Makes a function with `make`. If its `globals` bring builtins, it wraps those and makes another.
pub(super) fn wrapping(make: impl Fn() -> PyResult, vm: &VirtualMachine) -> PyResult {
    let function = make()?;
    let part = |part| part_of(&function, part, vm);
    let (true, Some(globals), Some(table)) = (
        has_foreign_builtins(&function, vm),
        part(Part::Globals),
        part(Part::Builtins),
    ) else {
        return Ok(function);
    };
    let globals: PyDictRef = globals.try_into_value(vm)?;
    globals.inner_setitem("__builtins__", GivenBuiltins(table).into_pyobject(vm), vm)?;
    let function = make()?;
    refuse_foreign(&function, vm).map(|()| function)
}

/// Raises for a function that was defined after an assignment to `__builtins__`.
pub(super) fn refuse_foreign(function: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    if !has_foreign_builtins(function, vm) {
        return Ok(());
    }
    // That changes its version. RustPython would call it from this place with no slot next time.
    let code = part_of(function, Part::Code, vm);
    let code: PyRef<PyCode> = vm.unwrap_or_none(code).try_into_value(vm)?;
    set_part(function, Part::Code, code.into(), vm)?;
    Err(vm.new_runtime_error(
        "running code cannot replace its own __builtins__; pass them to exec or eval instead",
    ))
}

slot_wrapper!(call, few, |function: &PyObject, arguments: FuncArgs; vm| -> PyObjectRef {
    refuse_foreign(function, vm)?
});
slot_wrapper!(vectorcall, few, |function: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm| -> PyObjectRef {
    refuse_foreign(function, vm)?
});
