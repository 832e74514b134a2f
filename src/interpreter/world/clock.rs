//! The time, and waiting.

use std::time::{Duration, Instant, SystemTime};

use rustpython_vm::function::ArgIntoFloat;
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::limits::stop;

/// Seconds since 1970.
pub fn unix_time(vm: &VirtualMachine) -> PyResult<f64> {
    let since = SystemTime::UNIX_EPOCH.elapsed();
    Ok(since
        .map_err(|error| vm.new_runtime_error(error.to_string()))?
        .as_secs_f64())
}

/// `time.sleep`, which RustPython would not wake.
pub fn sleep(seconds: ArgIntoFloat, vm: &VirtualMachine) -> PyResult<()> {
    const SLICE: Duration = Duration::from_millis(5);
    let duration = match seconds.into_float() {
        seconds if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
        _ => return Err(vm.new_value_error("sleep length must be non-negative")),
    };
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        stop::check(vm)?;
        vm.allow_threads(|| std::thread::sleep(left.min(SLICE)));
    }
    Ok(())
}
