//! The places in a recorded session's run, between its questions, where a replay can be stopped.

use std::cell::RefCell;
use std::collections::VecDeque;

use rustpython_vm::{PyResult, VirtualMachine};

use super::host::HostConnection;
use crate::allocator::uncounted;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::{Environment, Notice, StopPoint};

pub struct StopPoints {
    are_wanted: bool,
    stop_at: Option<StopPoint>,
    /// The first line of each piece of the snippet that has yet to start.
    lines: RefCell<VecDeque<u32>>,
}

impl StopPoints {
    pub(super) fn new(environment: &Environment) -> Self {
        Self {
            are_wanted: environment.is_recorded && environment.is_in_session,
            stop_at: environment.stop_at,
            lines: RefCell::default(),
        }
    }

    /// How many more bytes may be printed before the run is to stop.
    pub(super) fn room_after(&self, printed: u64) -> Option<u64> {
        match self.stop_at? {
            StopPoint::Output(bytes) => Some(bytes.saturating_sub(printed)),
            StopPoint::Line(_) => None,
        }
    }
}

/// Whether each top-level statement is to be a piece of its own.
pub fn are_wanted() -> bool {
    HostConnection::current().is_some_and(|it| it.stop_points.are_wanted)
}

pub fn expect_pieces(lines: impl Iterator<Item = u32>) {
    if let Some(connection) = HostConnection::current().filter(|it| it.stop_points.are_wanted) {
        connection.stop_points.lines.replace(lines.collect());
    }
}

/// Tells the caller that the snippet's next piece starts, or ends the run if that is the place.
pub fn before_piece(vm: &VirtualMachine) -> PyResult<()> {
    // The audit runs code with no caller.
    let Some(connection) = HostConnection::current() else {
        return Ok(());
    };
    let points = &connection.stop_points;
    let Some(line) = points.lines.borrow_mut().pop_front() else {
        return Ok(());
    };
    if matches!(points.stop_at, Some(StopPoint::Line(stop)) if stop <= line) {
        return Err(stop::raise(Halt::Finished, vm));
    }
    stop::check(vm)?;
    uncounted(|| connection.host.tell(Notice::Statement(line)));
    Ok(())
}
