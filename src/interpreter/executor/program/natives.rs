//! Recognises the native functions and methods that have a shortcut.

use std::cell::{Cell, OnceCell, RefCell};

use rustpython_vm::builtins::PyDict;
use rustpython_vm::function::PyMethodDef;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use super::table::ByAddress;
use crate::interpreter::executor::values::shortcut::{FUNCTIONS, Shortcut};
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::text;

pub struct Natives {
    by_address: RefCell<ByAddress<Shortcut>>,
    /// These keep the addresses taken. None is a snippet's.
    functions: [OnceCell<PyObjectRef>; Shortcut::COUNT],
    methods: [Cell<Option<&'static PyMethodDef>>; Shortcut::COUNT],
    /// Native functions that are known to have no shortcut. A reused address only costs time.
    others: [Cell<usize>; 32],
}

impl Default for Natives {
    fn default() -> Self {
        Self {
            by_address: RefCell::default(),
            functions: [const { OnceCell::new() }; _],
            methods: [const { Cell::new(None) }; _],
            others: Default::default(),
        }
    }
}

impl Natives {
    #[inline]
    pub fn recognise(&self, object: &PyObject, vm: &VirtualMachine) -> Option<Shortcut> {
        let (class, types) = (object.class(), &vm.ctx.types);
        let may_be_one = class.is(types.builtin_function_or_method_type)
            || class.is(types.type_type) && object.is_immortal();
        may_be_one.then(|| self.look_up(object, vm))?
    }

    fn look_up(&self, object: &PyObject, vm: &VirtualMachine) -> Option<Shortcut> {
        let address = object.get_id();
        if let Some(shortcut) = self.by_address.borrow().get(&address) {
            return Some(*shortcut);
        }
        let other = &self.others[(address >> 4) % self.others.len()];
        if other.get() == address {
            return None;
        }
        let Some(shortcut) = identify(object, vm) else {
            other.set(address);
            return None;
        };
        self.functions[shortcut as usize]
            .set(object.to_owned())
            .ok()?;
        self.by_address.borrow_mut().insert(address, shortcut);
        Some(shortcut)
    }

    pub fn function(&self, shortcut: Shortcut) -> &PyObject {
        self.functions[shortcut as usize]
            .get()
            .expect("a shortcut comes from its function")
    }

    pub fn note_method(&self, shortcut: Shortcut, method: &'static PyMethodDef) {
        self.methods[shortcut as usize].set(Some(method));
    }

    #[inline]
    pub fn method(&self, shortcut: Shortcut) -> &'static PyMethodDef {
        self.methods[shortcut as usize]
            .get()
            .expect("a shortcut comes from its method")
    }
}

/// The object must have the shortcut's name, and be what the real module has under that name.
#[cold]
fn identify(object: &PyObject, vm: &VirtualMachine) -> Option<Shortcut> {
    let name = text::of(&*object.get_attr(vm.ctx.names.__name__, vm).ok()?)?;
    let (module, shortcut) = FUNCTIONS.iter().find_map(|(module, functions)| {
        Some((
            *module,
            functions.iter().find(|(known, _)| *known == name)?.1,
        ))
    })?;
    let library = Library::current()?;
    let item = |dict: &Py<PyDict>, key: &str| dict.get_item_opt(key, vm).ok()?;
    let real = match module {
        "builtins" => item(&library.native_builtins, &name)?,
        _ => item(&*item(&library.modules, module)?.dict()?, &name)?,
    };
    real.is(object).then_some(shortcut)
}
