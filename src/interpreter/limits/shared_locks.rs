//! Checks that this thread holds no process-wide lock, before it is abandoned inside an allocation.
//!
//! RustPython allocates under locks that every interpreter in the process needs: to grow its table
//! of interned strings, a native type's list of subclasses, and its queue of delayed frees (QSBR).

use std::cell::{Cell, RefCell};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustpython_vm::{AsObject, Context, PyObjectRef, VirtualMachine};

use crate::interpreter::vm::native_types;

/// No other thread holds one of these locks for so long.
const TIMEOUT: Duration = Duration::from_millis(250);

thread_local! {
    static IS_ONLY_ENGINE: Cell<bool> = const { Cell::new(false) };
    /// An object whose drop takes the lock on the queue of delayed frees.
    static QUEUED: RefCell<Option<PyObjectRef>> = const { RefCell::new(None) };
}

/// Declares that this is the process's only engine, as in a worker, which cannot start a thread.
pub fn mark_only_engine() {
    IS_ONLY_ENGINE.set(true);
}

pub(super) fn prepare(vm: &VirtualMachine) {
    if !IS_ONLY_ENGINE.get() && QUEUED.with_borrow(Option::is_none) {
        let (object, holder) = (vm.ctx.new_bytes(vec![0, 0]), vm.new_stop_iteration(None));
        // An object that was replaced in a native member is freed through that queue.
        for value in [object.clone().into(), vm.ctx.none()] {
            let _ = holder.as_object().set_attr("value", value, vm);
        }
        QUEUED.set(Some(object.into()));
    }
}

/// Whether this thread holds none of the locks. Another thread finds out by taking each of them.
pub(super) fn are_free() -> bool {
    if IS_ONLY_ENGINE.get() {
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
    // The timeout starts only once the probe is running, so that a busy machine does not trip it.
    probe.is_ok() && progress.recv().is_ok() && progress.recv_timeout(TIMEOUT).is_ok()
}

fn take_each() {
    Context::genesis().interned_str("");
    for class in native_types::sealed() {
        drop(class.subclasses.write());
    }
}
