//! The wait for an engine to boot.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::cancel::CancelHandle;
use crate::forks::PerProcess;

/// A hundred times what a boot takes.
pub(super) const BOOT_TIME: Duration = Duration::from_secs(10);

/// Boots share the processors, so the time is stretched when there are more than these at once.
const SIDE_BY_SIDE: u32 = 8;

const TICK: Duration = Duration::from_millis(10);

static BOOTING: PerProcess<AtomicU32> = PerProcess::new();

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unbooted {
    Cancelled,
    Ended,
    Late,
}

/// Counts ticks and not the clock, so that a program which was suspended goes on waiting.
pub(super) fn wait_for<T>(
    report: &Receiver<T>,
    mut patience: Duration,
    cancel: &CancelHandle,
) -> Result<T, Unbooted> {
    let booting = BOOTING.get();
    booting.fetch_add(1, Ordering::Relaxed);
    let result = loop {
        match report.recv_timeout(TICK) {
            Ok(booted) => break Ok(booted),
            Err(RecvTimeoutError::Disconnected) => break Err(Unbooted::Ended),
            Err(_) if cancel.is_cancelled() => break Err(Unbooted::Cancelled),
            Err(_) if patience.is_zero() => break Err(Unbooted::Late),
            Err(_) => {
                let crowd = booting.load(Ordering::Relaxed).div_ceil(SIDE_BY_SIDE);
                patience = patience.saturating_sub(TICK / crowd);
            }
        }
    };
    booting.fetch_sub(1, Ordering::Relaxed);
    result
}
