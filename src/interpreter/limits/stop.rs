//! Ends a run in a way that no `except`, `finally` or `__del__` can undo.
//!
//! RustPython runs the closures on its signal channel before the next instruction. Ours raises and
//! queues itself again, so every later instruction raises too.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::signal::{self, UserSignalReceiver, UserSignalSender};
use rustpython_vm::vm::thread;
use rustpython_vm::{PyResult, VirtualMachine};

use super::{shared_locks, stack};
use crate::allocator;
use crate::config::Limit;
use crate::request::Ending;

/// Why a run is being unwound.
#[derive(Clone, Copy, Debug)]
pub enum Halt {
    Limit(Limit),
    /// A host function ended the run.
    Finished,
    /// The caller stopped the run, and knows why.
    Interrupted,
}

thread_local! {
    static HALT: Cell<Option<Halt>> = const { Cell::new(None) };
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    /// The exception that unwinds a halted run. The same one is raised each time, so that its
    /// traceback keeps the line where the run was stopped.
    static UNWINDING: RefCell<Option<PyBaseExceptionRef>> = const { RefCell::new(None) };
    static INTERRUPTER: RefCell<Option<Interrupter>> = const { RefCell::new(None) };
}

/// Stops an engine's run, or makes it check its limits, from any thread.
#[derive(Clone, Debug)]
pub(crate) struct Interrupter {
    signals: UserSignalSender,
    is_stopping: Arc<AtomicBool>,
    /// Checks the memory limit, and raises if it is exceeded.
    check_memory: fn(&VirtualMachine) -> PyResult<()>,
    /// Tells the caller how an abandoned run ended.
    report: fn(Ending),
}

impl Interrupter {
    pub(super) fn for_this_thread(
        check_memory: fn(&VirtualMachine) -> PyResult<()>,
        report: fn(Ending),
    ) -> (Self, UserSignalReceiver) {
        let (signals, receiver) = signal::user_signal_channel();
        let interrupter = Self {
            signals,
            is_stopping: Arc::default(),
            check_memory,
            report,
        };
        INTERRUPTER.set(Some(interrupter.clone()));
        (interrupter, receiver)
    }

    /// Makes the engine check its limits before its next instruction.
    ///
    /// RustPython's signal flag is shared by the whole process and any interpreter may clear it, so
    /// call this repeatedly until the run has ended.
    pub fn request_check(&self) {
        let check_memory = self.check_memory;
        let on_signal = move |vm: &VirtualMachine| check(vm).and_then(|()| check_memory(vm));
        // An error means that the engine is gone.
        let _ = self.signals.send(Box::new(on_signal));
    }

    /// Ends the current run, and each later one until [`resume`](Self::resume).
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        self.request_check();
    }

    /// Like [`stop`](Self::stop), for a signal handler on the engine's thread, which must not
    /// allocate. The run notices at its next allocation, or in the executor's next loop.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn stop_from_signal(&self) {
        self.is_stopping.store(true, Ordering::Release);
        allocator::set_alarm_above(isize::MIN);
    }

    pub fn resume(&self) {
        self.is_stopping.store(false, Ordering::Release);
    }
}

pub(super) fn arm() {
    HALT.set(None);
    IS_RUNNING.set(true);
}

pub(super) fn disarm() -> Option<Halt> {
    // Dropping the exception may free the last frames. A `__del__` among them fails, which creates
    // the exception again. The next run must not inherit it, since the reset empties the frames in
    // its traceback.
    while UNWINDING.take().is_some() {}
    IS_RUNNING.set(false);
    HALT.take()
}

/// If a host function has ended the run, lets Python run again for cleanup and returns `true`.
pub fn clear_finish() -> bool {
    let is_finished = matches!(HALT.get(), Some(Halt::Finished));
    if is_finished {
        HALT.set(None);
        drop(UNWINDING.take());
    }
    is_finished
}

/// Halts the run at its next instruction. An earlier reason takes precedence.
pub fn halt(reason: Halt) {
    HALT.set(HALT.get().or(Some(reason)));
    request_own_check();
}

/// Halts the run, and returns the exception that starts to unwind it.
pub fn raise(reason: Halt, vm: &VirtualMachine) -> PyBaseExceptionRef {
    halt(reason);
    let new = || {
        let class = vm.ctx.exceptions.base_exception_type.to_owned();
        vm.new_exception_msg(class, "the run was stopped".into())
    };
    UNWINDING.with_borrow_mut(|raised| raised.get_or_insert_with(new).clone())
}

pub fn request_own_check() {
    // Sending allocates, and the allocator's alarm calls this function: do not let it recurse.
    allocator::without_alarm(|| {
        INTERRUPTER.with_borrow(|own| own.as_ref().map(Interrupter::request_check))
    });
}

/// Raises if the run is halted. Unlike [`checkpoint`] it cannot miss a halt, so call it before
/// anything that the host would notice.
pub fn check(vm: &VirtualMachine) -> PyResult<()> {
    let is_stopping = |own: &Interrupter| own.is_stopping.load(Ordering::Acquire);
    let is_interrupted = INTERRUPTER.with_borrow(|own| own.as_ref().is_some_and(is_stopping));
    match HALT
        .get()
        .or((is_interrupted && IS_RUNNING.get()).then_some(Halt::Interrupted))
    {
        Some(reason) => Err(raise(reason, vm)),
        None => Ok(()),
    }
}

/// Does what RustPython does between instructions: checks the stack and pending signals. Call it in
/// native loops and recursion.
#[inline(always)]
pub fn checkpoint(vm: &VirtualMachine) -> PyResult<()> {
    stack::check(vm)?;
    signal::check_signals(vm)
}

/// The last resort, where going on would kill the process and unwinding is not possible: reports
/// the ending and puts this thread to sleep forever.
pub fn abandon(ending: Ending) -> ! {
    allocator::set_alarm(None, 0);
    if let Some(report) = INTERRUPTER.with_borrow(|own| Some(own.as_ref()?.report)) {
        report(ending);
    }
    // While any thread counts as running Python, RustPython delays freeing classes' members.
    thread::try_with_current_vm(|vm| vm.allow_threads(|| sleep_forever()));
    sleep_forever()
}

/// Like [`abandon`], from inside an allocation. If this thread holds a lock that other interpreters
/// need, it returns instead, and a later allocation tries again.
pub(super) fn abandon_if_harmless(ending: Ending) {
    if allocator::uncounted(shared_locks::are_free) {
        abandon(ending);
    }
}

fn sleep_forever() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(3600));
    }
}
