//! Installs the guards, limits and corrections in RustPython's native types and modules. `table`,
//! `faults` and `cliffs` list them.
//!
//! Every interpreter in the process shares those types, so each is changed once and then made
//! immutable. A guard or a limit does nothing on a thread that is not an engine's.

mod cliffs;
mod faults;
#[cfg(test)]
mod matches;
#[cfg(all(test, target_os = "linux"))]
mod probes;
mod row;
mod table;

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustpython_vm::builtins::PyModule;
use rustpython_vm::function::{FuncArgs, PyMethodDef};
use rustpython_vm::{Py, PyResult, VirtualMachine};

use super::guards::attributes;
use super::library::corrections::{classes, parameters};
use super::limits::sizes::calls;
use super::vm::native_types::{self, NativeType};
use super::vm::wrappers::{Original, wrap_definition, wrap_method};
use super::vm::{descriptors, ownership};
use crate::allowlist::guarded::GUARDED;
#[cfg(test)]
pub use matches::unmatched;
use row::{Correction, Override, Owners, Replacement};

fn corrections() -> impl Iterator<Item = &'static Correction> {
    faults::FAULTS.iter().chain(cliffs::CLIFFS)
}

/// All overrides, in the order that they are installed. A later one wraps an earlier one, so the
/// corrections come first, inside the limits and guards.
fn rows() -> impl Iterator<Item = &'static Override> {
    corrections().flat_map(|it| it.rows).chain(table::TABLE)
}

fn overrides_of_module(module: &str) -> impl Iterator<Item = &'static Override> {
    rows().filter(move |row| matches!(row.owners, Owners::Module(name) if name == module))
}

/// The overrides for one type, in order. Start-up asks this for every native type, so they are
/// indexed by name.
fn overrides_of_type(class: NativeType, name: &str, vm: &VirtualMachine) -> Vec<&'static Override> {
    // The key of the overrides that choose their types by a test.
    const UNNAMED: &str = "";
    static BY_OWNER: LazyLock<BTreeMap<&str, Vec<(usize, &Override)>>> = LazyLock::new(|| {
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for (place, row) in rows().enumerate() {
            let names = match row.owners {
                Owners::Types(names) => names,
                Owners::Where(_) => &[UNNAMED],
                Owners::Module(_) => &[],
            };
            for &name in names {
                by_owner.entry(name).or_default().push((place, row));
            }
        }
        by_owner
    });
    let listed = [name, UNNAMED]
        .into_iter()
        .filter_map(|name| BY_OWNER.get(name));
    let mut found: Vec<_> = listed.flatten().collect();
    found.retain(|(_, row)| !matches!(row.owners, Owners::Where(test) if !test(class, &vm.ctx)));
    found.sort_by_key(|(place, _)| place);
    found.into_iter().map(|(_, row)| *row).collect()
}

/// Installs the overrides of a native module that has just been made, and of any new native types.
pub fn install(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    ownership::keep_descriptors(vm);
    override_classes(module, vm)?;
    override_functions(module, vm)
}

fn override_classes(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    let name = module.def.map_or("", |definition| definition.name.as_str());
    let own_classes = overrides_of_module(name).filter_map(|row| match row.replacement {
        Replacement::Class(class) => Some((row, class(&vm.ctx))),
        _ => None,
    });
    let own_classes: Vec<_> = own_classes.collect();
    native_types::seal_new(|class| override_type(class, vm), vm);
    for (row, class) in own_classes {
        for &member in row.members {
            module.set_attr(member, class.to_owned(), vm)?;
            record_match(Some(row), name, member);
        }
    }
    Ok(())
}

fn override_type(class: NativeType, vm: &VirtualMachine) {
    let name = &*class.name().to_string();
    let (rows, mut replaced_members) = (overrides_of_type(class, name, vm), Vec::new());
    for &row in &rows {
        if let Replacement::Slots(replace) = row.replacement
            && replace(class)
        {
            replaced_members.extend(row.members);
            record_match(Some(row), name, "");
        }
    }
    // A special method such as `__add__` holds its slot's old function, and must get the new one.
    native_types::refresh_methods(class, &replaced_members, vm);
    for row in rows {
        for &member in row.members {
            let is_there = match row.replacement {
                Replacement::Slots(_) => false,
                Replacement::Attribute(get, set) => {
                    descriptors::replace(class, member, get, set, vm)
                }
                Replacement::Method(method) => classes::add_missing(class, member, method),
                _ => wrap_method(class, member, vm, row.wrapper()),
            };
            if is_there {
                record_match(Some(row), name, member);
            }
        }
    }
    for guarded in GUARDED.iter().filter(|it| it.types.contains(&name)) {
        if attributes::guard(class, guarded, vm) {
            record_match(None, name, guarded.name);
        }
    }
}

fn override_functions(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    // A wrapped definition is never freed, so it is made once and shared by all interpreters.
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
    for row in overrides_of_module(module) {
        for original in functions.iter().filter(|it| row.members.contains(&it.name)) {
            let function = wrapped.entry(original.name).or_insert(original);
            *function = wrap_definition(function, row.wrapper());
            record_match(Some(row), module, original.name);
        }
    }
    wrapped.into_values().collect()
}

impl Override {
    /// The function that goes around the original method or function.
    fn wrapper(&self) -> impl Fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult + use<> {
        let replacement = self.replacement;
        move |arguments, original, vm| match replacement {
            Replacement::Call(wrapper) => wrapper(arguments, original, vm),
            Replacement::Size(estimate) => calls::checked(estimate, arguments, original, vm),
            Replacement::Arguments(wanted) => original(parameters::convert(wanted, arguments, vm)?),
            _ => original(arguments),
        }
    }
}

#[cfg(test)]
use matches::record_match;

#[cfg(not(test))]
fn record_match(_row: Option<&'static Override>, _owner: &str, _member: &str) {}
