//! Caches global variables and builtins outside their dicts, between two write-backs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::builtins::{PyDictRef, PyStrInterned};
use rustpython_vm::{AsObject, PyResult};

use super::address_map::AddressMap;
use super::builtin_registry::BuiltinRegistry;
use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::value::Value;

pub struct GlobalCache {
    pub dict: PyDictRef,
    pub builtins: PyDictRef,
    /// The snippet may have the dict itself, so native code may read it at any time. Writes are
    /// then never deferred.
    pub is_exposed: Cell<bool>,
    by_name: RefCell<AddressMap<Rc<Global>>>,
    /// The variables that are not `Uncached`, for the write-back to visit.
    cached: RefCell<Vec<Rc<Global>>>,
}

/// One name's entry. The operations that use the name point straight at it.
pub struct Global {
    pub name: &'static PyStrInterned,
    /// `Unbound` unless it is cached.
    pub value: RefCell<Value>,
    /// Set if the cached value is a known builtin.
    pub builtin: Cell<Option<KnownBuiltin>>,
    /// The address of the object last called through this name, and its index if it is retained. A
    /// retained function's address is never reused.
    pub last_callee: Cell<(usize, Option<usize>)>,
    state: Cell<State>,
    /// The name was once found among the builtins with a real frame in place. The guards there
    /// answer according to the instruction that asks, so the first lookup needs one.
    is_granted: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Uncached,
    /// The value comes from the builtins, and the globals do not have the name.
    Builtin,
    /// The dict has the same value.
    Clean,
    /// The dict has an older value, which is trivial to drop.
    Dirty,
}

impl Global {
    /// If so, a store need only replace `value`.
    #[inline(always)]
    pub fn is_dirty(&self) -> bool {
        self.state.get() == State::Dirty
    }
}

impl GlobalCache {
    pub fn new(dict: PyDictRef, builtins: PyDictRef) -> Self {
        Self {
            dict,
            builtins,
            is_exposed: Cell::default(),
            by_name: RefCell::default(),
            cached: RefCell::default(),
        }
    }

    pub fn named(&self, name: &'static PyStrInterned) -> Rc<Global> {
        let new = || Global {
            name,
            value: RefCell::default(),
            builtin: Cell::default(),
            last_callee: Cell::default(),
            state: Cell::new(State::Uncached),
            is_granted: Cell::default(),
        };
        let mut by_name = self.by_name.borrow_mut();
        by_name
            .entry(name.get_id())
            .or_insert_with(|| Rc::new(new()))
            .clone()
    }

    /// Loads a variable into the cache, and says whether it exists. Unless a real frame is in place
    /// (`is_framed`), only builtins that were granted before are found.
    pub fn fetch(
        &self,
        global: &Rc<Global>,
        is_framed: bool,
        registry: &BuiltinRegistry,
        vm: RestrictedVm<'_>,
    ) -> PyResult<bool> {
        let (found, state) = match vm.get_by_str(&self.dict, global.name)? {
            None if is_framed || global.is_granted.get() => {
                let builtin = vm.get_guarded(&self.builtins, global.name)?;
                global.is_granted.set(builtin.is_some());
                (builtin, State::Builtin)
            }
            found => (found, State::Clean),
        };
        let Some(object) = found else {
            return Ok(false);
        };
        let builtin = registry.recognise(&object, vm);
        self.cache(global, Value::from_object(object, vm), builtin, state);
        Ok(true)
    }

    /// Stores a variable that is not dirty. Only a name that the dict already has can be deferred,
    /// so the dict's keys and their order are always right.
    pub fn store(&self, global: &Rc<Global>, value: Value, vm: RestrictedVm<'_>) -> PyResult<()> {
        // Native code reads some special names, such as `__name__`.
        let may_defer = global.state.get() == State::Clean
            && !self.is_exposed.get()
            && !global.name.as_bytes().starts_with(b"__");
        if !may_defer {
            let object = value.into_object(vm);
            // Cache first: the store frees the old value, whose `__del__` may write back.
            self.cache(global, Value::of(&object, vm), None, State::Clean);
            return vm.set_by_str(&self.dict, global.name, object);
        }
        // The dict must not keep the old value alive until the write-back.
        if !global.value.borrow().is_trivial_to_drop(vm) {
            vm.set_by_str(&self.dict, global.name, vm.ctx().none())?;
        }
        self.cache(global, value, None, State::Dirty);
        Ok(())
    }

    fn cache(
        &self,
        global: &Rc<Global>,
        value: Value,
        builtin: Option<KnownBuiltin>,
        state: State,
    ) {
        if global.state.replace(state) == State::Uncached {
            self.cached.borrow_mut().push(global.clone());
        }
        global.builtin.set(builtin);
        global.value.replace(value).discard();
    }

    /// Brings the dict up to date, and empties the cache.
    #[inline]
    pub fn write_back(&self, vm: RestrictedVm<'_>) {
        let next = || self.cached.borrow_mut().pop();
        while let Some(global) = next() {
            self.write_back_one(&global, vm);
        }
    }

    fn write_back_one(&self, global: &Global, vm: RestrictedVm<'_>) {
        let value = global.value.take();
        global.builtin.set(None);
        if global.state.replace(State::Uncached) == State::Dirty {
            // The key is present, so only another key's `__eq__` could raise.
            let _ = vm.set_by_str(&self.dict, global.name, value.into_object(vm));
        }
    }
}
