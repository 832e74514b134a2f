//! Classes for the module views that forward an assignment to the real module, because the library
//! reads the member too.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyGetSet, PyStr, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::graded;
use super::policy::Policy;
use crate::allowlist::{Denial, catalogue};
use crate::interpreter::environment::host::report_denial;
use crate::interpreter::library::{Library, changes};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::{custom_types, text};

/// The members that a view reads from and writes to the real module, so that assigning to
/// `sys.stdout` reaches `print`.
const LIVE: &[(&str, &[&str])] = &[
    (
        "sys",
        &["stdin", "stdout", "stderr", "__stdin__", "argv", "path"],
    ),
    ("os", &["environ"]),
    ("os.path", &[]),
    ("shutil", &[]),
    ("tempfile", &["tempdir"]),
    ("warnings", &["formatwarning", "showwarning"]),
];
/// The modules in which a function that a snippet replaces is replaced for the library too: a mock
/// of `os.stat` reaches `os.path.getsize`. The library passes these functions only paths, never its
/// private objects.
const SHARED_MODULES: &[&str] = &["os", "os.path", "shutil"];
/// The builtins whose replacement the library uses too, as `unittest.mock`'s users expect.
const SHARED_BUILTINS: &[&str] = &["input", "open", "print"];

/// The `__setattr__` of a view.
pub type SetMember = fn(&PyObject, &Py<PyStr>, PySetterValue, &VirtualMachine) -> PyResult<()>;

pub fn of(module: &str) -> &'static [&'static str] {
    LIVE.iter()
        .find(|(name, _)| *name == module)
        .map_or(&[], |(_, members)| members)
}

/// The class for the view of `module`, or `None` if a plain module will do.
pub fn class_for(
    module: &str,
    set_for_tests: Option<SetMember>,
    vm: &VirtualMachine,
) -> Option<NativeType> {
    // The last of each row is for `builtins`, or for any other module of a grader's tests.
    static CLASSES: [[OnceLock<NativeType>; LIVE.len() + 1]; 2] =
        [const { [const { OnceLock::new() }; _] }; _];
    let is_for_tests = set_for_tests.is_some();
    let index = LIVE.iter().position(|(name, _)| *name == module);
    let index = index.or((is_for_tests || module == "builtins").then_some(LIVE.len()))?;
    let (module, members) = LIVE.get(index).copied().unwrap_or(("builtins", &[]));
    Some(custom_types::class(
        &CLASSES[usize::from(is_for_tests)][index],
        "module",
        vm.ctx.types.module_type,
        |class, context| {
            let set_member = &class.slots().setattro;
            match module {
                _ if is_for_tests => set_member.store(set_for_tests),
                "builtins" => set_member.store(Some(set_builtin)),
                _ if SHARED_MODULES.contains(&module) => set_member.store(Some(set_function)),
                _ => {}
            }
            for &name in members {
                let get = move |_: PyObjectRef, vm: &VirtualMachine| {
                    real(module, name, vm)?.get_attr(name, vm)
                };
                let set = move |_: PyObjectRef, value: PySetterValue, vm: &VirtualMachine| {
                    change(
                        &*real(module, name, vm)?,
                        vm.ctx.intern_str(name),
                        value,
                        vm,
                    )
                };
                let accessor = PyGetSet::new(name, class, context)
                    .with_get(get)
                    .with_set(set);
                class.set_str_attr(name, accessor.into_ref(context), context);
            }
        },
    ))
}

fn real(module: &str, name: &str, vm: &VirtualMachine) -> PyResult {
    if !Policy::of(vm)?.grants.gives_member(module, name) {
        report_denial(Denial::Module(format!("{module}.{name}")));
        return Err(vm.new_attribute_error(format!("module '{module}' has no attribute '{name}'")));
    }
    Library::of(vm)?.load(module, vm)
}

fn change(
    real: &PyObject,
    name: &Py<PyStr>,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    if let Some(globals) = real.dict() {
        changes::record_global(globals, name.to_owned(), vm)?;
    }
    real.call_set_attr(vm, name, value)
}

fn set_function(
    view: &PyObject,
    name: &Py<PyStr>,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    view.generic_setattr(name, value.clone(), vm)?;
    let module = view.dict().and_then(|it| text::item(&it, "__name__", vm));
    let module = module.filter(|module| SHARED_MODULES.contains(&module.as_str()));
    let (Some(module), PySetterValue::Assign(value)) = (module, value) else {
        return Ok(());
    };
    let name = text::lossy(name);
    let is_listed = catalogue::module(&module).is_some_and(|it| it.provided.contains(&&*name));
    // A graded program's tests rely on the library as it was.
    if !is_listed
        || graded::is_program_calling(vm)
        || !Policy::of(vm)?.grants.gives_member(&module, &name)
    {
        return Ok(());
    }
    let (real, name) = (Library::of(vm)?.load(&module, vm)?, vm.ctx.intern_str(name));
    let old = real.get_attr(name, vm)?;
    match old.is_callable() && !old.downcastable::<PyType>() {
        true => change(&real, name, PySetterValue::Assign(value), vm),
        false => Ok(()),
    }
}

fn set_builtin(
    view: &PyObject,
    name: &Py<PyStr>,
    value: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    view.generic_setattr(name, value.clone(), vm)?;
    // Do not forward special names, such as `__import__` and the view's own `__name__`.
    if name.as_bytes().starts_with(b"__") || !name.class().is(vm.ctx.types.str_type) {
        return Ok(());
    }
    let policy = Policy::of(vm)?;
    policy.is_altered.set(true);
    let PySetterValue::Assign(value) = value else {
        return policy.builtins.pop_item(name, vm).map(drop);
    };
    if SHARED_BUILTINS
        .iter()
        .any(|shared| shared.as_bytes() == name.as_bytes())
        && !graded::is_program_calling(vm)
    {
        let real = Library::of(vm)?.load("builtins", vm)?;
        change(&real, name, PySetterValue::Assign(value.clone()), vm)?;
    }
    policy.builtins.set_item(name, value, vm)
}
