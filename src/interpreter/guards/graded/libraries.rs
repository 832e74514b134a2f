//! Notices a graded program that replaces part of a library of the caller's which its tests import.
//!
//! The two share one copy of each module, so that its classes and exceptions are the same for both.

use rustpython_vm::builtins::{PyCode, PyDict, PyDictRef, PyStrInterned, PyType};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, VirtualMachine};

use super::test_builtins::TestBuiltins;
use crate::allowlist::libraries::ROOT;
use crate::interpreter::vm::ownership::{
    Part, code_of, is_snippet_class, is_snippet_function, part_of,
};
use crate::interpreter::vm::text;

/// A function, class or module that the libraries rely on, as it was before the program ran.
pub struct Watched {
    /// A dict or a class.
    owner: PyObjectRef,
    name: &'static PyStrInterned,
    first: PyObjectRef,
}

/// Notes all that can be called in `builtins` and in `modules`, but for `main`.
pub(super) fn watch(
    modules: &PyDictRef,
    builtins: &PyDictRef,
    main: &PyObject,
    vm: &VirtualMachine,
) -> Vec<Watched> {
    let mut watched = Vec::new();
    let mut owners: Vec<PyObjectRef> = vec![modules.clone().into(), builtins.clone().into()];
    while let Some(owner) = owners.pop() {
        let is_modules = owner.is(modules);
        for (name, first) in members(&owner, vm)
            .into_iter()
            .filter(|(_, it)| !it.is(main))
        {
            let is_class = first.downcast_ref().is_some_and(is_snippet_class);
            if is_modules {
                owners.extend(first.dict().map(Into::into));
            } else if is_class && !owner.downcastable::<PyType>() {
                owners.push(first.clone());
            } else if !first.is_callable() && first.class().slots().descr_get.load().is_none() {
                continue;
            }
            let owner = owner.clone();
            watched.push(Watched { owner, name, first });
        }
    }
    watched
}

fn members(owner: &PyObject, vm: &VirtualMachine) -> Vec<(&'static PyStrInterned, PyObjectRef)> {
    if let Some(class) = owner.downcast_ref::<PyType>() {
        return class.get_attributes(&vm.ctx).into_iter().collect();
    }
    let items = owner.downcast_ref::<PyDict>().map(|it| it.items_vec());
    let named =
        |(name, value): (PyObjectRef, _)| Some((vm.ctx.intern_str(text::of(&name)?), value));
    items.into_iter().flatten().filter_map(named).collect()
}

impl Watched {
    /// Its name, if the program has replaced it. Once the tests have started, what is there may be
    /// their mock, so only a function of the program's counts.
    pub(super) fn change(&self, have_tests_started: bool, vm: &VirtualMachine) -> Option<String> {
        let now = match self.owner.downcast_ref::<PyType>() {
            Some(class) => class.get_attr(self.name),
            None => self
                .owner
                .downcast_ref::<PyDict>()?
                .get_item_opt(self.name, vm)
                .ok()?,
        };
        let is_change = match now {
            Some(now)
                if now.is(&self.first) || is_from_a_library(&now, vm) && have_tests_started =>
            {
                false
            }
            Some(now) if have_tests_started => {
                let builtins = part_of(&now, Part::Builtins, vm);
                is_snippet_function(&now, vm)
                    && !builtins.is_some_and(|it| it.downcastable::<TestBuiltins>())
            }
            _ => !have_tests_started,
        };
        is_change.then(|| self.name.to_string())
    }
}

fn is_from_a_library(function: &PyObject, vm: &VirtualMachine) -> bool {
    let code = code_of(function, vm).and_then(|it| it.downcast::<PyCode>().ok());
    code.is_some_and(|code| code.source_path().as_str().starts_with(ROOT))
}
