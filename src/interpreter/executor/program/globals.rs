//! Holds global variables outside their dict, for as long as no other code can look.
//!
//! Whoever is about to run code that is not ours must [`flush`](Globals::flush) first.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::builtins::{PyDictRef, PyStrInterned};
use rustpython_vm::{AsObject, PyResult, VirtualMachine};

use super::natives::Natives;
use super::table::ByAddress;
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;

pub struct Globals {
    pub dict: PyDictRef,
    pub builtins: PyDictRef,
    /// The snippet may hold the dict, so a native function may read it at any time.
    pub is_exposed: Cell<bool>,
    by_name: RefCell<ByAddress<Rc<Global>>>,
    held: RefCell<Vec<Rc<Global>>>,
}

pub struct Global {
    pub name: &'static PyStrInterned,
    /// Unbound unless it is held.
    pub value: RefCell<Value>,
    pub shortcut: Cell<Option<Shortcut>>,
    /// The address of what it last called, and its pin. A pinned address is never reused.
    pub pin: Cell<(usize, Option<usize>)>,
    state: Cell<State>,
    /// It was found among the builtins under the guards' eyes. Some keys there answer by who asks.
    is_granted: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    NotHeld,
    Builtin,
    AsInDict,
    /// The dict has a stale value, which is inert.
    Changed,
}

impl Global {
    /// Whether a new value needs no more than to be put in its place.
    #[inline(always)]
    pub fn is_changed(&self) -> bool {
        self.state.get() == State::Changed
    }
}

impl Globals {
    pub fn new(dict: PyDictRef, builtins: PyDictRef) -> Self {
        Self {
            dict,
            builtins,
            is_exposed: Cell::default(),
            by_name: RefCell::default(),
            held: RefCell::default(),
        }
    }

    pub fn named(&self, name: &'static PyStrInterned) -> Rc<Global> {
        let new = || Global {
            name,
            value: RefCell::default(),
            shortcut: Cell::default(),
            pin: Cell::default(),
            state: Cell::new(State::NotHeld),
            is_granted: Cell::default(),
        };
        let mut by_name = self.by_name.borrow_mut();
        by_name
            .entry(name.get_id())
            .or_insert_with(|| Rc::new(new()))
            .clone()
    }

    /// Starts to hold a variable, and says whether it exists. Unless a frame shows that this is a
    /// load of a variable, only builtins that were found before count.
    pub fn fetch(
        &self,
        global: &Rc<Global>,
        is_framed: bool,
        natives: &Natives,
        vm: &VirtualMachine,
    ) -> PyResult<bool> {
        let (found, state) = match self.dict.inner_getitem_opt(global.name, vm)? {
            None if is_framed || global.is_granted.get() => {
                let builtin = self.builtins.get_item_opt(global.name, vm)?;
                global.is_granted.set(builtin.is_some());
                (builtin, State::Builtin)
            }
            found => (found, State::AsInDict),
        };
        let Some(object) = found else {
            return Ok(false);
        };
        let shortcut = natives.recognise(&object, vm);
        self.hold(global, Value::from_object(object, vm), shortcut, state);
        Ok(true)
    }

    pub fn store(&self, global: &Rc<Global>, value: Value, vm: &VirtualMachine) -> PyResult<()> {
        // Native code reads some special names, such as `__name__`.
        let may_wait = global.state.get() == State::AsInDict
            && !self.is_exposed.get()
            && !global.name.as_bytes().starts_with(b"__");
        if !may_wait {
            let object = value.into_object(vm);
            // The dict frees the old value last, and a `__del__` then flushes.
            self.hold(global, Value::of(&object, vm), None, State::AsInDict);
            return self.dict.inner_setitem(global.name, object, vm);
        }
        if !global.value.borrow().is_inert(vm) {
            self.dict.inner_setitem(global.name, vm.ctx.none(), vm)?;
        }
        self.hold(global, value, None, State::Changed);
        Ok(())
    }

    fn hold(&self, global: &Rc<Global>, value: Value, shortcut: Option<Shortcut>, state: State) {
        if global.state.replace(state) == State::NotHeld {
            self.held.borrow_mut().push(global.clone());
        }
        global.shortcut.set(shortcut);
        global.value.replace(value).discard();
    }

    /// Brings the dict up to date, and holds nothing.
    #[inline]
    pub fn flush(&self, vm: &VirtualMachine) {
        let next = || self.held.borrow_mut().pop();
        while let Some(global) = next() {
            self.put_back(&global, vm);
        }
    }

    fn put_back(&self, global: &Global, vm: &VirtualMachine) {
        let value = global.value.take();
        global.shortcut.set(None);
        if global.state.replace(State::NotHeld) == State::Changed {
            // The key is there, so only another key's `__eq__` could raise.
            let _ = self
                .dict
                .inner_setitem(global.name, value.into_object(vm), vm);
        }
    }
}
