//! Puts the library in order after a halt, which has skipped every `finally` and `__exit__`.

use std::cell::RefCell;

use rustpython_vm::builtins::{PyListRef, PyStrInterned};
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::loader::Library;
use crate::interpreter::limits::stop;
use crate::interpreter::vm::engine_local::EngineLocal;

/// The modules that have an `_after_stop`, in the order in which it is called. A single run needs
/// only the last, since the reset undoes all else.
const MODULES: [&str; 9] = [
    // It puts back the main thread's locals, among them the running event loop.
    "_thread",
    "asyncio.unix_events",
    "threading",
    "concurrent.futures.thread",
    "_contextvars",
    "_entered",
    "_unseen",
    "reprlib",
    "_files",
];

thread_local! {
    static THIS_RUN: RefCell<Option<PyListRef>> = const { RefCell::new(None) };
}

/// An object that is true unless this run gets stopped. Whatever holds a lock holds it by this.
pub(super) fn this_run(vm: &VirtualMachine) -> PyListRef {
    let new = || vm.ctx.new_list(vec![vm.ctx.none()]);
    THIS_RUN.with_borrow_mut(|run| run.get_or_insert_with(new).clone())
}

/// What it takes to tidy up after one run.
pub struct AfterStop {
    /// In a session: its standard streams, as the run found them.
    streams: Option<[(&'static PyStrInterned, Option<PyObjectRef>); 3]>,
}

impl AfterStop {
    pub fn before_run(is_in_session: bool, vm: &VirtualMachine) -> Self {
        let stream = |name| {
            let name = vm.ctx.intern_str(name);
            let found = vm.sys_module.dict().get_item_opt(name, vm);
            (name, found.ok().flatten())
        };
        let streams = is_in_session.then(|| ["stdin", "stdout", "stderr"].map(stream));
        Self { streams }
    }

    /// Call it however the run has ended. If it was halted, returns whether its session can go on.
    pub fn after_run(self, vm: &VirtualMachine) -> Option<bool> {
        let is_usable = stop::tidy_up(|| self.tidy(vm), vm);
        THIS_RUN.take();
        is_usable
    }

    fn tidy(self, vm: &VirtualMachine) -> PyResult<()> {
        if let Some(run) = THIS_RUN.take() {
            let _items = std::mem::take(&mut *run.borrow_vec_mut());
        }
        let (library, sys, mut result) = (Library::of(vm)?, vm.sys_module.dict(), Ok(()));
        let first = self.streams.as_ref().map_or(MODULES.len() - 1, |_| 0);
        for name in &MODULES[first..] {
            let module = library.modules.get_item_opt(*name, vm)?;
            if let Some(members) = module.and_then(|module| module.dict()) {
                let called = members.get_item("_after_stop", vm)?.call((), vm);
                result = result.and(called.map(drop));
            }
        }
        for (name, stream) in self.streams.into_iter().flatten() {
            match stream {
                Some(stream) => sys.set_item(name, stream, vm)?,
                None => drop(sys.pop_item(name, vm)?),
            }
        }
        result
    }
}
