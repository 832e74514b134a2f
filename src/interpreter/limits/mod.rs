//! Enforces a run's limits: memory, recursion and the stack, and stopping it from outside.

pub mod checkpoints;
pub mod collector;
pub mod crash;
mod cycles;
pub mod depth;
pub mod estimate;
pub mod memory;
pub mod shared_locks;
pub mod side_table;
mod signals;
pub mod sizes;
pub mod spared;
pub mod stack;
pub mod stop;
mod thread;

use std::cell::Cell;

use rustpython_vm::VirtualMachine;
use rustpython_vm::signal::UserSignalReceiver;

use crate::config::{Limit, Limits};
use crate::request::Ending;
use crate::value::Value;
pub(crate) use stack::Stack;
pub(crate) use stop::Interrupter;
use stop::{Callbacks, Halt};

thread_local! {
    static LIMITS: Cell<Limits> = Cell::default();
}

/// Sets up the calling thread to be stopped through the returned channel.
pub fn install(callbacks: Callbacks) -> (Interrupter, UserSignalReceiver) {
    Interrupter::for_this_thread(memory::check_after_alarm, callbacks)
}

/// The limits of this engine's runs.
pub fn current() -> Limits {
    LIMITS.get()
}

pub fn set(limits: Limits) {
    LIMITS.set(limits);
}

pub fn arm(vm: &VirtualMachine) {
    let limits = current();
    // One more for the trampoline's frame, which is not the snippet's.
    depth::set_limit(limits.max_recursion as usize + 1, vm);
    shared_locks::prepare(vm);
    stop::arm();
    side_table::open();
    stack::arm(&limits);
    memory::arm(limits.max_memory);
}

/// Removes the limits, and returns the run's ending if it was halted.
pub fn disarm() -> Option<Ending> {
    let is_over = memory::disarm();
    let halt = stop::disarm().or(is_over.then_some(Halt::Limit(Limit::MaxMemory)));
    halt.map(|halt| match halt {
        Halt::Limit(limit) => Ending::Limit(limit),
        Halt::Finished => Ending::Finished(Value::None),
        Halt::Interrupted => Ending::Limit(Limit::Timeout),
    })
}
