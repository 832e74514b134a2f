//! Collects reference cycles without stopping any other interpreter.
//!
//! RustPython's own collections stop every interpreter in the process, so one that is stuck in a
//! native call would hang them all. It skips that when no VM is entered, and then looks only at
//! the objects of the interpreter that asks. Those are at rest, since each has one thread. With no
//! VM it also calls no `__del__`, so garbage can never run code in a later run.

use std::cell::Cell;

use rustpython_vm::VirtualMachine;
use rustpython_vm::builtins::PyType;
use rustpython_vm::gc_state::gc_state;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::vm::{PyGlobalState, thread};

use crate::allocator;
use crate::interpreter::vm::native_types;

const OLDEST_GENERATION: usize = 2;
/// How much garbage earlier runs may leave behind.
const MAX_LEFTOVER: isize = 2 << 20;
/// Stands in for the count of bytes where the allocator is not installed.
const TYPICAL_OBJECT: isize = 160;

thread_local! {
    static LEFTOVER: Cell<isize> = const { Cell::new(0) };
    /// The process's count of young objects when this thread last looked.
    static YOUNG_OBJECTS: Cell<usize> = const { Cell::new(0) };
    static SURVIVORS: Cell<usize> = const { Cell::new(0) };
}

/// No VM may be entered on this thread.
pub fn collect(interpreter: &PyGlobalState) {
    let result = allocator::silenced(|| interpreter.gc.collect_force(OLDEST_GENERATION));
    SURVIVORS.set(result.candidates.saturating_sub(result.collected));
    native_types::forget_dead_subclasses();
    LEFTOVER.set(0);
    YOUNG_OBJECTS.set(gc_state().get_count().0);
}

/// Collects all that finished runs have made. No snippet's globals may be alive.
///
/// RustPython cannot see the cycle between a class and its `__slots__`, so first the classes that
/// are not frozen with the library are emptied.
pub fn collect_leftovers(interpreter: &PyGlobalState) {
    for generation in 0..=OLDEST_GENERATION {
        for object in interpreter.gc.get_objects(Some(generation as i32)) {
            let class = object.downcast_ref::<PyType>();
            if let Some(class) =
                class.filter(|class| !class.slots().flags.has_feature(PyTypeFlags::IMMUTABLETYPE))
            {
                class.modified();
                class
                    .attributes()
                    .as_dict()
                    .inspect(|attributes| attributes.clear());
            }
        }
    }
    collect(interpreter);
}

pub fn collect_during_run(vm: &VirtualMachine) {
    let entered = thread::save_current_thread();
    collect(&vm.state);
    thread::restore_current_thread(entered);
}

pub fn collect_if_many_objects(vm: &VirtualMachine) {
    const MANY: usize = 500_000;
    if gc_state().get_count().0.saturating_sub(YOUNG_OBJECTS.get()) > MANY.max(SURVIVORS.get()) {
        collect_during_run(vm);
    }
}

/// Collects once enough has been left behind, and starts the next run's count at zero.
pub fn collect_between_runs(interpreter: &PyGlobalState) {
    let young = gc_state().get_count().0;
    let new_objects = young.saturating_sub(YOUNG_OBJECTS.replace(young)) as isize;
    let left = match allocator::is_installed() {
        true => allocator::used(),
        false => new_objects * TYPICAL_OBJECT,
    };
    LEFTOVER.set(LEFTOVER.get() + left);
    if LEFTOVER.get() > MAX_LEFTOVER {
        collect_leftovers(interpreter);
    }
    allocator::open_account();
}
