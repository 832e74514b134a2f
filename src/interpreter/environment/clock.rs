//! The clocks and sleeping. A run that is given its start time gets a virtual clock, so that it can
//! be repeated exactly.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use rustpython_vm::function::{ArgIntoFloat, FuncArgs};
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::host::{self, HostConnection};
use crate::interpreter::limits::stop;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::wrappers::Original;
use crate::request::{EnvironmentQuestion, EnvironmentReply};

const NANOSECONDS: f64 = 1e9;
/// The nanoseconds by which the virtual clock advances with each reading. Computing does not
/// advance it.
const TICK: i64 = 1000;

/// One reading of both clocks, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Since 1970.
    pub wall: i64,
    pub steady: i64,
}

thread_local! {
    static VIRTUAL: Cell<Option<Reading>> = const { Cell::new(None) };
    /// The wall clock at the start of the run or session.
    static START: Cell<Option<i64>> = const { Cell::new(None) };
    static IS_OUTSIDE_RUN: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn start_at(wall: i64) {
    VIRTUAL.set(Some(Reading { wall, steady: 0 }));
    START.set(Some(wall));
}

pub(super) fn use_real_time() {
    VIRTUAL.set(None);
}

/// A recorded run starts at its first reading, since one more would not be in an older journal.
pub(super) fn note_start() {
    START.set((!is_recorded()).then(system_time));
}

/// In nanoseconds since 1970.
pub fn start_time() -> i64 {
    START.get().unwrap_or_else(system_time)
}

fn system_time() -> i64 {
    nanoseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Whether this thread is inside [`outside_run`].
pub(super) fn is_outside_run() -> bool {
    IS_OUTSIDE_RUN.get()
}

fn is_recorded() -> bool {
    !is_outside_run() && HostConnection::current().is_some_and(|connection| connection.is_recorded)
}

fn advance(nanoseconds: i64) {
    VIRTUAL.set(VIRTUAL.get().map(|now| Reading {
        wall: now.wall.saturating_add(nanoseconds),
        steady: now.steady.saturating_add(nanoseconds),
    }));
}

fn nanoseconds(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

pub fn read(vm: &VirtualMachine) -> PyResult<Reading> {
    let virtual_time = VIRTUAL.get();
    advance(TICK);
    virtual_time.map_or_else(|| read_real(vm), Ok)
}

fn read_real(vm: &VirtualMachine) -> PyResult<Reading> {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    if is_recorded() {
        let pick = |reply| match reply {
            EnvironmentReply::Clock { wall, steady } => Some(Reading { wall, steady }),
            _ => None,
        };
        let reading = host::ask(|| EnvironmentQuestion::Clock, pick, vm)?;
        START.set(START.get().or(Some(reading.wall)));
        return Ok(reading);
    }
    Ok(Reading {
        wall: system_time(),
        steady: nanoseconds(ORIGIN.elapsed()),
    })
}

/// Runs `work` on the system's clock, unrecorded. A module may or may not be loaded already, so its
/// readings while it loads must not affect the run.
pub fn outside_run<T>(work: impl FnOnce() -> T) -> T {
    let (virtual_time, was_outside) = (VIRTUAL.take(), IS_OUTSIDE_RUN.replace(true));
    let result = work();
    VIRTUAL.set(virtual_time);
    IS_OUTSIDE_RUN.set(was_outside);
    result
}

/// Seconds since 1970.
pub fn unix_time(vm: &VirtualMachine) -> PyResult<f64> {
    Ok(read(vm)?.wall as f64 / NANOSECONDS)
}

/// One of `time`'s clock functions. If the clock is virtual or recorded, `show` makes the result
/// from our reading.
pub fn clock_function(
    show: fn(Reading, &VirtualMachine) -> PyObjectRef,
    arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    match arguments.is_empty() && (VIRTUAL.get().is_some() || is_recorded()) {
        true => Ok(show(read(vm)?, vm)),
        false => original(arguments),
    }
}

pub fn seconds(nanoseconds: i64, vm: &VirtualMachine) -> PyObjectRef {
    vm.ctx.new_float(nanoseconds as f64 / NANOSECONDS).into()
}

pub fn gmtime(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    if arguments.args.len() <= 1 && arguments.args.iter().all(|time| vm.is_none(time)) {
        arguments.args = vec![seconds(read(vm)?.wall, vm)];
    }
    original(arguments)
}

pub fn duration(seconds: ArgIntoFloat, vm: &VirtualMachine) -> PyResult<Duration> {
    match seconds.into_float() {
        seconds if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err(vm.new_value_error("sleep length must be non-negative")),
    }
}

/// `time.sleep`. RustPython's own could not be interrupted.
pub fn sleep(seconds: ArgIntoFloat, vm: &VirtualMachine) -> PyResult<()> {
    wait(Vec::new(), Some(duration(seconds, vm)?), vm).map(drop)
}

/// Waits until one of `calls` has its reply or `at_most` has passed, and returns those that have
/// one.
pub fn wait(calls: Vec<u64>, at_most: Option<Duration>, vm: &VirtualMachine) -> PyResult<Vec<u64>> {
    let ready = match calls.is_empty() && !is_recorded() {
        true => sleep_here(at_most.unwrap_or(Duration::MAX), vm).map(|()| Vec::new())?,
        false => {
            let started = before_waiting(vm)?;
            let question = || EnvironmentQuestion::Wait {
                calls: calls.clone(),
                at_most,
            };
            let pick = |reply| match reply {
                EnvironmentReply::Ready(ready) => Some(ready),
                _ => None,
            };
            let ready = host::ask(question, pick, vm)?;
            if !ready.is_empty() {
                after_waiting(started, vm)?;
            }
            ready
        }
    };
    if ready.is_empty() {
        advance(at_most.map_or(0, nanoseconds));
    }
    Ok(ready)
}

/// With [`after_waiting`], advances the virtual clock by the time that the host takes.
pub fn before_waiting(vm: &VirtualMachine) -> PyResult<Option<Reading>> {
    VIRTUAL.get().map(|_| read_real(vm)).transpose()
}

pub fn after_waiting(started: Option<Reading>, vm: &VirtualMachine) -> PyResult<()> {
    /// The time is rounded down to this, so that a run with only quick host calls still repeats
    /// exactly.
    const STEP: i64 = 100_000_000;
    if let Some(started) = started {
        advance(read_real(vm)?.steady.saturating_sub(started.steady).max(0) / STEP * STEP);
    }
    Ok(())
}

fn sleep_here(duration: Duration, vm: &VirtualMachine) -> PyResult<()> {
    const SLICE: Duration = Duration::from_millis(5);
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        stop::check(vm)?;
        vm.allow_threads(|| std::thread::sleep(left.min(SLICE)));
    }
    Ok(())
}
