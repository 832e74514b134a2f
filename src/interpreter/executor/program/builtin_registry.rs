//! Recognises an object as a [`KnownBuiltin`], and finds the original again for the slow path.

use std::cell::{Cell, OnceCell, RefCell};

use rustpython_vm::builtins::PyDict;
use rustpython_vm::function::PyMethodDef;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef};

use super::address_map::AddressMap;
use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::executor::values::known_builtin::{FUNCTIONS, KnownBuiltin};
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::EngineLocal;

pub struct BuiltinRegistry {
    by_address: RefCell<AddressMap<KnownBuiltin>>,
    /// Holding these keeps their addresses in `by_address` from being reused.
    functions: [OnceCell<PyObjectRef>; KnownBuiltin::COUNT],
    methods: [Cell<Option<&'static PyMethodDef>>; KnownBuiltin::COUNT],
    /// Addresses of native functions that are not known builtins. A reused address only costs time.
    unknown: [Cell<usize>; 32],
}

impl Default for BuiltinRegistry {
    fn default() -> Self {
        Self {
            by_address: RefCell::default(),
            functions: [const { OnceCell::new() }; _],
            methods: [const { Cell::new(None) }; _],
            unknown: Default::default(),
        }
    }
}

impl BuiltinRegistry {
    #[inline]
    pub fn recognise(&self, object: &PyObject, vm: RestrictedVm<'_>) -> Option<KnownBuiltin> {
        let (class, types) = (object.class(), &vm.ctx().types);
        let may_be_one = class.is(types.builtin_function_or_method_type)
            || class.is(types.type_type) && object.is_immortal();
        may_be_one.then(|| self.look_up(object, vm))?
    }

    fn look_up(&self, object: &PyObject, vm: RestrictedVm<'_>) -> Option<KnownBuiltin> {
        let address = object.get_id();
        if let Some(builtin) = self.by_address.borrow().get(&address) {
            return Some(*builtin);
        }
        let unknown = &self.unknown[(address >> 4) % self.unknown.len()];
        if unknown.get() == address {
            return None;
        }
        let Some(builtin) = identify(object, vm) else {
            unknown.set(address);
            return None;
        };
        self.functions[builtin as usize]
            .set(object.to_owned())
            .ok()?;
        self.by_address.borrow_mut().insert(address, builtin);
        Some(builtin)
    }

    pub fn function(&self, builtin: KnownBuiltin) -> &PyObject {
        self.functions[builtin as usize]
            .get()
            .expect("a known function is registered when it is recognised")
    }

    pub fn register_method(&self, builtin: KnownBuiltin, method: &'static PyMethodDef) {
        self.methods[builtin as usize].set(Some(method));
    }

    #[inline]
    pub fn method(&self, builtin: KnownBuiltin) -> &'static PyMethodDef {
        self.methods[builtin as usize]
            .get()
            .expect("a known method is registered when it is recognised")
    }
}

/// The object must have a known builtin's name, and be what the real module has under that name.
#[cold]
fn identify(object: &PyObject, vm: RestrictedVm<'_>) -> Option<KnownBuiltin> {
    let name = vm.native_name(object)?;
    let (module, builtin) = FUNCTIONS.iter().find_map(|(module, functions)| {
        Some((
            *module,
            functions.iter().find(|(known, _)| *known == name)?.1,
        ))
    })?;
    let library = Library::current()?;
    let item = |dict: &Py<PyDict>, key: &str| vm.get_guarded(dict, &vm.ctx().new_str(key)).ok()?;
    let real = match module {
        "builtins" => item(&library.native_builtins, &name)?,
        _ => item(&*item(&library.modules, module)?.dict()?, &name)?,
    };
    real.is(object).then_some(builtin)
}
