//! Ends a run in a way that no `except`, `finally` or `__del__` can undo.
//!
//! RustPython runs the closures on its signal channel before the next instruction. Ours raises and
//! queues itself again, so every later instruction raises too.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::signal::{self, UserSignalReceiver, UserSignalSender};
use rustpython_vm::vm::thread;
use rustpython_vm::{PyResult, VirtualMachine};

use super::{memory, stack};
use crate::allocator;
use crate::allowlist::Limits;
use crate::interpreter::state::State;
use crate::outcome::{Limit, Value};
use crate::request::Ending;

/// Why a run is being unwound.
#[derive(Clone, Copy, Debug)]
pub(in crate::interpreter) enum Halt {
    Limit(Limit),
    /// A host function ended it.
    Finished,
    /// The caller stopped it, and knows why.
    Interrupted,
}

thread_local! {
    static HALT: Cell<Option<Halt>> = const { Cell::new(None) };
    static INTERRUPTER: RefCell<Option<Interrupter>> = const { RefCell::new(None) };
}

/// Reaches an engine from any thread.
#[derive(Clone, Debug)]
pub(crate) struct Interrupter {
    signals: UserSignalSender,
    is_stopping: Arc<AtomicBool>,
}

impl Interrupter {
    /// Sets up the calling thread to be interrupted through the returned channel.
    pub(in crate::interpreter) fn for_this_thread() -> (Self, UserSignalReceiver) {
        let (signals, receiver) = signal::user_signal_channel();
        let interrupter = Self {
            signals,
            is_stopping: Arc::default(),
        };
        INTERRUPTER.set(Some(interrupter.clone()));
        (interrupter, receiver)
    }

    /// Makes the engine look at its limits before its next instruction.
    ///
    /// The flag that wakes it is shared by the whole process and any interpreter may clear it, so
    /// call this again until the run has ended.
    pub fn poke(&self) {
        // An error means that the engine is gone.
        let _ = self.signals.send(Box::new(on_signal));
    }

    /// Ends the current run, and each later one until [`resume`](Self::resume).
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        self.poke();
    }

    pub fn resume(&self) {
        self.is_stopping.store(false, Ordering::Release);
    }
}

pub(in crate::interpreter) fn arm(limits: Limits, vm: &VirtualMachine) {
    // The frame that lends a snippet its builtins is not the snippet's.
    vm.recursion_limit.set(limits.max_recursion as usize + 1);
    HALT.set(None);
    stack::arm(&limits);
    memory::arm(limits.max_memory);
}

/// Lifts the limits, and says how the run ended if it was halted.
pub(in crate::interpreter) fn disarm() -> Option<Ending> {
    let is_over = memory::disarm();
    let halt = HALT
        .take()
        .or(is_over.then_some(Halt::Limit(Limit::MaxMemory)));
    halt.map(|halt| match halt {
        Halt::Limit(limit) => Ending::Limit(limit),
        Halt::Finished => Ending::Finished(Value::None),
        Halt::Interrupted => Ending::Limit(Limit::Timeout),
    })
}

/// Halts the run at its next instruction. The first reason stands.
pub(in crate::interpreter) fn halt(reason: Halt) {
    HALT.set(HALT.get().or(Some(reason)));
    poke_self();
}

/// Halts the run, and returns the exception that starts to unwind it.
pub(in crate::interpreter) fn raise(reason: Halt, vm: &VirtualMachine) -> PyBaseExceptionRef {
    halt(reason);
    vm.new_exception_msg(
        vm.ctx.exceptions.base_exception_type.to_owned(),
        "the run was stopped".into(),
    )
}

pub(super) fn poke_self() {
    // Sending allocates, and the allocator's alarm sends.
    allocator::silenced(|| INTERRUPTER.with_borrow(|own| own.as_ref().map(Interrupter::poke)));
}

/// Raises if the run is halted. Unlike [`checkpoint`] it cannot miss that, so it goes before
/// anything that the host would notice.
pub(in crate::interpreter) fn check(vm: &VirtualMachine) -> PyResult<()> {
    let is_stopping = |own: &Interrupter| own.is_stopping.load(Ordering::Acquire);
    let is_interrupted = INTERRUPTER.with_borrow(|own| own.as_ref().is_some_and(is_stopping));
    let is_running = memory::is_armed();
    match HALT
        .get()
        .or((is_interrupted && is_running).then_some(Halt::Interrupted))
    {
        Some(reason) => Err(raise(reason, vm)),
        None => Ok(()),
    }
}

/// What the interpreter checks between instructions, for loops and recursion in native code.
#[inline(always)]
pub(in crate::interpreter) fn checkpoint(vm: &VirtualMachine) -> PyResult<()> {
    stack::check(vm)?;
    signal::check_signals(vm)
}

fn on_signal(vm: &VirtualMachine) -> PyResult<()> {
    check(vm)?;
    memory::review(vm)
}

/// `time.sleep`, which RustPython would not wake.
pub(in crate::interpreter) fn sleep(duration: Duration, vm: &VirtualMachine) -> PyResult<()> {
    const SLICE: Duration = Duration::from_millis(5);
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        check(vm)?;
        vm.allow_threads(|| std::thread::sleep(left.min(SLICE)));
    }
    Ok(())
}

/// The last resort, where going on would kill the process and unwinding is not possible: reports
/// the ending and never runs this thread again.
pub(in crate::interpreter) fn abandon(ending: Ending) -> ! {
    allocator::set_alarm(None, 0);
    if let Some(host) = State::current().and_then(|state| state.host()) {
        host.abandon(ending);
    }
    // While a thread counts as running Python, RustPython puts off freeing classes' members.
    thread::try_with_current_vm(|vm| vm.allow_threads(|| sleep_for_good()));
    sleep_for_good()
}

fn sleep_for_good() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(3600));
    }
}
