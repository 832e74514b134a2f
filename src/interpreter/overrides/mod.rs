//! Fits the guards, limits and corrections into RustPython's native types and modules.
//!
//! Those types are shared by every interpreter in the process, so each is changed once and then
//! made immutable. A guard or a limit does nothing on a thread that is not an engine's.

#[cfg(test)]
mod matches;
mod row;
mod table;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rustpython_vm::builtins::PyModule;
use rustpython_vm::function::{FuncArgs, PyMethodDef};
use rustpython_vm::{Py, PyResult, VirtualMachine};

use super::guards::attributes;
use super::limits::sizes::calls;
use super::vm::native_types::{self, NativeType};
use super::vm::wrappers::{Original, wrap_definition, wrap_method};
use super::vm::{descriptors, ownership};
use crate::allowlist::guarded::GUARDED;
#[cfg(test)]
pub use matches::unmatched;
use row::{Owners, Replacement, Row};
use table::TABLE;

/// Fits a native module that has just been made, and the types that came with it.
pub fn fit(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    ownership::keep_descriptors(vm);
    native_types::fit_new(|class| fit_type(class, vm), vm);
    fit_functions(module, vm)
}

fn fit_type(class: NativeType, vm: &VirtualMachine) {
    let name = &*class.name().to_string();
    let rows = TABLE.iter().filter(|row| match row.owners {
        Owners::Types(names) => names.contains(&name),
        Owners::Where(test) => test(class, &vm.ctx),
        Owners::Module(_) => false,
    });
    let mut rewired = Vec::new();
    for row in rows.clone() {
        if let Replacement::Slots(replace) = row.replacement
            && replace(class)
        {
            rewired.extend(row.members);
            note_match(Some(row), name, "");
        }
    }
    native_types::refresh_methods(class, &rewired, vm);
    for row in rows {
        for &member in row.members {
            let is_there = match row.replacement {
                Replacement::Slots(_) => false,
                Replacement::Attribute(get, set) => {
                    descriptors::replace(class, member, get, set, vm)
                }
                _ => wrap_method(class, member, vm, row.wrapper()),
            };
            if is_there {
                note_match(Some(row), name, member);
            }
        }
    }
    for guarded in GUARDED.iter().filter(|it| it.types.contains(&name)) {
        if attributes::guard(class, guarded, vm) {
            note_match(None, name, guarded.name);
        }
    }
}

fn fit_functions(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    // A wrapped definition is never freed, so all interpreters share it.
    static WRAPPED: Mutex<BTreeMap<&str, Vec<&PyMethodDef>>> = Mutex::new(BTreeMap::new());
    let Some(definition) = module.def else {
        return Ok(());
    };
    let name = definition.name.as_str();
    let wrapped = WRAPPED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(name)
        .or_insert_with(|| wrap_functions(name, definition.methods))
        .clone();
    for method in wrapped {
        let function = method
            .to_function()
            .with_module(definition.name)
            .with_module_object(module.to_owned().into());
        module.set_attr(method.name, function.into_ref(&vm.ctx), vm)?;
    }
    Ok(())
}

fn wrap_functions(module: &str, functions: &'static [PyMethodDef]) -> Vec<&'static PyMethodDef> {
    let mut wrapped = BTreeMap::new();
    let rows = TABLE.iter();
    for row in rows.filter(|row| matches!(row.owners, Owners::Module(name) if name == module)) {
        for original in functions.iter().filter(|it| row.members.contains(&it.name)) {
            let function = wrapped.entry(original.name).or_insert(original);
            *function = wrap_definition(function, row.wrapper());
            note_match(Some(row), module, original.name);
        }
    }
    wrapped.into_values().collect()
}

impl Row {
    fn wrapper(&self) -> impl Fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult + use<> {
        let replacement = self.replacement;
        move |arguments, original, vm| match replacement {
            Replacement::Call(wrapper) => wrapper(arguments, original, vm),
            Replacement::Size(estimate) => calls::checked(estimate, arguments, original, vm),
            Replacement::Attribute(..) | Replacement::Slots(_) => original(arguments),
        }
    }
}

#[cfg(test)]
use matches::note_match;

#[cfg(not(test))]
fn note_match(_row: Option<&'static Row>, _owner: &str, _member: &str) {}
