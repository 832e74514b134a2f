//! Finds out whether this thread may go to sleep for good.
//!
//! RustPython allocates under locks that every interpreter in the process needs: to grow its table
//! of names, a native type's list of subclasses, and its queue of objects to free.

use std::cell::{Cell, RefCell};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustpython_vm::{AsObject, Context, PyObjectRef, VirtualMachine};

use crate::interpreter::vm::native_types;

/// No other thread holds one of these locks for so long.
const PATIENCE: Duration = Duration::from_millis(250);

thread_local! {
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
    /// An object that will be freed through the queue.
    static QUEUED: RefCell<Option<PyObjectRef>> = const { RefCell::new(None) };
}

/// Says that this is its process's only engine, as in a worker, which can start no thread.
pub fn be_alone() {
    IS_ALONE.set(true);
}

pub(super) fn prepare(vm: &VirtualMachine) {
    if !IS_ALONE.get() && QUEUED.with_borrow(Option::is_none) {
        let (object, holder) = (vm.ctx.new_bytes(vec![0, 0]), vm.new_stop_iteration(None));
        // Whatever was displaced from a native member goes that way.
        for value in [object.clone().into(), vm.ctx.none()] {
            let _ = holder.as_object().set_attr("value", value, vm);
        }
        QUEUED.set(Some(object.into()));
    }
}

/// Whether this thread holds none of them. It asks another thread to take each in turn.
pub(super) fn are_free() -> bool {
    if IS_ALONE.get() {
        return true;
    }
    let queued = QUEUED.take();
    let (report, progress) = mpsc::channel();
    let probe = thread::Builder::new().spawn(move || {
        let _ = report.send(());
        take_each();
        drop(queued);
        let _ = report.send(());
    });
    // However busy the machine is, the time starts only once the probe runs.
    probe.is_ok() && progress.recv().is_ok() && progress.recv_timeout(PATIENCE).is_ok()
}

fn take_each() {
    Context::genesis().interned_str("");
    for class in native_types::fitted() {
        drop(class.subclasses.write());
    }
}
