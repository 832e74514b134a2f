//! Enforces `max_memory`, and decides when a run's garbage is collected.
//!
//! The allocator cannot fail an allocation, since most failures would abort the process. So it
//! calls an alarm, and the limit is checked before the run's next instruction.

use std::cell::Cell;

use rustpython_vm::{AsObject, PyResult, VirtualMachine, frame};

use super::stop::{self, Halt};
use super::{collector, estimate, side_table, stack};
use crate::allocator::{self, AlarmCause};
use crate::config::Limit;
use crate::request::Ending;

const UNLIMITED: isize = isize::MAX;
/// Most runs end below this, and so never pay for a collection.
const FIRST_COLLECTION: isize = 64 << 20;
/// How much more a run may allocate before the alarm fires again, if no check has followed it yet.
const ALARM_STEP: isize = 64 << 10;
/// An abandoned thread leaks its whole engine, which is worse than using this much for a moment.
const MIN_ABANDON_THRESHOLD: isize = 128 << 20;

thread_local! {
    static LIMIT: Cell<isize> = const { Cell::new(UNLIMITED) };
    /// The highest usage since the last [`check_after_alarm`], if the alarm has fired since.
    static PEAK: Cell<Option<isize>> = const { Cell::new(None) };
    static IS_PROCESS_DISPOSABLE: Cell<bool> = const { Cell::new(false) };
}

/// Declares that the process ends with this engine, so that abandoning its thread leaks nothing.
pub fn mark_process_disposable() {
    IS_PROCESS_DISPOSABLE.set(true);
}

/// The usage at which a native call's thread is abandoned. Below it the call may return, and its
/// memory is freed. So a call needs a size check only if it can take several times its input.
fn abandon_threshold(limit: isize) -> isize {
    match IS_PROCESS_DISPOSABLE.get() {
        true => (limit / 16).saturating_mul(31),
        false => limit.saturating_mul(4).max(MIN_ABANDON_THRESHOLD),
    }
}

pub fn arm(max_memory: u64) {
    let limit = isize::try_from(max_memory)
        .unwrap_or(UNLIMITED)
        .min(UNLIMITED / 4);
    LIMIT.set(limit);
    PEAK.set(None);
    allocator::collect_refunds();
    allocator::set_alarm_above(next_collection(allocator::used(), limit));
    allocator::set_alarm(Some(on_alarm), stack::bottom());
    // Without the allocator, each of a session's runs may end before its memory is checked.
    if allocator::update_coarse_count() {
        PEAK.set(Some(allocator::used()));
        stop::request_own_check();
    }
}

fn is_armed() -> bool {
    LIMIT.get() != UNLIMITED
}

/// Removes the limit, and returns whether the run exceeded it after the last check.
pub fn disarm() -> bool {
    allocator::set_alarm(None, 0);
    allocator::set_alarm_above(UNLIMITED);
    let limit = LIMIT.replace(UNLIMITED);
    PEAK.take().is_some_and(|peak| peak > limit)
}

/// The highest usage at which to collect. A collection takes about as much memory again as the heap
/// holds, so a later one would take the process past twice the limit.
fn last_collection(limit: isize) -> isize {
    limit / 10 * 7
}

/// The usage at which to collect next, or `limit` if a collection could gain too little.
fn next_collection(live: isize, limit: isize) -> isize {
    let last = last_collection(limit);
    match last - live > limit / 10 {
        // At most halfway to `last`, so that one large block does not carry the usage past it.
        true => (live + live.max(FIRST_COLLECTION)).min(live.midpoint(last)),
        false => limit,
    }
}

fn on_alarm(cause: AlarmCause) {
    let used = allocator::used();
    match cause {
        AlarmCause::Stack if stack::is_about_to_overflow() => stop::abandon_if_harmless(
            Ending::Crashed("the interpreter ran out of stack".to_owned()),
        ),
        AlarmCause::Stack => {}
        AlarmCause::Memory => {
            // One native call is allocating all of this, and only abandoning the thread can stop
            // it.
            if used > abandon_threshold(LIMIT.get()) {
                stop::abandon_if_harmless(Ending::Limit(Limit::MaxMemory));
            }
            PEAK.set(PEAK.get().max(Some(used)));
            let next = used.saturating_add(ALARM_STEP);
            allocator::set_alarm_above(if used <= LIMIT.get() {
                next.min(LIMIT.get())
            } else {
                next
            });
            stop::request_own_check();
        }
    }
}

/// Halts the run if it has exceeded its limit with memory that was not garbage.
pub fn check_after_alarm(vm: &VirtualMachine) -> PyResult<()> {
    match PEAK.take() {
        Some(peak) => enforce(peak, vm),
        None if is_armed() && !allocator::is_installed() => check_without_allocator(vm),
        None => Ok(()),
    }
}

/// Whether `bytes` more would fit without a collection.
pub fn fits(bytes: u64) -> bool {
    isize::try_from(bytes).is_ok_and(|bytes| allocator::used().saturating_add(bytes) <= LIMIT.get())
}

/// Halts the run unless `bytes` more would fit. Call it before an operation whose size is known.
#[inline]
pub fn reserve(bytes: u64, vm: &VirtualMachine) -> PyResult<()> {
    let needed = allocator::used().saturating_add(isize::try_from(bytes).unwrap_or(UNLIMITED));
    match needed > LIMIT.get() {
        true => enforce(needed, vm),
        // The alarm has fired, but another interpreter may have cleared the signal flag that it
        // set.
        false if PEAK.get().is_some() => check_after_alarm(vm).and_then(|()| stop::checkpoint(vm)),
        false => stop::checkpoint(vm),
    }
}

#[cold]
fn enforce(needed: isize, vm: &VirtualMachine) -> PyResult<()> {
    let (limit, before) = (LIMIT.get(), allocator::used());
    side_table::sweep();
    // A coarse count can jump past `last_collection`, so without the allocator always collect.
    let may_collect = before <= last_collection(limit) || !allocator::is_installed();
    if may_collect && needed.saturating_sub(before) <= limit {
        collector::collect_during_run(vm);
        if allocator::used().saturating_add(needed - before) > limit / 3 {
            collector::collect_hidden_cycles(vm);
        }
    }
    allocator::collect_refunds();
    allocator::recount_coarsely();
    let live = allocator::used();
    if needed.saturating_sub(before - live) > limit {
        return Err(stop::raise(Halt::Limit(Limit::MaxMemory), vm));
    }
    allocator::set_alarm_above(next_collection(live, limit));
    Ok(())
}

/// Without the allocator the count is coarse, or there is none. RustPython adds strings and
/// multiplies integers inside instructions, where no size check can go, so also look for one
/// variable that exceeds the limit.
fn check_without_allocator(vm: &VirtualMachine) -> PyResult<()> {
    if allocator::update_coarse_count() {
        return enforce(allocator::used(), vm);
    }
    collector::collect_if_many_objects(vm);
    let Some(frame) = frame::current_thread_frame_materialize(vm) else {
        return Ok(());
    };
    let mut variables = frame.iframe().globals().values_vec();
    variables.extend(frame.as_object().gc_get_referents());
    let largest = variables
        .iter()
        .map(|variable| estimate::size_of(variable, vm))
        .max();
    match largest.is_some_and(|largest| largest > LIMIT.get() as u64) {
        true => Err(stop::raise(Halt::Limit(Limit::MaxMemory), vm)),
        false => Ok(()),
    }
}
