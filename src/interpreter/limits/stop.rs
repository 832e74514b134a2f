//! Ends a run in a way that no `except`, `finally` or `__del__` can undo.
//!
//! RustPython runs the closures on its signal channel before the next instruction. Ours raises and
//! queues itself again, so every later instruction raises too.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::signal::{self, UserSignalReceiver};
use rustpython_vm::vm::thread;
use rustpython_vm::{PyResult, VirtualMachine, frame};

use super::signals::Signals;
use super::{shared_locks, spared, stack};
use crate::allocator;
use crate::config::Limit;
use crate::interpreter::vm::ownership::is_library_code;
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

/// What the caller wants of the current run.
const GO_ON: u8 = 0;
const STOP: u8 = 1;
const ABORT: u8 = 2;

thread_local! {
    static HALT: Cell<Option<Halt>> = const { Cell::new(None) };
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    /// The exception that unwinds a halted run. The same one is raised each time, so that its
    /// traceback keeps the line where the run was stopped.
    static UNWINDING: RefCell<Option<PyBaseExceptionRef>> = const { RefCell::new(None) };
    static INTERRUPTER: RefCell<Option<Interrupter>> = const { RefCell::new(None) };
    /// Only the library's code runs, and only [`ABORT`] interrupts it.
    static IS_SHELTERED: Cell<bool> = const { Cell::new(false) };
    static IS_TIDYING: Cell<bool> = const { Cell::new(false) };
    /// A halt has cut sheltered work short.
    static IS_DAMAGED: Cell<bool> = const { Cell::new(false) };
    static HAS_TOLD_CALLER: Cell<bool> = const { Cell::new(false) };
}

/// The functions of other layers that a halt calls.
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    /// Tells the caller that no more of the snippet's code will run.
    pub report_unwinding: fn(),
    /// Tells the caller how an abandoned run ended.
    pub report_abandoned: fn(Ending),
}

/// Stops an engine's run, or makes it check its limits, from any thread.
#[derive(Clone, Debug)]
pub(crate) struct Interrupter {
    signals: Arc<Signals>,
    wanted: Arc<AtomicU8>,
    /// Checks the memory limit, and raises if it is exceeded.
    check_memory: fn(&VirtualMachine) -> PyResult<()>,
    callbacks: Callbacks,
}

impl Interrupter {
    pub(super) fn for_this_thread(
        check_memory: fn(&VirtualMachine) -> PyResult<()>,
        callbacks: Callbacks,
    ) -> (Self, UserSignalReceiver) {
        let (signals, receiver) = Signals::new();
        let interrupter = Self {
            signals: Arc::new(signals),
            wanted: Arc::default(),
            check_memory,
            callbacks,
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
        let on_signal =
            move |vm: &VirtualMachine| check_on_signal(vm).and_then(|()| check_memory(vm));
        self.signals.send(Some(Box::new(on_signal)));
    }

    /// Ends the current run, and each later one until [`resume`](Self::resume). The library may
    /// finish an import and tidy up.
    pub fn stop(&self) {
        self.wanted.fetch_max(STOP, Ordering::AcqRel);
        self.request_check();
    }

    /// Like [`stop`](Self::stop), but the library is stopped too.
    pub fn abort(&self) {
        self.wanted.store(ABORT, Ordering::Release);
        self.request_check();
    }

    /// Like [`stop`](Self::stop), for a signal handler on the only thread of its process.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn stop_from_signal(&self) {
        self.wanted.store(STOP, Ordering::Release);
        self.signals.send_from_handler(|vm| {
            with_own(|own| allocator::without_alarm(|| own.signals.send(None)));
            check_on_signal(vm)
        });
    }

    pub fn resume(&self) {
        self.wanted.store(GO_ON, Ordering::Release);
    }
}

fn with_own<T>(work: impl FnOnce(&Interrupter) -> T) -> Option<T> {
    INTERRUPTER.with_borrow(|own| own.as_ref().map(work))
}

fn wanted() -> u8 {
    let wanted = with_own(|own| own.wanted.load(Ordering::Acquire));
    wanted.filter(|_| IS_RUNNING.get()).unwrap_or(GO_ON)
}

pub(super) fn arm() {
    HALT.set(None);
    IS_RUNNING.set(true);
    IS_DAMAGED.set(false);
    HAS_TOLD_CALLER.set(false);
}

