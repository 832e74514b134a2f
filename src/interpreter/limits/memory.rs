//! Holds a run to `max_memory`, and decides when its garbage is collected.
//!
//! The allocator cannot fail an allocation, since most would abort the process. So it raises an
//! alarm, and the run is judged before its next instruction.

use std::cell::Cell;

use rustpython_vm::{AsObject, PyResult, VirtualMachine, frame};

use super::stop::{self, Halt};
use super::{collector, estimate, notes, stack};
use crate::allocator::{self, Trip};
use crate::outcome::Limit;
use crate::request::Ending;

const UNLIMITED: isize = isize::MAX;
/// Most runs end below this, and so never pay for a collection.
const FIRST_COLLECTION: isize = 64 << 20;
/// How much a run may allocate before an unanswered alarm is raised again.
const ALARM_STEP: isize = 64 << 10;
/// A thread that is given up keeps its whole engine, which is worse than this much for a moment.
const LEAST_CEILING: isize = 128 << 20;

thread_local! {
    static LIMIT: Cell<isize> = const { Cell::new(UNLIMITED) };
    /// The highest count since the last review, if that was past the alarm.
    static PEAK: Cell<Option<isize>> = const { Cell::new(None) };
    static IS_EXPENDABLE: Cell<bool> = const { Cell::new(false) };
}

/// Says that the process ends with this engine, so that giving its thread up costs nothing.
pub fn be_expendable() {
    IS_EXPENDABLE.set(true);
}

/// The count at which a native call loses its thread. Below it, the call may return, and its
/// memory is freed. So a call needs a size check only if it can take several times its input.
fn ceiling(limit: isize) -> isize {
    match IS_EXPENDABLE.get() {
        true => (limit / 16).saturating_mul(31),
        false => limit.saturating_mul(4).max(LEAST_CEILING),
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
    // A session's runs may each be too short for a review.
    if allocator::update_coarse_count() {
        PEAK.set(Some(allocator::used()));
        stop::poke_self();
    }
}

fn is_armed() -> bool {
    LIMIT.get() != UNLIMITED
}

/// Lifts the limit, and says whether the run passed it after its last review.
pub fn disarm() -> bool {
    allocator::set_alarm(None, 0);
    allocator::set_alarm_above(UNLIMITED);
    let limit = LIMIT.replace(UNLIMITED);
    PEAK.take().is_some_and(|peak| peak > limit)
}

/// A collection takes about as much memory again as the heap holds. Past this count it would
/// take the process past twice the limit.
fn last_collection(limit: isize) -> isize {
    limit / 10 * 7
}

/// The count at which to collect next, or the limit if there is too little room to gain.
fn next_collection(live: isize, limit: isize) -> isize {
    let last = last_collection(limit);
    match last - live > limit / 10 {
        // Halfway, so that one large block does not carry the count past `last`.
        true => (live + live.max(FIRST_COLLECTION)).min(live.midpoint(last)),
        false => limit,
    }
}

fn on_alarm(trip: Trip) {
    let used = allocator::used();
    match trip {
        Trip::Stack if stack::is_about_to_overflow() => stop::abandon_if_harmless(Ending::Crashed(
            "the interpreter ran out of stack".to_owned(),
        )),
        Trip::Stack => {}
        Trip::Memory => {
            // One native call is taking all of this, and nothing else can stop it.
            if used > ceiling(LIMIT.get()) {
                stop::abandon_if_harmless(Ending::Limit(Limit::MaxMemory));
            }
            PEAK.set(PEAK.get().max(Some(used)));
            let next = used.saturating_add(ALARM_STEP);
            allocator::set_alarm_above(if used <= LIMIT.get() {
                next.min(LIMIT.get())
            } else {
                next
            });
            stop::poke_self();
        }
    }
}

/// Halts the run if it has passed its limit with memory that was not garbage.
pub fn review(vm: &VirtualMachine) -> PyResult<()> {
    match PEAK.take() {
        Some(peak) => judge(peak, vm),
        None if is_armed() && !allocator::is_installed() => review_uncounted(vm),
        None => Ok(()),
    }
}

/// Whether `bytes` more would fit without a collection.
pub fn fits(bytes: u64) -> bool {
    isize::try_from(bytes).is_ok_and(|bytes| allocator::used().saturating_add(bytes) <= LIMIT.get())
}

/// Halts the run unless `bytes` more would fit. It goes before an operation whose size is known.
#[inline]
pub fn reserve(bytes: u64, vm: &VirtualMachine) -> PyResult<()> {
    let needed = allocator::used().saturating_add(isize::try_from(bytes).unwrap_or(UNLIMITED));
    match needed > LIMIT.get() {
        true => judge(needed, vm),
        // Another interpreter may have taken the signal that the alarm sent.
        false if PEAK.get().is_some() => review(vm).and_then(|()| stop::checkpoint(vm)),
        false => stop::checkpoint(vm),
    }
}

#[cold]
fn judge(needed: isize, vm: &VirtualMachine) -> PyResult<()> {
    let (limit, before) = (LIMIT.get(), allocator::used());
    notes::sweep();
    // A coarse count can leap past the point of the last collection.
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

/// Without the allocator the total is coarse, or there is none. The interpreter adds strings and
/// multiplies integers where no size check can go, so also look for a variable past the limit.
fn review_uncounted(vm: &VirtualMachine) -> PyResult<()> {
    if allocator::update_coarse_count() {
        return judge(allocator::used(), vm);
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
