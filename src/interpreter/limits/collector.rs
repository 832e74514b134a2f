//! Collects reference cycles without stopping any other interpreter.
//!
//! RustPython's own collections stop every interpreter in the process, so one that is stuck in a
//! native call would hang them all. It skips that when no VM is entered, and then looks only at
//! the objects of the interpreter that asks. Those are at rest, since each has one thread. With no
//! VM it also calls no `__del__`, so garbage can never run code in a later run.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustpython_vm::builtins::PyType;
use rustpython_vm::gc_state::gc_state;
use rustpython_vm::vm::{PyGlobalState, thread};
use rustpython_vm::{PyObjectRef, VirtualMachine};

use super::cycles;
pub use super::cycles::freeze;
use crate::allocator;
use crate::interpreter::vm::native_types;
use crate::interpreter::vm::ownership::is_mutable_class;

const OLDEST_GENERATION: usize = 2;
/// How many bytes of garbage earlier runs may leave before a reset collects it.
const MAX_LEFTOVER: isize = 2 << 20;
/// Bytes assumed for each object, where the allocator is not installed to count them.
const TYPICAL_OBJECT: isize = 160;

thread_local! {
    static LEFTOVER: Cell<isize> = const { Cell::new(0) };
    /// The process's count of generation 0 objects when this thread last read it.
    static YOUNG_OBJECTS: Cell<usize> = const { Cell::new(0) };
    static SURVIVORS: Cell<usize> = const { Cell::new(0) };
}

/// Runs a full collection. No VM may be entered on this thread.
pub fn collect(interpreter: &PyGlobalState) {
    // RustPython runs one collection at a time in the process. A second returns at once with a
    // duration of zero, so retry for up to this long.
    const RETRY_FOR: Duration = Duration::from_secs(1);
    let attempt = || allocator::without_alarm(|| interpreter.gc.collect_force(OLDEST_GENERATION));
    let (start, mut result) = (Instant::now(), attempt());
    while result.duration == 0.0 && start.elapsed() < RETRY_FOR {
        std::thread::sleep(Duration::from_micros(200));
        result = attempt();
    }
    SURVIVORS.set(result.candidates.saturating_sub(result.collected));
    native_types::forget_dead_subclasses();
    LEFTOVER.set(0);
    YOUNG_OBJECTS.set(gc_state().get_count().0);
}

/// Frees what finished runs have left, even in cycles that the collector cannot see: every object
/// that is not frozen, and that neither `roots` nor a native type leads to. No VM may be entered.
pub fn free_leftovers(interpreter: &PyGlobalState, mut roots: Vec<PyObjectRef>) {
    collect(interpreter);
    let mut leftovers = cycles::unfrozen(interpreter);
    // Native code keeps its classes for the whole process.
    let is_native_class = |object: &&PyObjectRef| !is_mutable_class(object);
    roots.extend(leftovers.iter().filter(is_native_class).cloned());
    roots.extend(
        native_types::sealed()
            .into_iter()
            .map(|class| class.to_owned().into()),
    );
    cycles::drop_reachable(&mut leftovers, roots);
    cycles::empty_all(leftovers);
    collect(interpreter);
}

/// Frees what an engine leaves, its library included. No VM may be entered.
pub fn free_everything(interpreter: &PyGlobalState) {
    free_leftovers(interpreter, Vec::new());
    cycles::unfreeze(interpreter);
    // Other objects from an engine's boot may be in use by the whole process, but no mutable class
    // is.
    let mut classes = cycles::unfrozen(interpreter);
    classes.retain(|object| object.downcastable::<PyType>() && is_mutable_class(object));
    cycles::empty_all(classes);
    collect(interpreter);
}

pub fn collect_during_run(vm: &VirtualMachine) {
    with_no_vm(|| collect(&vm.state));
}

/// Frees the cycles that RustPython's collector misses. It is slower than a collection, and worth
/// it only when one has left much memory in use.
pub fn collect_hidden_cycles(vm: &VirtualMachine) {
    allocator::without_alarm(|| {
        let garbage = cycles::unreachable(vm);
        if !garbage.is_empty() {
            with_no_vm(|| {
                cycles::empty_all(garbage);
                collect(&vm.state);
            });
        }
    });
}

fn with_no_vm(work: impl FnOnce()) {
    let entered = thread::save_current_thread();
    work();
    thread::restore_current_thread(entered);
}

pub fn collect_if_many_objects(vm: &VirtualMachine) {
    const MANY: usize = 500_000;
    if gc_state().get_count().0.saturating_sub(YOUNG_OBJECTS.get()) > MANY.max(SURVIVORS.get()) {
        collect_during_run(vm);
    }
}

/// Adds what the last run left allocated to a total, and returns whether that is now worth freeing.
pub fn add_leftovers() -> bool {
    let young = gc_state().get_count().0;
    let new_objects = young.saturating_sub(YOUNG_OBJECTS.replace(young)) as isize;
    let left = match allocator::is_installed() {
        true => allocator::used(),
        false => new_objects * TYPICAL_OBJECT,
    };
    LEFTOVER.set(LEFTOVER.get() + left);
    LEFTOVER.get() > MAX_LEFTOVER
}