pub(super) fn disarm() -> Option<Halt> {
    spared::release();
    drop_exception();
    for flag in [&IS_RUNNING, &IS_SHELTERED, &IS_TIDYING] {
        flag.set(false);
    }
    HALT.take()
}

/// Dropping the exception may free the last frames. A `__del__` among them fails, which creates the
/// exception again. The next run must not inherit it, since the reset empties the frames in its
/// traceback.
fn drop_exception() {
    while UNWINDING.take().is_some() {}
}

/// Puts off a stop until `work` is done. It must run none of the snippet's code.
pub fn sheltered<T>(work: impl FnOnce() -> T) -> T {
    let (was_sheltered, was_halted) = (IS_SHELTERED.replace(true), HALT.get().is_some());
    let result = work();
    IS_SHELTERED.set(was_sheltered);
    if !was_halted && HALT.get().is_some() {
        IS_DAMAGED.set(true);
    } else if !was_sheltered && wanted() != GO_ON {
        request_own_check();
    }
    result
}

/// If the run is halted, lets the library alone run again for `work`, and returns whether the
/// interpreter is fit for another snippet. One that ran out of memory never is.
pub fn tidy_up(work: impl FnOnce() -> PyResult<()>, vm: &VirtualMachine) -> Option<bool> {
    let reason = HALT.get()?;
    tell_caller();
    if matches!(reason, Halt::Limit(Limit::MaxMemory)) || wanted() == ABORT {
        return Some(false);
    }
    drop_exception();
    HALT.set(None);
    IS_TIDYING.set(true);
    // While tracing, RustPython sends every call through the slots, where `guards::loading` sees it.
    let was_tracing = vm.use_tracing.replace(true);
    let is_done = sheltered(|| {
        let is_done = work().is_ok();
        spared::release();
        is_done
    });
    vm.use_tracing.set(was_tracing);
    IS_TIDYING.set(false);
    HALT.set(Some(reason));
    Some(is_done && !IS_DAMAGED.get())
}

/// Whether this thread is inside [`tidy_up`].
#[inline]
pub fn is_tidying() -> bool {
    IS_TIDYING.get()
}

fn tell_caller() {
    if !HAS_TOLD_CALLER.replace(true) {
        with_own(|own| own.callbacks.report_unwinding).inspect(|report| report());
    }
}

/// Halts the run at its next instruction. An earlier reason takes precedence.
pub fn halt(reason: Halt) {
    HALT.set(HALT.get().or(Some(reason)));
    request_own_check();
}

/// Halts the run, and returns the exception that starts to unwind it.
pub fn raise(reason: Halt, vm: &VirtualMachine) -> PyBaseExceptionRef {
    if HALT.get().is_none() {
        spared::hold();
    }
    halt(reason);
    let new = || {
        let class = vm.ctx.exceptions.base_exception_type.to_owned();
        vm.new_exception_msg(class, "the run was stopped".into())
    };
    UNWINDING.with_borrow_mut(|raised| raised.get_or_insert_with(new).clone())
}

pub fn request_own_check() {
    // Sending allocates, and the allocator's alarm calls this function: do not let it recurse.
    allocator::without_alarm(|| with_own(Interrupter::request_check));
}

/// Raises if the run is halted. Unlike [`checkpoint`] it cannot miss a halt, so call it before
/// anything that the host would notice.
pub fn check(vm: &VirtualMachine) -> PyResult<()> {
    match (HALT.get(), wanted()) {
        (None, GO_ON) => Ok(()),
        (Some(reason), _) => Err(raise(reason, vm)),
        (None, wanted) => {
            tell_caller();
            match wanted == STOP && IS_SHELTERED.get() {
                true => Ok(()),
                false => Err(raise(Halt::Interrupted, vm)),
            }
        }
    }
}

/// A stop does not begin in `FileIO.write`. Its buffer would not learn that the bytes were written,
/// and would write them again.
fn check_on_signal(vm: &VirtualMachine) -> PyResult<()> {
    let is_writing = || {
        frame::current_code().is_some_and(|code| {
            is_library_code(&code) && code.qualname.as_bytes() == b"FileIO.write"
        })
    };
    match wanted() == STOP && HALT.get().is_none() && is_writing() {
        true => Ok(()),
        false => check(vm),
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
    if let Some(report) = with_own(|own| own.callbacks.report_abandoned) {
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
