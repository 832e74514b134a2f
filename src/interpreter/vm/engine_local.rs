//! Per-engine state. Each engine has its own thread, so native functions find it in a thread-local.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread::LocalKey;

use rustpython_vm::{PyResult, VirtualMachine};

pub type Slot<T> = LocalKey<RefCell<Option<Rc<T>>>>;

pub trait EngineLocal: Sized + 'static {
    const SLOT: &'static Slot<Self>;

    /// `None` on a thread where some other user of RustPython runs: native types are shared by the
    /// whole process, so their overrides are called there too.
    fn current() -> Option<Rc<Self>> {
        Self::SLOT.try_with(|slot| slot.borrow().clone()).ok()?
    }

    /// Like `current`, for functions that only run on an engine's thread.
    fn of(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        Self::current().ok_or_else(|| vm.new_runtime_error("no snippet is running"))
    }

    fn install(self) -> Rc<Self> {
        let part = Rc::new(self);
        drop(Self::SLOT.replace(Some(part.clone())));
        part
    }

    fn uninstall() -> Option<Rc<Self>> {
        Self::SLOT.take()
    }
}

/// Implements [`EngineLocal`] for `$part`.
macro_rules! engine_local {
    ($part:ty) => {
        impl $crate::interpreter::vm::engine_local::EngineLocal for $part {
            const SLOT: &'static $crate::interpreter::vm::engine_local::Slot<Self> = {
                thread_local! {
                    static SLOT: std::cell::RefCell<Option<std::rc::Rc<$part>>> =
                        const { std::cell::RefCell::new(None) };
                }
                &SLOT
            };
        }
    };
}
pub(crate) use engine_local;
