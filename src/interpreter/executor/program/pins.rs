//! Keeps the first plain functions that a run calls, so that a call need not count a reference.

use std::cell::{Cell, OnceCell, RefCell};

use rustpython_vm::builtins::{PyCode, PyFunction};
use rustpython_vm::{AsObject, Py, PyObject, PyRef, VirtualMachine};

use super::functions::tuple_of;
use super::table::ByAddress;
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::vm::ownership::{Part, is_own_function, part_of};

const MAX_PINS: usize = 256;

#[derive(Default)]
pub struct Pins {
    /// The snippet could see a function die late.
    pub is_watched: Cell<bool>,
    functions: OnceCell<Box<[OnceCell<PyRef<PyFunction>>]>>,
    by_address: RefCell<ByAddress<usize>>,
}

impl Pins {
    #[inline(always)]
    pub fn get(&self, pin: usize) -> &Py<PyFunction> {
        let function = self.functions.get().and_then(|all| all[pin].get());
        function.expect("a pin comes from its function")
    }

    /// `None` unless it is a function that refers to nothing of note.
    #[inline(never)]
    pub fn add(&self, object: &PyObject, vm: &VirtualMachine) -> Option<usize> {
        let function = object.downcast_ref_if_exact::<PyFunction>(vm)?;
        let mut by_address = self.by_address.borrow_mut();
        if let Some(pin) = by_address.get(&object.get_id()) {
            return Some(*pin);
        }
        let pin = by_address.len();
        let is_fit = pin < MAX_PINS
            && self.may_keep(function, vm)
            && tuple_of(function, Part::Closure, vm).is_none();
        is_fit.then_some(())?;
        let new = || vec![OnceCell::new(); MAX_PINS].into();
        self.functions.get_or_init(new)[pin]
            .set(function.to_owned())
            .ok()?;
        by_address.insert(object.get_id(), pin);
        Some(pin)
    }

    /// Whether it would go unnoticed if the function lived until the run's end.
    pub fn may_keep(&self, function: &Py<PyFunction>, vm: &VirtualMachine) -> bool {
        let object = function.as_object();
        let code = part_of(object, Part::Code, vm).and_then(|it| it.downcast::<PyCode>().ok());
        let is_plain = |code: PyRef<PyCode>| {
            let mut captured = code.freevars.iter();
            code.kwonlyarg_count == 0 && captured.all(|name| name.as_str().starts_with("__"))
        };
        let defaults = tuple_of(function, Part::Defaults, vm);
        let mut defaults = defaults.iter().flat_map(|defaults| defaults.as_slice());
        !(self.is_watched.get() && is_own_function(object, vm))
            && code.is_some_and(is_plain)
            && defaults.all(|default| Value::of(default, vm).is_inert(vm))
            && object.dict().is_none_or(|attributes| attributes.is_empty())
    }
}
