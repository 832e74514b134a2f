//! Waits for an engine to boot, with a timeout.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::cancel::CancelHandle;
use crate::forks::PerProcess;

/// A hundred times what a boot takes.
pub(super) const BOOT_TIMEOUT: Duration = Duration::from_secs(10);

/// Boots share the processors, so the timeout grows when more than this many run at once.
const PARALLEL_BOOTS: u32 = 8;

const TICK: Duration = Duration::from_millis(10);

static BOOTING: PerProcess<AtomicU32> = PerProcess::new();

#[derive(Debug, PartialEq, Eq)]
pub(super) enum BootError {
    Cancelled,
    ThreadEnded,
    TimedOut,
}

/// Counts ticks, not wall-clock time, so that suspending the program does not cause a timeout.
pub(super) fn wait_for<T>(
    report: &Receiver<T>,
    mut timeout: Duration,
    cancel: &CancelHandle,
) -> Result<T, BootError> {
    let booting = BOOTING.get();
    booting.fetch_add(1, Ordering::Relaxed);
    let result = loop {
        match report.recv_timeout(TICK) {
            Ok(booted) => break Ok(booted),
            Err(RecvTimeoutError::Disconnected) => break Err(BootError::ThreadEnded),
            Err(_) if cancel.is_cancelled() => break Err(BootError::Cancelled),
            Err(_) if timeout.is_zero() => break Err(BootError::TimedOut),
            Err(_) => {
                let slowdown = booting.load(Ordering::Relaxed).div_ceil(PARALLEL_BOOTS);
                timeout = timeout.saturating_sub(TICK / slowdown);
            }
        }
    };
    booting.fetch_sub(1, Ordering::Relaxed);
    result
}
