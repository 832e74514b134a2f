//! Keeps the first functions that a run calls alive until it ends. Loading one as a callee then
//! takes an index, not an atomic update of its reference count.

use std::cell::{Cell, OnceCell, RefCell};

use rustpython_vm::builtins::{PyCode, PyFunction};
use rustpython_vm::{AsObject, Py, PyObject, PyRef};

use super::address_map::AddressMap;
use super::functions::tuple_of;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::vm::ownership::Part;

const MAX_FUNCTIONS: usize = 256;

#[derive(Default)]
pub struct RetainedFunctions {
    /// The snippet uses `weakref` or `__del__`, so it could see that a function is freed late.
    pub are_lifetimes_observed: Cell<bool>,
    functions: OnceCell<Box<[OnceCell<PyRef<PyFunction>>]>>,
    by_address: RefCell<AddressMap<usize>>,
}

impl RetainedFunctions {
    #[inline(always)]
    pub fn get(&self, index: usize) -> &Py<PyFunction> {
        let function = self.functions.get().and_then(|all| all[index].get());
        function.expect("only `add` gives an index")
    }

    /// Retains a function, and gives its index. `None` if the object is no function, has a closure,
    /// fails [`Self::may_retain`], or finds the table full.
    #[inline(never)]
    pub fn add(&self, object: &PyObject, vm: RestrictedVm<'_>) -> Option<usize> {
        let function = object.exact::<PyFunction>(vm)?;
        let mut by_address = self.by_address.borrow_mut();
        if let Some(index) = by_address.get(&object.get_id()) {
            return Some(*index);
        }
        let index = by_address.len();
        let is_eligible = index < MAX_FUNCTIONS
            && self.may_retain(function, vm)
            && tuple_of(function, Part::Closure, vm).is_none();
        is_eligible.then_some(())?;
        let new = || vec![OnceCell::new(); MAX_FUNCTIONS].into();
        self.functions.get_or_init(new)[index]
            .set(function.to_owned())
            .ok()?;
        by_address.insert(object.get_id(), index);
        Some(index)
    }

    /// Whether it would go unnoticed if the function lived until the run ends: it keeps alive no
    /// variable, default or attribute that matters.
    pub fn may_retain(&self, function: &Py<PyFunction>, vm: RestrictedVm<'_>) -> bool {
        let object = function.as_object();
        let code = vm
            .part_of(object, Part::Code)
            .and_then(|it| it.downcast::<PyCode>().ok());
        let is_plain = |code: PyRef<PyCode>| {
            // Only the compiler's own cells, such as `__class__`, are allowed.
            let mut captured = code.freevars.iter();
            code.kwonlyarg_count == 0 && captured.all(|name| name.as_str().starts_with("__"))
        };
        let defaults = tuple_of(function, Part::Defaults, vm);
        let mut defaults = defaults.iter().flat_map(|defaults| defaults.as_slice());
        !(self.are_lifetimes_observed.get() && vm.is_snippet_function(object))
            && code.is_some_and(is_plain)
            && defaults.all(|default| Value::of(default, vm).is_trivial_to_drop(vm))
            && object.dict().is_none_or(|attributes| attributes.is_empty())
    }
}
