//! The builtins that a snippet supplies itself, as in `eval(text, {"__builtins__": {}})`.
//!
//! Native code imports its helpers through the innermost frame's `__import__`, and trusts what it
//! gets. Given a fake `sys`, RustPython prints on the host's real stdout. So no frame has a
//! snippet's own dict as its builtins: it has a wrapper, which answers native code's imports
//! itself.

use rustpython_vm::builtins::{PyCode, PyDictRef, PyFunction};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::{ArgMapping, Either, FuncArgs, OptionalArg, PySetterValue};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::constructors::construct_function;
use super::graded::test_builtins::TestBuiltins;
use super::policy::Policy;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::library::{Import, Library};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::{current_instruction, is_loading_a_variable};
use crate::interpreter::vm::ownership::{Part, part_of, set_part};
use crate::interpreter::vm::wrappers::slot_wrapper;
use crate::interpreter::vm::{modules, text};

const KEY: &str = "__builtins__";

/// The modules and members that native code gets from the wrapper. RustPython panics if one of
/// these imports fails.
const NEEDED: &[(&str, &str)] = &[
    ("lzma", "LZMAError"),
    ("sys", "unraisablehook"),
    ("zlib", "error"),
];

#[derive(Debug)]
pub(super) struct GivenBuiltins(PyObjectRef);

native_class!(
    GivenBuiltins,
    ClassBuilder::new("given_builtins", define),
    holds | it | [&it.0]
);

fn table(wrapper: &PyObject, vm: &VirtualMachine) -> PyResult {
    Ok(wrapper.try_downcast_ref::<GivenBuiltins>(vm)?.0.clone())
}

/// Apart from `__import__`, the wrapper acts as the dict does, since evaluated text can find it in
/// its globals.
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
            || Policy::current().is_none_or(|policy| builtins.is(&policy.builtins))
            || builtins.downcastable::<TestBuiltins>())
    })
}

/// Keeps a wrapper in a function's globals as `__builtins__` until it is dropped, so that functions
/// made with those globals get the wrapper.
struct Wrapped<'a> {
    globals: PyDictRef,
    wrapper: PyObjectRef,
    displaced: Option<PyObjectRef>,
    vm: &'a VirtualMachine,
}

impl<'a> Wrapped<'a> {
    /// `None` unless [`has_foreign_builtins`] holds for `function`.
    fn around(function: &PyObject, vm: &'a VirtualMachine) -> PyResult<Option<Self>> {
        if !has_foreign_builtins(function, vm) {
            return Ok(None);
        }
        let part = |part| vm.unwrap_or_none(part_of(function, part, vm));
        let globals: PyDictRef = part(Part::Globals).try_into_value(vm)?;
        let wrapper = GivenBuiltins(part(Part::Builtins)).into_pyobject(vm);
        let displaced = globals.inner_getitem_opt(KEY, vm)?;
        globals.inner_setitem(KEY, wrapper.clone(), vm)?;
        Ok(Some(Self {
            globals,
            wrapper,
            displaced,
            vm,
        }))
    }

    fn put_back(&mut self) -> PyResult<()> {
        let (globals, vm) = (&self.globals, self.vm);
        let is_in_place =
            (globals.inner_getitem_opt(KEY, vm)?).is_some_and(|it| it.is(&self.wrapper));
        match self.displaced.take() {
            _ if !is_in_place => Ok(()),
            Some(table) => globals.inner_setitem(KEY, table, vm),
            None => globals.del_item(KEY, vm),
        }
    }
}

impl Drop for Wrapped<'_> {
    fn drop(&mut self) {
        // This can fail only if a key of the snippet's raises when it is compared.
        let _ = self.put_back();
    }
}

/// Wraps the builtins in the globals of generated code, whose functions are made later and called
/// often.
pub(super) fn wrap_permanently(globals: &PyDictRef, vm: &VirtualMachine) -> PyResult<()> {
    let table = globals.get_item(KEY, vm)?;
    globals.set_item(KEY, GivenBuiltins(table).into_pyobject(vm), vm)
}

/// Copies `function`. Its globals must be [`Wrapped`], so that the copy gets the wrapper.
fn copy_function(function: &PyObject, vm: &VirtualMachine) -> PyResult {
    let part = |part| vm.unwrap_or_none(part_of(function, part, vm));
    let parts = [
        Part::Code,
        Part::Globals,
        Part::Name,
        Part::Defaults,
        Part::Closure,
    ];
    let copy = construct_function(Vec::from(parts.map(part)).into(), vm)?;
    for more in [Part::KeywordDefaults, Part::QualifiedName] {
        set_part(&copy, more, part(more), vm)?;
    }
    // A subclass of `dict` could hide the wrapper, and the copy would get its caller's builtins.
    match part_of(&copy, Part::Builtins, vm).is_some_and(|it| it.downcastable::<GivenBuiltins>()) {
        true => Ok(copy),
        false => Err(vm.new_type_error("these globals do not keep their __builtins__; use a dict")),
    }
}

/// A copy of `function` with wrapped builtins to run in its place, if its builtins are foreign.
#[inline]
pub(super) fn safe_copy(function: &PyObject, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
    if !has_foreign_builtins(function, vm) {
        return Ok(None);
    }
    // Setting `__code__` invalidates the function's version. Otherwise RustPython could specialise
    // this call site, and bypass the slot next time.
    let code = vm.unwrap_or_none(part_of(function, Part::Code, vm));
    set_part(function, Part::Code, code, vm)?;
    let _wrapped = Wrapped::around(function, vm)?;
    copy_function(function, vm).map(Some)
}

/// Runs a module's code with the builtins of the frame that calls this, or those in `globals`.
pub(super) fn run_code(
    code: PyRef<PyCode>,
    globals: PyDictRef,
    locals: OptionalArg<ArgMapping>,
    vm: &VirtualMachine,
) -> PyResult {
    if !code.freevars.is_empty() {
        return Err(vm.new_type_error("code with free variables cannot be evaluated"));
    }
    let mut function = construct_function(vec![code.into(), globals.into()].into(), vm)?;
    // Keep the wrapper for the whole call, so that functions which the code defines need no copy.
    let wrapped = Wrapped::around(&function, vm)?;
    if wrapped.is_some() {
        function = copy_function(&function, vm)?;
    }
    let function = function.try_downcast_ref::<PyFunction>(vm)?;
    function.invoke_with_locals(FuncArgs::default(), locals.into_option(), vm)
}

slot_wrapper!(call, few, |function: &PyObject, arguments: FuncArgs; vm, original| -> PyObjectRef {
    original(safe_copy(function, vm)?.as_deref().unwrap_or(function), arguments, vm)
});
slot_wrapper!(vectorcall, few, |function: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm, original| -> PyObjectRef {
    original(safe_copy(function, vm)?.as_deref().unwrap_or(function), arguments, count, keywords, vm)
});
